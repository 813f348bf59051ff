#pragma once

#include <ceria/export.hpp>

#include <utility>

namespace ceria {
namespace detail {
class Node;
}

/// A handle to a submitted task. It stays valid after the task, and its manager, have finished.
/// An empty handle counts as a finished task.
class CERIA_API Task {
 public:
  Task() = default;
  Task(const Task& other) noexcept;
  Task(Task&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Task();

  /// Waits until the task has finished, and rethrows its failure or that of a child that took its
  /// place. Moves no data, but for handing back wrapped memory that has no handle left.
  void wait() const;

  /// Whether the task has run, failed or been skipped.
  [[nodiscard]] bool done() const;

  /// Makes the task fail as cancelled if it has not started. Returns whether it did.
  bool cancel() const;  // NOLINT(modernize-use-nodiscard): the answer is optional

  /// For the library's own use: takes over one reference to `node`.
  explicit Task(detail::Node* node) : node_(node) {}
  [[nodiscard]] detail::Node* node() const { return node_; }
  [[nodiscard]] detail::Node* take_node() { return std::exchange(node_, nullptr); }

 private:
  detail::Node* node_ = nullptr;
};

}  // namespace ceria
