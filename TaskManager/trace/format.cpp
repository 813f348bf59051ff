#include "TaskManager/trace/format.hpp"

#include "TaskManager/support/text.hpp"
#include "TaskManager/support/utf8.hpp"

namespace ceria::detail::trace {
namespace {

/// Controls, marks that reorder or break a line, and what XML forbids.
bool is_unprintable(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  return code < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x202e) || within(0x2066, 0x2069) ||
         within(0xd800, 0xdfff) || within(0xfffe, 0xffff) || code > 0x10ffff;
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string result;
  while (!bytes.empty()) {
    if (const auto [point, length] = leading_utf8(bytes); length != 0 && !is_unprintable(point)) {
      result += bytes.substr(0, length);
      bytes.remove_prefix(length);
    } else {
      const auto byte = static_cast<unsigned char>(bytes[0]);
      result += "\\x" + hex_text({&byte, 1});
      bytes.remove_prefix(1);
    }
  }
  return result;
}

std::string decimal(std::int64_t units, std::size_t decimals) {
  std::string result = std::to_string(units);
  if (result.size() <= decimals) {
    result.insert(0, decimals + 1 - result.size(), '0');
  }
  if (decimals != 0) {
    result.insert(result.size() - decimals, 1, '.');
  }
  return result;
}

}  // namespace ceria::detail::trace
