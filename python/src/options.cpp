#include "python/src/options.hpp"

#include "python/src/arguments.hpp"
#include "python/src/errors.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>

namespace ceria::python {
namespace {

void add_awaited(detail::TaskOptions& options, nb::handle task) {
  if (!is_a(task, classes().task)) {
    refuse("wait_for takes a Task or several, not a " + class_of(task));
  }
  options.wait_for.push_back(inner_of<TaskHandle>(task).task());
}

}  // namespace

Range range_from(nb::handle object, const char* what) {
  Range range;
  if (!PyTuple_Check(object.ptr()) && !PyList_Check(object.ptr())) {
    range.extent[0] = size_from(object, what);
    return range;
  }
  const std::size_t dimensions = nb::len(object);
  if (dimensions < 1 || dimensions > 3) {
    refuse(what + (" has 1 to 3 dimensions, not " + std::to_string(dimensions)));
  }
  range.dimensions = static_cast<unsigned>(dimensions);
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
    range.extent.at(dimension) = size_from(nb::object(object[dimension]), what);
  }
  return range;
}

void set_place(detail::TaskOptions& options, nb::handle on) {
  constexpr std::array<std::string_view, 4> targets{"any", "cpu", "device", "io"};
  if (on.is_none()) {
    return;
  }
  std::string name;
  nb::try_cast(is_a(on, classes().device) ? nb::getattr(on, "id") : nb::borrow(on), name);
  if (const auto* found = std::ranges::find(targets, name); found != targets.end()) {
    options.target = static_cast<Target>(found - targets.begin());
  } else if (name.find(':') != std::string::npos) {
    options.target = Target::device;
    options.device = std::move(name);
  } else {
    refuse(std::string("on takes \"any\", \"cpu\", \"device\", \"io\", one of manager.devices() or "
                       "its id, such as \"cuda:0\"; not ") +
           nb::repr(on).c_str());
  }
}

detail::TaskOptions options_from(nb::handle on, nb::handle group_size, nb::handle name,
                                 nb::handle priority, nb::handle wait_for) {
  detail::TaskOptions options;
  set_place(options, on);
  if (!group_size.is_none()) {
    options.group_size = range_from(group_size, "group_size");
  }
  if (!name.is_none() && !nb::try_cast(name, options.name)) {
    refuse("name must be a string, not a " + class_of(name));
  }
  if (!nb::try_cast(priority, options.priority)) {
    refuse(std::string("priority must be an integer of 32 bits, not ") +
           nb::repr(priority).c_str());
  }
  if (wait_for.is_none()) {
    return options;
  }
  if (nb::isinstance<nb::iterable>(wait_for)) {
    for (const nb::handle task : wait_for) {
      add_awaited(options, task);
    }
  } else {
    add_awaited(options, wait_for);
  }
  return options;
}

}  // namespace ceria::python
