#pragma once

#include <string>
#include <string_view>

namespace ceria::detail {

/// Text as editors save it (UTF-8, UTF-16, UTF-32 or Latin-1, with any line ends) as UTF-8 whose
/// lines all end in '\n'. Throws if `bytes` is not text; `name` is for that message.
std::string clean_text(std::string_view bytes, const std::string& name);

/// `text` as a C string literal, with its unprintable bytes spelled out.
std::string string_literal(std::string_view text);

}  // namespace ceria::detail
