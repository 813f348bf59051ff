// A sum of doubles that is not rounded until its end, and so does not depend on the order of its
// terms. This is C++ and OpenCL C alike: the host, compiled kernels and the devices' chores share
// it.
//
// The sum is a row of signed 64-bit words. Word `i` counts units of 2^(28 i - 1074), and a term
// adds to three neighbours. No carry is made meanwhile, so terms can be added by atomics, and two
// sums word by word. A word has room for 2^35 terms. The last two count infinities of either sign.
#ifndef CERIA_EXACT_SUM_H
#define CERIA_EXACT_SUM_H

enum {
  exact_words = 80,
  exact_digit_bits = 28,
  exact_digit_mask = (1 << exact_digit_bits) - 1,
  exact_infinities = exact_words - 2,
};

/// The first of the three words that the double with these bits adds to.
static inline int exact_first_word(unsigned long bits) {
  const int exponent = (int)(bits >> 52 & 0x7ff);
  return exponent == 0x7ff ? exact_words - 3 : (exponent - (exponent != 0)) / exact_digit_bits;
}

/// What it adds to the first of those, the second or the third. A NaN counts as both infinities.
static inline long exact_digit(unsigned long bits, int which) {
  const int exponent = (int)(bits >> 52 & 0x7ff);
  const unsigned long fraction = bits << 12 >> 12;
  const int negative = (int)(bits >> 63);
  if (exponent == 0x7ff) {
    return which != 0 && (fraction != 0 || which == 1 + negative);
  }
  const unsigned long mantissa = fraction | (unsigned long)(exponent != 0) << 52;
  const int shift = (exponent - (exponent != 0)) % exact_digit_bits;
  const unsigned long moved =
      which == 0 ? mantissa << shift : mantissa >> (which * exact_digit_bits - shift);
  const long digit = (long)(moved & exact_digit_mask);
  return negative ? -digit : digit;
}

/// The bits of the nearest double, or `as_float` of the nearest float. `words` are the `count` that
/// may be set, from word `first` on, and have room for the last carry. It changes them.
static inline unsigned long exact_round(long* words, int count, int first, long positive_infinities,
                                        long negative_infinities, int as_float) {
  const int precision = as_float ? 24 : 53;
  const int least = as_float ? 1074 - 149 : 0;  // the place of the smallest subnormal number
  const unsigned long sign = as_float ? 1UL << 31 : 1UL << 63;
  const unsigned long infinity = sign - (1UL << (precision - 1));
  if (positive_infinities != 0 || negative_infinities != 0) {
    return infinity | (positive_infinities == 0   ? sign
                       : negative_infinities != 0 ? 1UL << (precision - 2)
                                                  : 0);
  }
  long carry = 0;
  for (int word = 0; word < count; ++word) {
    carry = (carry + words[word]) >> exact_digit_bits;
  }
  const int negative = carry < 0;
  int length = 0;
  carry = 0;
  for (int word = 0; word < count; ++word) {
    carry += negative ? -words[word] : words[word];
    words[word] = carry & exact_digit_mask;
    if (words[word] != 0) {
      length = (first + word) * exact_digit_bits + 64 - __builtin_clzl(words[word]);
    }
    carry >>= exact_digit_bits;
  }
  const int last_kept = length - precision > least ? length - precision : least;
  unsigned long kept = 0;  // with one more bit
  int lost = 0;
  for (int word = 0; word < count; ++word) {
    const unsigned long digit = words[word];
    const int shift = (first + word) * exact_digit_bits - (last_kept - 1);
    const int dropped = shift >= 0 ? 0 : -shift < exact_digit_bits ? -shift : exact_digit_bits;
    kept |= digit >> dropped << (shift > 0 && digit != 0 ? shift : 0);
    lost |= digit >> dropped << dropped != digit;
  }
  const unsigned long up = (kept & 1) != 0 && (lost || (kept & 2) != 0);
  const unsigned long size =
      ((unsigned long)(last_kept - least) << (precision - 1)) + kept / 2 + up;
  return (size < infinity ? size : infinity) | (negative ? sign : 0);
}

#endif
