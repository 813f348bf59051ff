#pragma once

#include "Gpu/device_heap.hpp"
#include "Gpu/issuer.hpp"
#include "Gpu/transfers.hpp"
#include "TaskManager/base/persist.hpp"

#include <array>
#include <deque>
#include <list>
#include <queue>

namespace ceria::detail {

/// The way of tasks through one device: ready, then loading with their memory reserved, then in
/// flight. Several are in each state at once. Only the device's thread calls.
class Pipeline {
 public:
  explicit Pipeline(DeviceContext& context) : context_(context) {}

  void add(DeviceJob& job);
  void add(const TransferPtr& download) { transfers_.download(download); }

  /// Does what can be done now, and returns whether that was anything. Throws if the device is
  /// lost.
  bool advance();

  /// Whether nothing will happen until something is added.
  [[nodiscard]] bool idle() const;

  /// Fails what is in flight, spoils what was only here, and gives the rest back.
  void abandon(const FailurePtr& failure);

 private:
  struct Ready {
    int priority;
    std::uint64_t rank;
    std::uint64_t arrival;
    DeviceJob* job;

    /// Earlier tasks first, which finishes with a piece of data before starting on the next.
    bool operator<(const Ready& other) const {
      return std::tuple(priority, other.rank, other.arrival) <
             std::tuple(other.priority, rank, arrival);
    }
  };

  struct Flight {
    std::uint64_t number;
    DeviceJob* job;
    bool uploads;
    /// With one, the job counts as issued only at its end: a fault must spoil what it wrote before
    /// anything else uses that.
    std::shared_ptr<Watch> watch;
  };

  enum class Admitted { yes, no, later };
  using Line = std::priority_queue<Ready, Sure<std::vector, Ready>>;
  using Loading = Sure<std::list, Reservation>;

  bool admit_ready();
  Admitted admit(DeviceJob& job, const Ready& ready);
  bool admit_in_place(DeviceJob& job);
  Loading::iterator begin_loading(DeviceJob& job);
  [[nodiscard]] bool lacks_data(const DeviceJob& job) const;
  void count_rounds(const DeviceJob& job, std::size_t rounds);
  bool try_launch(Loading::iterator task);
  void finish_loading(Loading::iterator task);
  bool land();
  static void end(const Flight& flight, const FailurePtr& failure);

  DeviceContext& context_;
  DeviceHeap heap_{context_};
  Transfers transfers_{context_};
  Alarms alarms_{context_};
  Issuer issuer_{context_, heap_, transfers_, alarms_};

  Line ready_;
  Line hungry_;  ///< need uploads, while `stages` chunks are in flight
  Loading loading_;
  Loading spare_;
  std::array<Sure<std::deque, Flight>, most_queues> flights_;
  std::size_t in_flight_ = 0;
  std::size_t chunks_ = 0;  ///< tasks with uploads, from their admission to their end
  std::uint64_t arrivals_ = 0;
  std::uint64_t turns_ = 0;
};

}  // namespace ceria::detail
