#include "TaskManager/device/work.hpp"

#include "TaskManager/kernel/reduction.hpp"

#include <cstring>

namespace ceria::detail {

std::string Work::label() const {
  if (options && !options->name.empty()) {
    return options->name;
  }
  return kernel ? kernel->name : body == Body::fill ? "fill" : body == Body::copy ? "copy" : "task";
}

std::size_t Work::copy_bytes(const Argument& reduction) const {
  return widens && is_exact(reduction) ? exact_bytes(reduction) : bytes_of(reduction);
}

bool Work::shares_bytes(const Argument& buffer) const {
  return std::ranges::any_of(arguments, [&](const Argument& other) {
    return &other != &buffer && is_buffer(other) && span_of(other).overlaps(span_of(buffer));
  });
}

std::span<const std::byte> Work::fill_pattern() const {
  const auto* value = static_cast<const std::byte*>(arguments[1].data);
  const std::size_t size = arguments[1].type->size;
  for (std::size_t period = 1; period <= 8 && size % period == 0; period *= 2) {
    if (std::memcmp(value, value + period, size - period) == 0 &&
        span_of(arguments[0]).begin % period == 0) {
      return {value, period};
    }
  }
  return {};
}

}  // namespace ceria::detail
