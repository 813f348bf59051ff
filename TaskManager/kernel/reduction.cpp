#include "TaskManager/kernel/reduction.hpp"

#include <ceria/detail/exact_sum.h>
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/number.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

namespace ceria::detail {
namespace {

template <class T>
void combine_as(Reduction reduction, T* totals, const T* parts, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    T& total = totals[index];
    const T part = parts[index];
    if (reduction != Reduction::sum) {
      // Passing over a NaN would lose all else that went into its copy.
      const bool better = reduction == Reduction::minimum ? part < total : total < part;
      const bool better_zero =
          part == total && std::signbit(part) == (reduction == Reduction::minimum);
      total = better || better_zero || std::isnan(part) ? part : total;
    } else if constexpr (std::is_integral_v<T>) {
      total = static_cast<T>(static_cast<std::uint64_t>(total) + static_cast<std::uint64_t>(part));
    } else {
      total += part;
    }
  }
}

void add_term(long* words, double term) {
  const auto bits = std::bit_cast<unsigned long>(term);
  for (const int which : {0, 1, 2}) {
    words[exact_first_word(bits) + which] += exact_digit(bits, which);
  }
}

template <class T>
T nearest(const long* words) {
  std::array<long, exact_words> copy{};
  std::copy_n(words, copy.size(), copy.begin());
  const unsigned long bits = exact_round(copy.data(), exact_infinities, 0, copy[exact_infinities],
                                         copy.back(), sizeof(T) == 4);
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// In this thread's direction of rounding, which the addition of what is left over brings in.
template <class T>
T rounded(long* words) {
  const T most = nearest<T>(words);
  if (std::fegetround() == FE_TONEAREST || !std::isfinite(most)) {
    return most;
  }
  add_term(words, -most);
  return most + nearest<T>(words);
}

}  // namespace

void combine(const Argument& argument, std::byte* totals, const std::byte* parts) {
  with_type(argument.type->scalar, [&]<class T>(T) {
    combine_as(argument.reduction, reinterpret_cast<T*>(totals), reinterpret_cast<const T*>(parts),
               argument.count);
  });
}

bool is_exact(const Argument& argument) {
  return argument.role == Role::reduce && argument.reduction == Reduction::sum &&
         argument.type->scalar >= Scalar::f32 && argument.count <= tuning::most_exact_sums;
}

std::size_t exact_bytes(const Argument& argument) {
  return argument.count * exact_words * sizeof(long);
}

void add_exactly(const Argument& argument, std::byte* words, const std::byte* parts) {
  for (std::size_t index = 0; index < argument.count; ++index) {
    add_term(reinterpret_cast<long*>(words) + index * exact_words,
             argument.type->scalar == Scalar::f32 ? reinterpret_cast<const float*>(parts)[index]
                                                  : reinterpret_cast<const double*>(parts)[index]);
  }
}

void add_words(const Argument& argument, std::byte* words, const std::byte* other) {
  for (std::size_t index = 0; index < argument.count * exact_words; ++index) {
    reinterpret_cast<long*>(words)[index] += reinterpret_cast<const long*>(other)[index];
  }
}

void round_into(const Argument& argument, std::byte* totals, std::byte* words) {
  add_exactly(argument, words, totals);
  for (std::size_t index = 0; index < argument.count; ++index) {
    long* const own = reinterpret_cast<long*>(words) + index * exact_words;
    if (argument.type->scalar == Scalar::f32) {
      reinterpret_cast<float*>(totals)[index] = rounded<float>(own);
    } else {
      reinterpret_cast<double*>(totals)[index] = rounded<double>(own);
    }
  }
}

void fill_identity(const Argument& argument, std::byte* elements, std::size_t count) {
  with_type(argument.type->scalar, [&]<class T>(T identity) {
    using Limits = std::numeric_limits<T>;
    if (argument.reduction == Reduction::minimum) {
      identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
    } else if (argument.reduction == Reduction::maximum) {
      identity = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
    }
    std::fill_n(reinterpret_cast<T*>(elements), count, identity);
  });
}

}  // namespace ceria::detail
