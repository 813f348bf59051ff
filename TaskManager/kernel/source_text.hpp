#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// The lexer for kernel source, in OpenCL C and CUDA alike.
namespace ceria::detail {

/// A letter, a digit, an underscore, or a byte of a character beyond ASCII.
bool is_word_character(char c);

/// Removes the next word or single mark from `text`, and returns it. Empty at the end.
std::string_view take_token(std::string_view& text);

/// The identifier that `text` starts with; empty if there is none.
std::string_view leading_identifier(std::string_view text);

/// The `"name"` or `<name>` that `text` starts with, marks included; empty if there is none.
std::string_view leading_header(std::string_view text);

/// "scale", of a kernel's name such as "maths::scale<float>" or "scale(float*)".
std::string_view bare_name(std::string_view kernel);

std::string_view trim_blanks(std::string_view text, std::string_view blanks = " \t");

/// One line as the preprocessor sees it: continuations and comments may make it span several.
struct LogicalLine {
  std::string_view raw;       ///< as it is in the file, with its line end
  std::string code;           ///< spliced, trimmed and without comments
  std::size_t number = 0;     ///< of the line in the file where the code starts
  std::size_t next = 0;       ///< of the line in the file that follows
  bool open_comment = false;  ///< the text ends inside a comment

  /// "include" for an `#include` line, and so on; empty for other lines.
  [[nodiscard]] std::string_view directive() const;
  /// What follows the directive's name.
  [[nodiscard]] std::string_view operand() const;
};

/// Tells where the lines of a text with `#line` marks came from.
struct LineMarks {
  /// Takes the next `#line`.
  void follow(const LogicalLine& mark);
  /// "file:line"
  [[nodiscard]] std::string place_of(const LogicalLine& line) const;

  std::string file;
  std::ptrdiff_t shift = 0;
};

/// Splits clean text. The lines point into it; a run of lines without code counts as one.
std::vector<LogicalLine> logical_lines(std::string_view text);

/// Clean text without its directives, comments, strings and character literals.
std::string bare_code(std::string_view text);

}  // namespace ceria::detail
