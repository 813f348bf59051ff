#pragma once

#include <ceria/export.hpp>

#include <exception>
#include <utility>

namespace ceria {
namespace detail {
struct Deferral;
}

/// Ends a task that called `defer`. Any thread may do so; only the first call counts.
class CERIA_API Completion {
 public:
  Completion() = default;
  Completion(Completion&& other) noexcept : deferral_(std::exchange(other.deferral_, nullptr)) {}
  Completion& operator=(Completion other) noexcept {
    std::swap(deferral_, other.deferral_);
    return *this;
  }
  /// Fails the task as cancelled, unless it was ended.
  ~Completion();

  /// Ends the task: as if it had thrown `failure`, unless that is null.
  void finish(const std::exception_ptr& failure = nullptr);

  /// A wait that has stalled while an exception unwinds, or at exit, cancels the task. Before an
  /// event that may come so late uses the task's spans, it asks here whether it still may. After a
  /// yes, only `finish` ends the task.
  [[nodiscard]] bool claim();

  /// For the library's own use: takes ownership.
  explicit Completion(detail::Deferral* deferral) : deferral_(deferral) {}
  [[nodiscard]] detail::Deferral* deferral() const { return deferral_; }

 private:
  detail::Deferral* deferral_ = nullptr;
};

/// Keeps the calling CPU task unfinished after it returns, without holding a thread, for work that
/// an outside event ends. The spans of its buffers stay valid until then; its captures do not.
/// Throws outside a task, and in one that uses `split` or `reduce`.
///
///     manager.spawn([&](std::span<char> line) { port.read_later(line, ceria::defer()); }, out(b));
[[nodiscard]] CERIA_API Completion defer();

}  // namespace ceria
