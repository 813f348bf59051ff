#include "TaskManager/base/pages.hpp"

#include <cstdint>
#include <fstream>
#include <limits>
#include <locale>
#include <utility>

namespace ceria::detail {

bool pages_stay_put(const void* data, std::size_t bytes, const std::string& root) {
  const auto open = [&](const char* path) {
    std::ifstream file(root + path);
    file.imbue(std::locale::classic());
    return file;
  };
  std::pair<int, int> release;
  char separator = 0;
  open("/proc/sys/kernel/osrelease") >> release.first >> separator >> release.second;
  if (release < std::pair(5, 12)) {
    return false;
  }
  auto next = reinterpret_cast<std::uintptr_t>(data);
  const std::uintptr_t last = next + bytes;
  std::ifstream maps = open("/proc/self/maps");
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string rights;
  std::string skipped;
  std::string inode;
  while (next < last &&
         maps >> std::hex >> begin >> separator >> end >> rights >> skipped >> skipped >> inode) {
    if (begin <= next && next < end && rights == "rw-p" && inode == "0") {
      next = end;
    }
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return next >= last;
}

}  // namespace ceria::detail
