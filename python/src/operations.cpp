// `fill`, `copy` and the algorithms.

#include "python/src/arguments.hpp"
#include "python/src/bindings.hpp"
#include "python/src/errors.hpp"
#include "python/src/operation.hpp"
#include "python/src/options.hpp"

#include <ceria/detail/submit.hpp>

namespace ceria::python {
namespace {

using Operands = std::span<const Operand>;

TaskHandle run(const Session& session, const nb::capsule& packed, const nb::args& regions) {
  const auto& operation = *static_cast<const Operation*>(packed.data(operation_name));
  Submission submission(*session.loans);
  std::vector<Operand> operands;
  for (const nb::handle given : regions) {
    const auto& region = nb::cast<const Region&>(given);
    submission.use(region);
    // An algorithm would take a complex number or a half for a number that it knows.
    const Type& type = *region.type;
    operands.push_back({region.bytes(),
                        is_plain_number(type) ? &type : &lasting_type(Scalar::none, 1, type.size)});
  }
  return submission.run([&] { return operation(session.loans->manager(), operands); });
}

detail::Argument erase_operand(const Operand& operand, detail::Role role) {
  return {.role = role,
          .type = operand.type,
          .data = detail::BufferAccess::data(operand.bytes),
          .count = operand.size(),
          .storage = detail::BufferAccess::storage(operand.bytes)};
}

Task overwrite(TaskManager& manager, const Operand& to, const detail::Argument& source) {
  const std::array arguments{erase_operand(to, detail::Role::discard), source};
  const Range range = to.size();
  return detail::submit(manager.core(), {.range = &range, .arguments = arguments});
}

nb::capsule fill(const nb::bytes& element) {
  return pack(
      [value = std::string(element.c_str(), element.size())](TaskManager& manager, Operands to) {
        return overwrite(manager, to[0],
                         {.role = detail::Role::value, .type = to[0].type, .data = value.data()});
      });
}

nb::capsule copy() {
  return pack([](TaskManager& manager, Operands both) {
    return overwrite(manager, both[1], erase_operand(both[0], detail::Role::in));
  });
}

algorithms::Input input(const Operand& operand) { return {operand.bytes, operand.type}; }

/// `submit(manager, operands, target)`, as a function of what `on=` takes.
template <class Submit>
auto algorithm(Submit submit) {
  return [submit](nb::handle on) {
    detail::TaskOptions options;
    set_place(options, on);
    if (!options.device.empty()) {
      refuse("an algorithm cannot be sent to a certain device; say on=\"device\"");
    }
    return pack([submit, target = options.target](TaskManager& manager, Operands operands) {
      const detail::Interruptible never(nullptr);  // half of a sort would lose the data
      return submit(manager, operands, target);
    });
  };
}

}  // namespace

void bind_operations(nb::module_& module, nb::class_<Session>& session) {
  using namespace algorithms;
  const auto on = nb::arg().none();
  session.def("run", run);
  module.def("fill", fill)
      .def("copy", copy)
      .def("exclusive_scan", algorithm([](TaskManager& manager, Operands all, Target target) {
             return submit_scan(manager, python::input(all[0]), all[1], target);
           }),
           on)
      .def("compact", algorithm([](TaskManager& manager, Operands all, Target target) {
             return submit_compact(manager, python::input(all[0]), python::input(all[1]), all[2],
                                   all[3], target);
           }),
           on)
      .def("sort", algorithm([](TaskManager& manager, Operands all, Target target) {
             return submit_sort(manager, all[0], target);
           }),
           on)
      .def("sort_by_key", algorithm([](TaskManager& manager, Operands all, Target target) {
             return submit_sort_by_key(manager, all[0], all[1], target);
           }),
           on);
}

}  // namespace ceria::python
