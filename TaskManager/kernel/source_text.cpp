#include "TaskManager/kernel/source_text.hpp"

#include "TaskManager/base/text.hpp"

#include <algorithm>
#include <charconv>

namespace ceria::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Reads logical lines, one character at a time, stepping over continuations.
class LineReader {
 public:
  LineReader(std::string_view text, bool keeps_literals)
      : text_(text), keeps_literals_(keeps_literals) {}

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
      } else if (c == '<' && line.directive() == "include" && line.operand().empty()) {
        line.code += take_header_name();
      } else if (c == '"' && line.code.ends_with('R') && skip_raw_string()) {
        line.code += keeps_literals_ ? "\"\"" : " ";
      } else if (c == '"' || (c == '\'' && !ends_in_number(line.code))) {
        const std::string literal = take_quoted(c);
        line.code += keeps_literals_ ? literal : " ";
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
    return start != code.end() && is_digit(*start);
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
    const std::string closing = text(")", text_.substr(at_, open - at_), "\"");
    const std::size_t end = text_.find(closing, open);
    if (end == std::string::npos) {
      return false;
    }
    const std::string_view body = text_.substr(at_, end - at_);
    number_ += static_cast<std::size_t>(std::count(body.begin(), body.end(), '\n'));
    at_ = end + closing.size();
    return true;
  }

  /// No comment begins in one.
  std::string take_header_name() {
    std::string name = "<";
    while (peek() != '\n' && !name.ends_with('>')) {
      name += take();
    }
    return name;
  }

  std::string take_quoted(char quote) {
    std::string literal(1, quote);
    while (peek() != '\n') {
      const char c = take();
      literal += c;
      if (c == quote) {
        break;
      }
      if (c == '\\' && peek() != '\n') {
        literal += take();
      }
    }
    return literal;
  }

  std::string_view text_;
  bool keeps_literals_;
  std::size_t at_ = 0;
  std::size_t number_ = 1;
};

}  // namespace

bool is_word_character(char c) {
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string_view take_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::ptrdiff_t word = std::ranges::find_if_not(text, is_word_character) - text.begin();
  const std::string_view token = text.substr(0, std::max<std::size_t>(word, 1));
  text.remove_prefix(token.size());
  return token;
}

std::string_view leading_identifier(std::string_view text) {
  if (text.empty() || is_digit(text[0])) {
    return {};
  }
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_word_character)};
}

std::string_view leading_header(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) {
    return {};
  }
  const std::size_t end = text.find(text[0] == '<' ? '>' : '"', 1);
  return end == std::string_view::npos || end == 1 ? std::string_view() : text.substr(0, end + 1);
}

std::string_view bare_name(std::string_view kernel) {
  const std::string_view scoped = kernel.substr(0, kernel.find_first_of("<("));
  return scoped.substr(scoped.rfind(':') + 1);
}

std::string_view trim_blanks(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view LogicalLine::directive() const {
  return code.starts_with('#') ? leading_identifier(trim_blanks(std::string_view(code).substr(1)))
                               : std::string_view();
}

std::string_view LogicalLine::operand() const {
  const std::string_view name = directive();
  return name.empty() ? name : trim_blanks({name.data() + name.size(), code.data() + code.size()});
}

void LineMarks::follow(const LogicalLine& mark) {
  const std::string_view operand = mark.operand();
  std::from_chars(operand.data(), operand.data() + operand.size(), shift);
  shift -= static_cast<std::ptrdiff_t>(mark.next);
  if (const std::size_t quote = operand.find('"'); quote < operand.size() - 1) {
    file = operand.substr(quote + 1, operand.size() - quote - 2);
  }
}

std::string LineMarks::place_of(const LogicalLine& line) const {
  return file + ":" + std::to_string(static_cast<std::ptrdiff_t>(line.number) + shift);
}

std::vector<LogicalLine> logical_lines(std::string_view text) {
  std::vector<LogicalLine> lines;
  for (LineReader reader(text, true); !reader.done();) {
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

std::string bare_code(std::string_view text) {
  std::string code;
  for (LineReader reader(text, false); !reader.done();) {
    if (const LogicalLine line = reader.read(); !line.code.starts_with('#')) {
      code += line.code + '\n';
    }
  }
  return code;
}

}  // namespace ceria::detail
