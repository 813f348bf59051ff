#include "python/src/mistakes.hpp"

#include "python/src/errors.hpp"

#include <algorithm>

namespace ceria::python {
namespace {

void refuse_shape_as_range(std::span<const std::size_t> extents, const Arguments& arguments) {
  const Shape* same = nullptr;
  for (const Source& source : arguments.sources()) {
    if (!source.region || source.region->shape.size() != extents.size()) {
      continue;
    }
    const Shape& shape = source.region->shape;
    const auto equal = [](npy_intp axis, std::size_t extent) {
      return std::cmp_equal(axis, extent);
    };
    if (std::equal(shape.rbegin(), shape.rend(), extents.begin(), equal)) {
      return;
    }
    if (std::equal(shape.begin(), shape.end(), extents.begin(), equal)) {
      same = &shape;
    }
  }
  if (same != nullptr) {
    std::string text;
    for (const std::size_t extent : extents) {
      text += (text.empty() ? "" : ", ") + std::to_string(extent);
    }
    refuse("the range (" + text +
           ") is an array's shape, but a range's first dimension is the array's last axis; give "
           "shape[::-1]. If the range is meant as it is, pass the array flat, as a.reshape(-1)");
  }
}

void refuse_shared_element(const Arguments& arguments) {
  for (std::size_t index = 0; index < arguments.erased().size(); ++index) {
    const detail::Argument& argument = arguments.erased()[index];
    if (argument.role == detail::Role::inout && argument.count == 1) {
      refuse("argument " + std::to_string(index + 1) +
             ": the loop's calls run at the same time, and all may write this one element; pass "
             "it with ceria.reduce(a, ceria.sum) or another reduction, or with ceria.in_(a) if "
             "they only read it");
    }
  }
}

}  // namespace

void refuse_mistaken_loop(const Range& range, const Arguments& arguments, Arguments::Body body) {
  const std::span<const std::size_t> extents(range.extent.data(), range.dimensions);
  if (extents.size() > 1) {
    refuse_shape_as_range(extents, arguments);
  }
  if (body != Arguments::Body::kernel && std::ranges::min(extents) > 0 &&
      std::ranges::max(extents) > 1) {
    refuse_shared_element(arguments);
  }
}

}  // namespace ceria::python
