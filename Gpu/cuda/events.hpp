#pragma once

#include "Gpu/cuda/context.hpp"

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

namespace ceria::detail::cuda {

/// The events of one device: pools their handles, and maps their times to the host's clock.
/// The context is current for every call. Any thread may record and destroy an event.
class Events {
 public:
  /// Sets the clock with the help of `stream`, which is idle.
  Events(ContextPtr context, CUstream_st* stream);
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events();

  /// An event for the operation that is enqueued between this call and `end`.
  EventPtr begin(CUstream_st* stream, bool timed);
  void end(CUstream_st* stream, const Event& event) const;

  /// An event for the end of one of the program's streams. Throws `invalid_state`, and leaves the
  /// capture intact, if that stream is being captured.
  EventPtr record_foreign(CUstream_st* stream);

  void wait(CUstream_st* stream, const Event& event) const;
  [[nodiscard]] bool reached(const Event& event) const;
  Interval interval(const Event& event);

 private:
  class Handle;
  struct Pair;

  [[nodiscard]] std::int64_t nanoseconds_between(const Handle& from, const Handle& to) const;

  ContextPtr context_;
  std::mutex mutex_;
  std::array<std::vector<CUevent_st*>, 2> idle_;  // untimed and timed; guarded by mutex_
  std::shared_ptr<const Handle> anchor_;          // a recent event, and when it was reached
  std::int64_t anchor_time_ = 0;
};

}  // namespace ceria::detail::cuda
