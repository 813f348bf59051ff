#include "TaskManager/schedule/partials.hpp"

#include "TaskManager/kernel/number.hpp"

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

void Partials::reset(std::span<const Argument> arguments) {
  totals_.resize(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (const Argument& argument = arguments[index]; argument.role == Role::reduce) {
      totals_[index].resize(bytes_of(argument));
      fill_identity(argument, totals_[index].data(), argument.count);
    }
  }
}

void Partials::merge(std::size_t index, const Argument& argument, const std::byte* copy) {
  const std::lock_guard lock(mutex_);
  combine(argument, totals_[index].data(), copy);
}

void Partials::apply(std::span<const Argument> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (const Argument& argument = arguments[index]; argument.role == Role::reduce) {
      combine(argument, span_of(argument).data(), totals_[index].data());
      // A pooled node would otherwise keep a large histogram for ever.
      if (totals_[index].capacity() > 4096) {
        totals_[index] = std::vector<std::byte>();
      }
    }
  }
}

}  // namespace ceria::detail
