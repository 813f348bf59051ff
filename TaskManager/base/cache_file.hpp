#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

/// Files of the cache, which threads and processes share without locks. Nothing here fails: what
/// cannot be read is absent, and what cannot be written is dropped.
namespace ceria::detail {

/// Absent also if it has more than `most` bytes, or if another user could have written it.
std::optional<std::string> read_cache_file(const std::filesystem::path& path, std::uintmax_t most);

/// Replaces the file whole or not at all. It is private, and so are the folders made for it.
void write_cache_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace ceria::detail
