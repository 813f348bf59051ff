#pragma once

#include "TaskManager/schedule/kernel_cost.hpp"
#include "TaskManager/support/small_vector.hpp"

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

/// The size that a task's cost is filed under: its indices, or for a single call its bytes.
double size_of(const Node& node);

/// One offer for each processor that may still run `node`, with where its data lies. Of a card's
/// two APIs only one makes an offer. `replayed` prices launches as part of a captured graph.
void locate_offers(Node& node, Offers& offers, bool replayed = false);

/// Adds the measured times. The caller holds the cost's lock.
void price_offers(const Node& node, const KernelCost& cost, Offers& offers);

/// Of the offers that have been measured, the one that finishes first; or null.
const Offer* best_measured(const Offers& offers);

/// How much of a bad experience one more task lets fade: most of it in a second of such work.
double fading(const Offers& offers);

/// Whether an offer's cost is unknown, and might beat `best`, which may be null.
bool worth_trying(const Offer& offer, const Offer* best);

}  // namespace ceria::detail
