#pragma once

#include <ceria/export.hpp>

#include <exception>
#include <utility>

namespace ceria {
namespace detail {
struct Node;
}

/// Ends a task that called `defer`. Any thread may do so; only the first call counts.
class CERIA_API Completion {
 public:
  Completion() = default;
  Completion(Completion&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Completion& operator=(Completion other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  /// Fails the task as cancelled, unless it was ended.
  ~Completion();

  /// Ends the task: as if it had thrown `failure`, unless that is null.
  void finish(const std::exception_ptr& failure = nullptr);

  /// For the library's own use: takes over one hold on `node`.
  explicit Completion(detail::Node* node) : node_(node) {}

 private:
  detail::Node* node_ = nullptr;
};

/// Keeps the calling CPU task unfinished after it returns, without holding a thread, for work that
/// an outside event ends. The spans of its buffers stay valid until then; its captures do not.
/// Throws outside a task, and in one that uses `split` or `reduce`.
///
///     manager.spawn([&](std::span<char> line) { port.read_later(line, ceria::defer()); }, out(b));
[[nodiscard]] CERIA_API Completion defer();

}  // namespace ceria
