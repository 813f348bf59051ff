#pragma once

#include <mutex>
#include <utility>

// What Clang's thread-safety analysis checks. docs/internals.md has the order of the locks.
#if defined(__clang__)
#define CERIA_ANNOTATE(what) __attribute__((what))
#else
#define CERIA_ANNOTATE(what)
#endif
#define CERIA_LOCK_TYPE CERIA_ANNOTATE(capability("lock"))
#define CERIA_GUARDED_BY(lock) CERIA_ANNOTATE(guarded_by(lock))
#define CERIA_ACQUIRES(...) CERIA_ANNOTATE(acquire_capability(__VA_ARGS__))
#define CERIA_RELEASES(...) CERIA_ANNOTATE(release_capability(__VA_ARGS__))
#define CERIA_UNCHECKED CERIA_ANNOTATE(no_thread_safety_analysis)

namespace ceria::detail {

/// `std::mutex`, known to the analysis.
class CERIA_LOCK_TYPE Mutex {
 public:
  void lock() CERIA_ACQUIRES() CERIA_UNCHECKED { mutex_.lock(); }
  void unlock() CERIA_RELEASES() CERIA_UNCHECKED { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// `std::lock_guard`, known to the analysis.
template <class Lock>
class CERIA_ANNOTATE(scoped_lockable) Guard {
 public:
  explicit Guard(Lock& lock) CERIA_ACQUIRES(lock) : lock_(lock) { lock.lock(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() CERIA_RELEASES() { lock_.unlock(); }

 private:
  Lock& lock_;
};

/// A value that can be reached only with its lock held. The analysis cannot follow a lock into a
/// lambda or another object, and this can.
template <class T, class Lock = Mutex>
class Guarded {
 public:
  class Locked {
   public:
    explicit Locked(Guarded& owner) : owner_(owner), lock_(owner.lock_) {}

    T* operator->() const { return &owner_.value_; }
    T& operator*() const { return owner_.value_; }

    /// Calls `step` without the lock.
    template <class Step>
    void unlocked(Step step) {
      lock_.unlock();
      try {
        step();
      } catch (...) {
        lock_.lock();
        throw;
      }
      lock_.lock();
    }
    /// The value must not be used afterwards.
    void unlock() { lock_.unlock(); }

   private:
    Guarded& owner_;
    std::unique_lock<Lock> lock_;
  };

  template <class... Arguments>
  explicit Guarded(Arguments&&... arguments) : value_(std::forward<Arguments>(arguments)...) {}

  [[nodiscard]] Locked lock() { return Locked(*this); }

  /// For the value's atomic members, or when no other thread can reach it any more.
  [[nodiscard]] T& atomics() { return value_; }
  [[nodiscard]] const T& atomics() const { return value_; }

 private:
  Lock lock_;
  T value_;
};

}  // namespace ceria::detail
