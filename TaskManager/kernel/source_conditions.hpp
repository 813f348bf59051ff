#pragma once

#include "TaskManager/kernel/source_text.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail {

/// The macro that an `#ifndef X` or `#if !defined(X)` line tests; empty for other lines.
inline std::string macro_required_absent(const LogicalLine& line) {
  if (line.directive() == "ifndef") {
    return std::string(leading_identifier(line.operand()));
  }
  std::string condition(line.directive() == "if" ? line.operand() : "");
  std::erase_if(condition, [](char c) { return c == ' ' || c == '(' || c == ')'; });
  static constexpr std::string_view prefix = "!defined";
  if (!condition.starts_with(prefix)) {
    return {};
  }
  condition.erase(0, prefix.size());
  return leading_identifier(condition) == condition ? condition : std::string();
}

/// What is certain about a point in a source, whatever the device and the defines are. Only the
/// compiler evaluates conditions: this follows just enough of them to know when a header need not
/// be inlined again.
class Conditions {
 public:
  [[nodiscard]] bool surely_defined(std::string_view macro) const {
    return defined_.contains(macro);
  }
  [[nodiscard]] bool surely_skipped() const {
    return std::ranges::any_of(levels_, &Level::skipped);
  }
  [[nodiscard]] bool surely_reached() const { return doubts_ == 0; }

  void define(std::string_view macro) {
    if (!surely_skipped() && defined_.emplace(macro).second && doubts_ > 0) {
      in_doubt_.emplace_back(macro);
    }
  }
  void undefine(std::string_view macro) {
    if (!surely_skipped()) {
      defined_.erase(std::string(macro));
    }
  }

  /// Enters an include guard that has let its header through, now or earlier.
  void open_guard() { levels_.push_back({.guard = true}); }

  /// Enters text that may be compiled in vain.
  void open_doubt() { open(Level{}); }

  void open(const LogicalLine& line) {
    const bool never = surely_defined(macro_required_absent(line)) ||
                       (line.directive() == "if" && line.operand() == "0");
    open(
        {.skipped = never, .taken = line.directive() == "ifdef" && surely_defined(line.operand())});
  }

  void next_branch() {
    const bool taken = levels_.back().taken;
    close();
    open({.skipped = taken, .taken = taken});
  }

  void close() {
    if (!levels_.back().guard) {
      --doubts_;
      for (; in_doubt_.size() > levels_.back().first_macro; in_doubt_.pop_back()) {
        defined_.erase(in_doubt_.back());
      }
    }
    levels_.pop_back();
  }

 private:
  struct Level {
    bool guard = false;
    bool skipped = false;         ///< this branch is not compiled
    bool taken = false;           ///< no later branch is compiled
    std::size_t first_macro = 0;  ///< of those in `in_doubt_` that this branch defines
  };

  void open(Level level) {
    level.first_macro = in_doubt_.size();
    levels_.push_back(level);
    ++doubts_;
  }

  std::vector<Level> levels_;
  std::size_t doubts_ = 0;  ///< the levels that are not guards
  std::set<std::string, std::less<>> defined_;
  std::vector<std::string> in_doubt_;  ///< macros that are sure only until their branch ends
};

}  // namespace ceria::detail
