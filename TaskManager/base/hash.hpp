#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// XXH3 hashes. Every build on every machine gets the same, so they may be stored.
namespace ceria::detail {

std::uint64_t stable_hash(std::string_view bytes);

/// 128 bits, as 32 hex digits.
std::string digest(std::string_view bytes);

}  // namespace ceria::detail
