#include "TaskManager/kernel/source_encoding.hpp"

#include "TaskManager/support/utf8.hpp"

#include <ceria/error.hpp>

#include <algorithm>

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
  const auto [point, length] = leading_utf8(bytes);
  if (length == 0) {
    return take_unit(bytes, {});
  }
  bytes.remove_prefix(length);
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

}  // namespace ceria::detail
