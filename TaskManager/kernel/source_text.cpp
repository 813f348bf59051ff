#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <array>

namespace ceria::detail {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  std::size_t width = 1;
  bool big_endian = false;
};

Encoding encoding_of(std::string_view bytes) {
  // Without a byte order mark, the zero bytes of a first character in ASCII tell.
  if (bytes.size() >= 4 && bytes.size() % 4 == 0) {
    if (bytes.substr(2, 2) == "\0\0"sv && (bytes[1] == 0 || bytes.starts_with("\xff\xfe"))) {
      return {4, false};
    }
    if (bytes.starts_with("\0\0"sv)) {
      return {4, true};
    }
  }
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 2 && bytes[1] == 0)) {
    return {2, false};
  }
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 2 && bytes[0] == 0)) {
    return {2, true};
  }
  return {};
}

char32_t take_unit(std::string_view& bytes, Encoding encoding) {
  const std::size_t width = std::min(encoding.width, bytes.size());
  char32_t unit = 0;
  for (std::size_t i = 0; i < width; ++i) {
    unit = unit << 8U | static_cast<unsigned char>(bytes[encoding.big_endian ? i : width - 1 - i]);
  }
  bytes.remove_prefix(width);
  return unit;
}

/// A byte that starts no valid sequence is taken as Latin-1.
char32_t take_utf8(std::string_view& bytes) {
  const char32_t first = take_unit(bytes, {});
  if (first < 0xc2 || first > 0xf4) {
    return first;
  }
  const std::size_t more = first < 0xe0 ? 1 : first < 0xf0 ? 2 : 3;
  char32_t point = first & (0x3fU >> more);
  for (std::size_t i = 0; i < more; ++i) {
    if (i >= bytes.size() || (static_cast<unsigned char>(bytes[i]) & 0xc0U) != 0x80) {
      return first;
    }
    point = point << 6U | (static_cast<unsigned char>(bytes[i]) & 0x3fU);
  }
  static constexpr std::array<char32_t, 4> smallest{0, 0x80, 0x800, 0x10000};
  if (point < smallest[more]) {
    return first;
  }
  bytes.remove_prefix(more);
  return point;
}

char32_t take_character(std::string_view& bytes, Encoding encoding) {
  char32_t point = encoding.width == 1 ? take_utf8(bytes) : take_unit(bytes, encoding);
  if (encoding.width == 2 && point >> 10U == 0x36) {
    std::string_view rest = bytes;
    if (const char32_t low = take_unit(rest, encoding); low >> 10U == 0x37) {
      point = 0x10000 + ((point & 0x3ffU) << 10U | (low & 0x3ffU));
      bytes = rest;
    }
  }
  return point > 0x10ffff || point >> 11U == 0x1b ? 0xfffd : point;
}

void append_utf8(std::string& text, char32_t point) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80U >> more) | point >> (6 * more));
  while (more-- > 0) {
    text += static_cast<char>(0x80U | (point >> (6 * more) & 0x3fU));
  }
}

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

std::string clean_text(std::string_view bytes, const std::string& name) {
  const Encoding encoding = encoding_of(bytes);
  std::string text;
  text.reserve(bytes.size() / encoding.width + 1);
  char32_t previous = 0;
  while (!bytes.empty()) {
    const char32_t point = take_character(bytes, encoding);
    if (point == '\r') {
      // Converting a file twice leaves "\r\r\n".
      std::string_view rest = bytes;
      if (take_unit(rest, encoding) == '\r' && take_unit(rest, encoding) == '\n') {
        continue;
      }
      text += '\n';
    } else if (point == 0xa0) {
      text += ' ';  // web pages indent with no-break spaces
    } else if (point != 0xfeff && (point != '\n' || previous != '\r')) {
      append_utf8(text, point);
    }
    previous = point;
  }
  // A C string's terminator, or the end-of-file mark of DOS.
  text.erase(text.find_last_not_of("\0\x1a"sv) + 1);
  if (text.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                name + " is not a text file: it holds a zero byte; give the kernel's source");
  }
  if (!text.ends_with('\n')) {
    text += '\n';
  }
  return text;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  while (!text.empty()) {
    const char32_t point = take_character(text, {});
    if (point == '"' || point == '\\' || point == '?') {
      literal += '\\';
    }
    append_utf8(literal, point < ' ' ? ' ' : point);
  }
  return literal + '"';
}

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
