#pragma once

#include "TaskManager/kernel/source_text.hpp"

#include <functional>
#include <optional>
#include <set>

namespace ceria::detail {

/// Puts answers in the place of `__has_include`, as a compiler sees none of the user's folders.
/// A macro that wraps it, such as `HAS(name)`, is made to pass its argument on, and then gets the
/// answer for an argument. What cannot be answered becomes an error if it is evaluated.
class HeaderTests {
 public:
  /// Whether the header that an operand names exists; unset to leave that to the compiler.
  using Answer = std::function<std::optional<bool>(std::string_view operand)>;

  /// Takes each line of a source in turn. Returns its new code, if that differs. In a `#define`,
  /// `answer` is only asked about a `"name"` or a `<name>`.
  std::optional<std::string> rewrite(const LogicalLine& line, const Answer& answer);

 private:
  struct Macro;

  std::string replacement(std::string_view word, std::string_view operand, const Macro& defined,
                          const Answer& answer);

  std::set<std::string, std::less<>> wrappers_;
};

}  // namespace ceria::detail
