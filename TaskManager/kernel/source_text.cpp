#include "TaskManager/kernel/source_text.hpp"

#include <algorithm>

namespace ceria::detail {
namespace {

bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Reads logical lines, one character at a time, stepping over continuations.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : text_(text) {}

  [[nodiscard]] bool done() const { return at_ >= text_.size(); }

  LogicalLine read() {
    LogicalLine line;
    const std::size_t start = at_;
    for (char c = take(); c != '\n'; c = take()) {
      if (line.code.empty()) {
        line.number = number_;
      }
      if (c == '/' && peek() == '/') {
        while (peek() != '\n') {
          take();
        }
      } else if (c == '/' && peek() == '*') {
        line.open_comment = !skip_comment();
        append_blank(line.code);
      } else if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
        append_blank(line.code);
      } else if (c == '"' && line.code.ends_with('R') && skip_raw_string()) {
        line.code += "\"\"";
      } else if (c == '"' || (c == '\'' && !ends_in_number(line.code))) {
        copy_quoted(line.code, c);
      } else {
        line.code += c;
      }
    }
    line.code.resize(trim_blanks(line.code).size());
    line.raw = text_.substr(start, at_ - start);
    line.next = number_;
    return line;
  }

 private:
  static void append_blank(std::string& code) {
    if (!code.empty()) {
      code += ' ';
    }
  }

  /// Whether an apostrophe here separates digits.
  static bool ends_in_number(std::string_view code) {
    const auto start = std::find_if_not(code.rbegin(), code.rend(), is_word_character).base();
    return start != code.end() && *start >= '0' && *start <= '9';
  }

  /// The end of the text reads as a line end.
  char peek() {
    while (!done() && text_[at_] == '\\') {
      const std::size_t end = text_.find_first_not_of(" \t", at_ + 1);
      if (end == std::string::npos || text_[end] != '\n') {
        break;
      }
      at_ = end + 1;
      ++number_;
    }
    return done() ? '\n' : text_[at_];
  }

  char take() {
    const char c = peek();
    if (!done()) {
      ++at_;
      number_ += c == '\n' ? 1 : 0;
    }
    return c;
  }

  bool skip_comment() {
    take();
    while (!done()) {
      if (take() == '*' && peek() == '/') {
        take();
        return true;
      }
    }
    return false;
  }

  bool skip_raw_string() {
    const std::size_t open = text_.find_first_of("( \\\"\n", at_);
    if (open == std::string::npos || text_[open] != '(') {
      return false;
    }
    const std::string closing = ")" + std::string(text_.substr(at_, open - at_)) + '"';
    const std::size_t end = text_.find(closing, open);
    if (end == std::string::npos) {
      return false;
    }
    const std::string_view body = text_.substr(at_, end - at_);
    number_ += static_cast<std::size_t>(std::count(body.begin(), body.end(), '\n'));
    at_ = end + closing.size();
    return true;
  }

  void copy_quoted(std::string& code, char quote) {
    code += quote;
    while (peek() != '\n') {
      const char c = take();
      code += c;
      if (c == quote) {
        return;
      }
      if (c == '\\' && peek() != '\n') {
        code += take();
      }
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t number_ = 1;
};

}  // namespace

std::string_view leading_identifier(std::string_view text) {
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) {
    return {};
  }
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_word_character)};
}

std::string_view trim_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view LogicalLine::directive() const {
  return code.starts_with('#') ? leading_identifier(trim_blanks(std::string_view(code).substr(1)))
                               : std::string_view();
}

std::string_view LogicalLine::operand() const {
  const std::string_view name = directive();
  return name.empty() ? name : trim_blanks({name.data() + name.size(), code.data() + code.size()});
}

std::vector<LogicalLine> logical_lines(std::string_view text) {
  std::vector<LogicalLine> lines;
  for (LineReader reader(text); !reader.done();) {
    LogicalLine line = reader.read();
    if (line.code.empty() && !line.open_comment && !lines.empty()) {
      LogicalLine& last = lines.back();
      if (last.code.empty()) {
        last.raw = {last.raw.data(), last.raw.size() + line.raw.size()};
        last.next = line.next;
        continue;
      }
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace ceria::detail
