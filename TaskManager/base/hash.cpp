#include "TaskManager/base/hash.hpp"

#include "TaskManager/base/text.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ceria::detail {

std::uint64_t stable_hash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string digest(std::string_view bytes) {
  XXH128_canonical_t hash{};
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  return hex_text(hash.digest);
}

}  // namespace ceria::detail
