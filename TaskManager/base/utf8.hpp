#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ceria::detail {

/// Null if `bytes` are not valid in `encoding`, which is one of iconv's names.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding);

/// Valid UTF-8 that no terminal or XML parser acts on: each byte of a malformed sequence or of a
/// control character becomes `\xNN`. A second pass changes nothing.
std::string printable(std::string_view bytes);

/// The same in double quotes, with a backslash before each of the `special` characters.
std::string in_quotes(std::string_view bytes, std::string_view special);

}  // namespace ceria::detail
