#include "examples/heat/heat_cpu.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace heat {

void step_on_cpu(ceria::Block block, std::span<const float> from, std::span<float> to, int width,
                 int rows, int front, int back) {
  const int begin = std::min(static_cast<int>(block.begin[0]), width);
  const int end = std::min(static_cast<int>(block.end[0]), width);
  for (auto y = static_cast<int>(block.begin[1]); y < static_cast<int>(block.end[1]); ++y) {
    const float* row = &from[static_cast<std::size_t>(front + y) * width];
    float* result = &to[static_cast<std::size_t>(y) * width];
    if (front + y == 0 || y == rows + back - 1) {
      std::copy(row + begin, row + end, result + begin);
      continue;
    }
    for (int x = std::max(begin, 1); x < std::min(end, width - 1); ++x) {
      result[x] = 0.2F * (row[x] + (row[x - 1] + row[x + 1]) + (row[x - width] + row[x + width]));
    }
    for (const int edge : {0, width - 1}) {
      if (edge >= begin && edge < end) {
        result[edge] = row[edge];
      }
    }
  }
}

void change_on_cpu(ceria::Block block, std::span<const float> now, std::span<const float> before,
                   int width, int /*rows*/, std::span<float> greatest) {
  float change = greatest[0];
  for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
    const std::size_t end = y * width + block.end[0] * width / lanes;
    for (std::size_t i = y * width + block.begin[0] * width / lanes; i < end; ++i) {
      change = std::max(change, std::abs(now[i] - before[i]));
    }
  }
  greatest[0] = change;
}

}  // namespace heat
