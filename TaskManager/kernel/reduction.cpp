#include "TaskManager/kernel/reduction.hpp"

#include "TaskManager/kernel/number.hpp"

#include <algorithm>
#include <cmath>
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
      total = better || std::isnan(part) ? part : total;
    } else if constexpr (std::is_integral_v<T>) {
      total = static_cast<T>(static_cast<std::uint64_t>(total) + static_cast<std::uint64_t>(part));
    } else {
      total += part;
    }
  }
}

}  // namespace

void combine(const Argument& argument, std::byte* totals, const std::byte* parts) {
  with_type(argument.type->scalar, [&]<class T>(T) {
    combine_as(argument.reduction, reinterpret_cast<T*>(totals), reinterpret_cast<const T*>(parts),
               argument.count);
  });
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
