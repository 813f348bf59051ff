#include "Gpu/cuda/events.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/persist.hpp"

#include <algorithm>
#include <cmath>

namespace ceria::detail::cuda {
namespace {

/// The driver gives times as float milliseconds, which resolve 60 ns at this distance.
constexpr std::int64_t max_anchor_age = 1'000'000'000;

}  // namespace

/// A driver event on loan from the pool. It may go back unreached: a stream that waits for it
/// keeps waiting for the recording it saw.
class Events::Handle {
 public:
  Handle(Events& events, bool timed) : mutex_(events.mutex_), idle_(events.idle_[timed ? 1 : 0]) {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      check(events.context_->driver.event_create(&event_, timed ? event_timed : event_untimed),
            "creating an event");
    } else {
      event_ = idle_.back();
      idle_.pop_back();
    }
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    const std::lock_guard lock(mutex_);
    persist([&] { idle_.push_back(event_); });
  }

  [[nodiscard]] CUevent_st* get() const { return event_; }

 private:
  std::mutex& mutex_;
  std::vector<CUevent_st*>& idle_;
  CUevent_st* event_ = nullptr;
};

struct Events::Pair final : Event {
  Pair(Events& events, bool timed) : end(events, timed) {}
  static const Pair& of(const Event& event) { return static_cast<const Pair&>(event); }

  Handle end;
  std::shared_ptr<const Handle> begin;  // these two are for timed events
  std::int64_t enqueued = 0;
};

Events::Events(ContextPtr context, CUstream_st* stream)
    : context_(std::move(context)),
      anchor_(std::make_shared<Handle>(*this, true)),
      anchor_time_(now()) {
  check(context_->driver.event_record(anchor_->get(), stream), "reading the device's clock");
  check(context_->driver.stream_synchronize(stream), "reading the device's clock");
}

Events::~Events() {
  const Scope scope(*context_);
  anchor_.reset();
  for (const auto& events : idle_) {
    for (CUevent_st* event : events) {
      context_->driver.event_destroy(event);
    }
  }
}

EventPtr Events::begin(CUstream_st* stream, bool timed) {
  auto event = std::make_unique<Pair>(*this, timed);
  if (timed) {
    event->begin = std::make_shared<Handle>(*this, true);
    event->enqueued = now();
    check(context_->driver.event_record(event->begin->get(), stream), "recording an event");
  }
  return event;
}

void Events::end(CUstream_st* stream, const Event& event) const {
  check(context_->driver.event_record(Pair::of(event).end.get(), stream), "recording an event");
}

EventPtr Events::record_foreign(CUstream_st* stream) {
  constexpr const char* action = "following the stream given to wrap_cuda";
  const Driver& driver = context_->driver;
  Owned<CUstream_st*> follower(context_, driver.stream_destroy);
  int status = capture_none;
  if (const Result result = driver.capture_status(stream, &status);
      result == error_capture_implicit) {
    // Using the default stream would spoil the capture of a blocking stream. Any other blocking
    // stream is free to use, and starts after the default stream's work.
    check(driver.stream_create(&follower.handle, stream_blocking), action);
    stream = follower.handle;
  } else if (result != success) {
    fail(result, action);
  } else if (status != capture_none) {
    throw Error(ErrorCode::invalid_state,
                "the stream given to wrap_cuda is being captured, so no task can start after its "
                "work; end the capture first, or wrap the memory with another stream");
  }
  EventPtr event = begin(stream, false);
  end(stream, *event);
  return event;
}

void Events::wait(CUstream_st* stream, const Event& event) const {
  check(context_->driver.stream_wait(stream, Pair::of(event).end.get(), 0), "ordering two streams");
}

bool Events::reached(const Event& event) const {
  const Result result = context_->driver.event_query(Pair::of(event).end.get());
  if (result == success || result == error_not_ready) {
    return result == success;
  }
  lose(result, "running queued work");
}

std::int64_t Events::nanoseconds_between(const Handle& from, const Handle& to) const {
  float milliseconds = 0;
  check(context_->driver.event_elapsed(&milliseconds, from.get(), to.get()), "timing an operation");
  return std::llround(static_cast<double>(milliseconds) * 1e6);
}

Interval Events::interval(const Event& event) {
  const Pair& pair = Pair::of(event);
  const std::int64_t length = nanoseconds_between(*pair.begin, pair.end);
  const std::int64_t age = nanoseconds_between(*anchor_, *pair.begin);
  // The two clocks drift. An operation starts after it is enqueued and has ended by now, which
  // corrects the anchor without ever waiting for the device.
  const std::int64_t begin = std::max(std::min(anchor_time_ + age, now() - length), pair.enqueued);
  if (age > max_anchor_age) {
    anchor_ = pair.begin;
    anchor_time_ = begin;
  } else {
    anchor_time_ = begin - age;
  }
  return {begin, begin + length};
}

}  // namespace ceria::detail::cuda
