#include "TaskManager/base/utf8.hpp"

#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ceria::detail {
namespace {

/// Controls, marks that reorder or break a line, and what XML forbids. UTF-8 sorts as code points.
bool is_unprintable(std::string_view character) {
  const auto within = [&](std::string_view first, std::string_view last) {
    return character >= first && character <= last;
  };
  return character < " " || within("\x7f", "\u009f") || within("\u2028", "\u202e") ||
         within("\u2066", "\u2069") || within("\ufffe", "\uffff") || character > "\U0010ffff";
}

}  // namespace

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  std::string result(2 * bytes.size(), '\0');  // Latin-1 grows the most
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error(ErrorCode::unsupported,
                text("cannot read ", encoding, " text: install the C library's gconv modules"));
  }
  char* from = const_cast<char*>(bytes.data());  // iconv only reads them
  char* to = result.data();
  std::size_t unread = bytes.size();
  std::size_t room = result.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  result.resize(result.size() - room);
  return unread == 0 ? std::optional(std::move(result)) : std::nullopt;
}

std::string printable(std::string_view bytes) {
  std::string result;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    const std::string_view character = bytes.substr(0, std::max(std::countl_one(lead), 1));
    const bool shown = !is_unprintable(character) && (lead < 0x80 || to_utf8(character, "UTF-8"));
    result += shown ? std::string(character) : "\\x" + hex_text({&lead, 1});
    bytes.remove_prefix(shown ? character.size() : 1);
  }
  return result;
}

std::string in_quotes(std::string_view bytes, std::string_view special) {
  std::string result = "\"";
  for (const char letter : printable(bytes)) {
    if (special.find(letter) != std::string_view::npos) {
      result += '\\';
    }
    result += letter;
  }
  return result + '"';
}

}  // namespace ceria::detail
