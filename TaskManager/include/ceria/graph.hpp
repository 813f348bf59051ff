#pragma once

#include <ceria/detail/argument.hpp>
#include <ceria/export.hpp>
#include <ceria/range.hpp>
#include <ceria/task.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace ceria {
namespace detail {
class Recorder;
class Recording;
}  // namespace detail

/// Tasks captured by `TaskManager::record`, with their dependencies worked out once.
class CERIA_API Graph {
 public:
  Graph() = default;

  /// Runs the tasks `count` times over, as if they were submitted again now.
  Task replay(Size count = 1) const;  // NOLINT(modernize-use-nodiscard): the handle is optional

  /// Runs them over and over while `flag`, a buffer of one integer, is not 0 before the round, and
  /// at most `most` times.
  template <std::integral T>
  Task replay_while(const Buffer<T>& flag, Size most) const {  // NOLINT(modernize-use-nodiscard)
    const detail::Argument erased = detail::erase_late(flag, detail::Late::value);
    return replay_rounds(most, &erased);
  }

  /// For the library's own use. `flag` may be null.
  Task replay_rounds(std::size_t most, const detail::Argument* flag) const;

  /// The number of recorded tasks.
  [[nodiscard]] std::size_t size() const;

  /// The tasks and their dependencies in Graphviz's DOT language.
  [[nodiscard]] std::string to_dot() const;

 private:
  friend class detail::Recorder;
  explicit Graph(std::shared_ptr<detail::Recording> recording) : recording_(std::move(recording)) {}

  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace ceria
