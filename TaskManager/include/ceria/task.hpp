#pragma once

#include <ceria/export.hpp>

#include <utility>

namespace ceria {
namespace detail {
struct Node;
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

  /// Waits until the task has finished, and rethrows its failure. Moves no data.
  void wait() const;

  /// Whether the task has run, failed or been skipped.
  [[nodiscard]] bool done() const;

  /// Makes the task fail as cancelled if it has not started. Returns whether it did.
  bool cancel() const;  // NOLINT(modernize-use-nodiscard): the answer is optional

  /// For the library's own use: takes over one reference to `node`.
  explicit Task(detail::Node* node) : node_(node) {}
  [[nodiscard]] detail::Node* node() const { return node_; }

 private:
  detail::Node* node_ = nullptr;
};

}  // namespace ceria
