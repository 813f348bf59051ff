#pragma once

// Every key is sorted as its rank: an unsigned word that compares as the key does. The mapping is
// one to one, so no bit of a NaN or a zero is lost. merge_sort.cl has the same one.

#include <cstdint>
#include <limits>
#include <type_traits>

namespace many_task {

/// How a word's bits are read. A rank is a key of the first kind.
enum class Kind : std::uint32_t { unsigned_integer, signed_integer, floating_point };

template <class Key>
inline constexpr Kind kind_of = std::is_floating_point_v<Key> ? Kind::floating_point
                                : std::is_signed_v<Key>       ? Kind::signed_integer
                                                              : Kind::unsigned_integer;

template <class Key>
using WordOf = std::conditional_t<sizeof(Key) == 4, std::uint32_t, std::uint64_t>;

/// The mapping for one kind, free of branches so that loops over it vectorise.
template <class Word>
class KeyOrder {
 public:
  explicit KeyOrder(Kind kind)
      : flip_(kind == Kind::unsigned_integer ? 0 : sign),
        flip_negative_(kind == Kind::floating_point ? ~sign : 0),
        shift_(kind == Kind::floating_point ? mantissa : 0) {}

  [[nodiscard]] Word to_rank(Word bits) const { return (mirror(bits) ^ flip_) - shift_; }
  [[nodiscard]] Word from_rank(Word rank) const { return mirror((rank + shift_) ^ flip_); }

 private:
  static constexpr int top_bit = std::numeric_limits<Word>::digits - 1;
  static constexpr Word sign = Word{1} << top_bit;
  static constexpr Word mantissa = (Word{1} << (sizeof(Word) == 4 ? 23 : 52)) - 1;

  [[nodiscard]] Word mirror(Word bits) const {
    return bits ^ ((Word{0} - (bits >> top_bit)) & flip_negative_);
  }

  Word flip_;
  Word flip_negative_;  // negative floats grow in magnitude as they fall
  Word shift_;          // wraps the negative NaNs around, from before -infinity to the very end
};

}  // namespace many_task
