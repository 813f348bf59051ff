#pragma once

#include "TaskManager/coherence/directory.hpp"
#include "TaskManager/device/processors.hpp"

#include <cstddef>

namespace ceria::detail {

/// What it would cost one processor to run all of a task, in nanoseconds.
struct Offer {
  Processor processor = cpu_processor;
  double wait = 0;     ///< for the work ahead of it
  double latency = 0;  ///< what does not grow with the size
  double late = 0;     ///< beyond all that is priced here, by experience
  double compute = 0;  ///< measured, or else guessed
  double floor = 0;    ///< the least that `compute` might turn out to be
  double busy = 0;     ///< what it adds to the processor's backlog
  double up = 0;       ///< each transfer is spread over the uses that will share it
  double down = 0;
  double staging = 0;  ///< the part of the transfers that keeps the host's cores copying
  double moves = 0;    ///< what bringing the inputs here costs in full
  double unpaid = 0;   ///< for the CPU: what it costs beyond `up` if the data goes back each time
  std::size_t overwritten = 0;  ///< bytes on this device that the task writes
  std::size_t absent = 0;       ///< bytes of its buffers that are not here
  std::size_t present = 0;
  bool measured = false;
  bool known = false;
  bool on_trial = false;
  bool pipelined = false;

  /// The part that grows with the size, if the work takes `time`.
  [[nodiscard]] double work(double time) const;
  [[nodiscard]] double work() const { return work(compute); }
  [[nodiscard]] double finish() const { return wait + latency + late + work(); }
  [[nodiscard]] double earliest_finish() const { return wait + latency + late + work(floor); }
};
using Offers = SmallVector<Offer, 4>;

/// A task, or a piece of one, that is to be priced, and the machine that it is to run on.
struct Demand {
  /// The size that its cost is filed under: its indices, or for a single call its bytes.
  [[nodiscard]] double size() const;
  /// Whether a device could keep the copies of its reductions, and holds their buffers, so that
  /// their next user is likely to be there too.
  [[nodiscard]] bool combines_on(const Accelerator& device) const;

  /// One offer for each processor that may still run it, with where its data lies. Of a card's two
  /// APIs only one makes an offer.
  [[nodiscard]] Offers locate() const;
  /// Adds the measured times. The caller holds the cost's lock.
  void price(const KernelCost& cost, Offers& offers) const;

  Processors& processors;
  Directory& directory;
  std::size_t workers;
  const Work& work;
  DataAccesses accesses;
  Window window;
  DeviceSet devices;
  std::size_t rounds = 1;  ///< of a replay that it is part of
  bool replayed = false;   ///< a launch is priced as part of a CUDA graph
};

/// Whether `device` is able to combine the reductions of a task that runs whole there.
bool can_combine(const Work& work, const Accelerator& device);

/// Of the offers that have been measured, the one that finishes first; or null.
const Offer* best_measured(const Offers& offers);

/// How much of a bad experience one more task lets fade: most of it in a second of such work.
double fading(const Offers& offers);

/// Whether an offer's cost is unknown, and might beat `best`, which may be null.
bool worth_trying(const Offer& offer, const Offer* best);

}  // namespace ceria::detail
