#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace ceria::generated {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both are included.
  int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T among(std::initializer_list<T> all) {
    return all.begin()[bits() % all.size()];
  }
  template <class T>
  T among(const std::vector<T>& all) {
    return all[bits() % all.size()];
  }

  /// A number near the end of some type, or a small one.
  std::int64_t awkward() {
    const std::uint64_t edge = std::uint64_t{1} << among({7, 8, 15, 16, 30, 31, 31, 32, 62, 63});
    return percent(40) ? between(-4, 12) : static_cast<std::int64_t>(edge + between(-4, 3));
  }

  /// The size of a group that divides `size`.
  std::uint64_t divisor_of(std::uint64_t size) {
    std::uint64_t found = 1 + bits() % size;
    while (size % found != 0) {
      --found;
    }
    return found;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ceria::generated
