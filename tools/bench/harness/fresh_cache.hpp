#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace bench {

/// An empty cache folder, removed at the end.
struct FreshCache {
  FreshCache() {
    if (mkdtemp(folder.data()) == nullptr) {
      throw std::runtime_error("cannot make " + folder);
    }
  }
  FreshCache(const FreshCache&) = delete;
  FreshCache& operator=(const FreshCache&) = delete;
  ~FreshCache() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::string folder = std::filesystem::temp_directory_path() / "ceria-bench-XXXXXX";
};

}  // namespace bench
