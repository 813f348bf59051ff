#pragma once

#include <ceria/export.hpp>
#include <ceria/range.hpp>
#include <ceria/task.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace ceria {
namespace detail {
class Recording;
}

/// Tasks captured by `TaskManager::record`, with their dependencies worked out once.
class CERIA_API Graph {
 public:
  Graph() = default;

  /// Runs the tasks `count` times over, as if they were submitted again now.
  Task replay(Size count = 1) const;  // NOLINT(modernize-use-nodiscard): the handle is optional

  /// The number of recorded tasks.
  [[nodiscard]] std::size_t size() const;

  /// The tasks and their dependencies in Graphviz's DOT language.
  [[nodiscard]] std::string to_dot() const;

 private:
  friend class TaskManager;
  explicit Graph(std::shared_ptr<detail::Recording> recording) : recording_(std::move(recording)) {}

  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace ceria
