#include "Gpu/untimed_launches.hpp"

#include <algorithm>
#include <cmath>

namespace ceria::detail::trace {

void place_untimed(std::vector<Slice>& slices, std::int64_t from, std::int64_t until,
                   std::int64_t ready) {
  if (slices.empty()) {
    return;
  }
  std::int64_t end = from;
  for (Slice& slice : slices) {
    const std::int64_t length = slice.end - slice.begin;
    slice.begin = std::max(slice.begin, end);
    slice.end = end = slice.begin + length;
  }
  if (end <= until && ready > end) {
    return;
  }
  const std::int64_t begin = std::min(slices.front().begin, until);
  const double scale = static_cast<double>(until - begin) / static_cast<double>(end - begin);
  for (Slice& slice : slices) {
    for (std::int64_t* time : {&slice.begin, &slice.end}) {
      *time = begin + std::llround(scale * static_cast<double>(*time - begin));
    }
  }
}

}  // namespace ceria::detail::trace
