#include "TaskManager/kernel/source_encoding.hpp"

#include "TaskManager/base/utf8.hpp"

#include <ceria/error.hpp>

namespace ceria::detail {
namespace {

using namespace std::string_view_literals;

/// Without a byte order mark, the zero bytes of a first character in ASCII tell.
const char* encoding_of(std::string_view bytes) {
  if (bytes.size() >= 4 && bytes.size() % 4 == 0) {
    if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.substr(1, 3) == "\0\0\0"sv) {
      return "UTF-32LE";
    }
    if (bytes.starts_with("\0\0"sv)) {
      return "UTF-32BE";
    }
  }
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 2 && bytes[1] == 0)) {
    return "UTF-16LE";
  }
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 2 && bytes[0] == 0)) {
    return "UTF-16BE";
  }
  return to_utf8(bytes, "UTF-8") ? "UTF-8" : "ISO-8859-1";
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result += text;
  return result;
}

/// In Shift-JIS, GBK and Big5 a character may end in the byte of a backslash, which would join the
/// next line to a comment. Read as Latin-1, its first byte has become a pair of UTF-8.
void end_comments(std::string& text) {
  for (auto at = text.find("\\\n", 1); at != std::string::npos; at = text.find("\\\n", at + 1)) {
    const std::size_t line = text.rfind('\n', at) + 1;
    if (static_cast<unsigned char>(text[at - 1]) >= 0x80 && text.find("//", line) < at) {
      text[at] = ' ';
    }
  }
}

}  // namespace

std::string clean_text(std::string_view bytes, const std::string& name) {
  bytes.remove_prefix(bytes.starts_with("\ufeff") ? 3 : 0);  // editors leave it before Latin-1 too
  const char* encoding = encoding_of(bytes);
  const std::optional<std::string> decoded = to_utf8(bytes, encoding);
  if (!decoded) {
    throw Error(ErrorCode::invalid_argument, name + " is not a text file: it starts as " +
                                                 encoding +
                                                 " but does not go on so; save it again as UTF-8");
  }
  std::string text = replaced(*decoded, "\ufeff", "");
  text = replaced(text, "\u00a0", " ");  // web pages indent with no-break spaces
  // Converting a file twice leaves "\r\r\n".
  for (const char* line_end : {"\r\r\n", "\r\n", "\r"}) {
    text = replaced(text, line_end, "\n");
  }
  if (encoding == "ISO-8859-1"sv) {
    end_comments(text);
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

std::string string_literal(std::string_view text) { return in_quotes(text, R"("\?)"); }

}  // namespace ceria::detail
