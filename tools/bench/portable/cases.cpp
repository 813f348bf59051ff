#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench::portable {
namespace {

/// Rows of 8 to 23 entries near the diagonal.
std::vector<std::uint32_t> sparse_index(std::uint32_t rows) {
  std::minstd_rand random;
  std::vector<std::uint32_t> index{0};
  for (std::uint32_t row = 0; row < rows; ++row) {
    index.push_back(index.back() + 8 + random() % 16);
  }
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::uint32_t entry = index[row]; entry < index[row + 1]; ++entry) {
      index.push_back((row + random() % 4096) % rows);
    }
  }
  return index;
}

std::vector<float> fractions(std::size_t count, unsigned seed) {
  std::vector<float> values(count);
  std::minstd_rand random(seed);
  std::ranges::generate(values, [&] { return static_cast<float>(random() % 1024) / 1024; });
  return values;
}

}  // namespace

Problem::Problem(const Session& session, const Case& given)
    : name(given.name),
      plain(given.plain),
      n(session.size(given.n, given.quick_n)),
      range(given.square ? ceria::Range{n, n} : ceria::Range{n}),
      is_proved(plain != plain::sparse),
      index(sparse_index(is_proved ? 0 : n)),
      a(fractions(is_proved ? (plain == plain::bodies ? 3 : 1) * range.count() : index[n], 1)),
      b(fractions(range.count(), 2)),
      expected(range.count()) {}

void Problem::verify(std::span<const float> found) const {
  const auto near = [](float x, float y) { return std::abs(x - y) <= 1e-4F * std::abs(y); };
  require(std::ranges::equal(found, expected, near), name);
}

}  // namespace bench::portable
