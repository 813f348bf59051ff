// `spawn` and `iterate`, and the handles and `Param`s of tasks.

#include "python/src/bindings.hpp"
#include "python/src/errors.hpp"
#include "python/src/host_call.hpp"
#include "python/src/kernels.hpp"
#include "python/src/mistakes.hpp"
#include "python/src/options.hpp"

#include <ceria/detail/submit.hpp>

namespace ceria::python {
namespace {

/// The range of a task, which is null for `spawn`.
struct Indices {
  Indices(const Session& session, Submission& submission, nb::handle given) {
    if (!given) {
      return;
    }
    if (given.type().is(classes().up_to)) {
      range = size_from(nb::getattr(given, "capacity"), "the capacity of up_to()");
      region = session.region_of(nb::getattr(given, "count_buffer"));
      count =
          Arguments::late_integer(*region, submission, detail::Late::count, "the count of up_to()");
    } else {
      range = range_from(given, "the range");
    }
  }

  std::optional<Range> range;
  std::optional<Region> region;
  std::optional<detail::Argument> count;
};

TaskHandle submit(nb::pointer_and_handle<Session> session, nb::handle body, nb::handle range,
                  const nb::tuple& given, nb::handle on, nb::handle group_size, nb::handle name,
                  nb::handle priority, nb::handle wait_for) {
  using Body = Arguments::Body;
  using Host = KernelHandle::Host;
  const KernelHandle* kernel = nullptr;
  const Body kind = nb::try_cast(body, kernel)          ? Body::kernel
                    : nb::isinstance<CfuncHandle>(body) ? Body::cfunc
                                                        : Body::function;
  const detail::TaskOptions options = options_from(on, group_size, name, priority, wait_for);
  Loans& loans = *session.p->loans;
  Submission submission(loans);
  const Indices indices(*session.p, submission, range);
  const Arguments arguments(*session.p, submission, given, kind);
  if (indices.range) {
    refuse_mistaken_loop(*indices.range, arguments, kind);
  }
  detail::Submission task{.options = &options,
                          .range = indices.range ? &*indices.range : nullptr,
                          .arguments = arguments.erased(),
                          .kernel = kernel != nullptr ? &kernel->kernel : nullptr,
                          .count = indices.count ? &*indices.count : nullptr,
                          .symbols = arguments.symbols()};

  HostCall::Pointer call;
  if (kernel == nullptr || *kernel->host != Host::nothing) {
    const unsigned dimensions = indices.range ? indices.range->dimensions : 0;
    if (kind == Body::cfunc) {
      nb::cast<const CfuncHandle&>(body).cfunc->check(dimensions, arguments.erased());
    }
    call = std::make_unique<HostCall>(
        session.h, submission, arguments, dimensions,
        kernel != nullptr ? *kernel->host == Host::function : kind == Body::function);
    task.closure_type = kernel != nullptr ? &HostCall::type_beside_kernel() : &call->set_body(body);
    task.closure = &call;
  }
  return submission.run([&] { return detail::submit(loans.manager().core(), task); });
}

TaskHandle spawn(nb::pointer_and_handle<Session> session, nb::handle body, const nb::tuple& given,
                 nb::handle on, nb::handle name, nb::handle priority, nb::handle wait_for) {
  return submit(session, body, {}, given, on, nb::none(), name, priority, wait_for);
}

/// `value` is an array of one element.
void make_param(ParamHandle* self, nb::handle value) {
  const Type& type = type_of_dtype(dtype_of(value));
  new (self) ParamHandle{detail::make_param(PyArray_DATA(as_ndarray(value)), type.size), &type,
                         nb::borrow(dtype_of(value))};
}

}  // namespace

void bind_tasks(nb::module_& module, nb::class_<Session>& session) {
  using detail::Role;
  nb::enum_<Role>(module, "Role")
      .value("in_", Role::in)
      .value("out", Role::out)
      .value("discard", Role::discard)
      .value("inout", Role::inout)
      .value("lazy_in", Role::lazy)
      .value("reduce", Role::reduce)
      .value("piece_size", Role::piece_size)
      .value("piece_offset", Role::piece_offset)
      .value("piece_halo_front", Role::piece_halo_front)
      .value("piece_halo_back", Role::piece_halo_back);
  nb::class_<TaskHandle>(module, "Task")
      .def("wait", &TaskHandle::wait)
      .def("done", &TaskHandle::done)
      .def(
          "has_ended", [](const TaskHandle& self) { return self.task().done(); },
          nb::call_guard<Unlocked>())
      .def(
          "cancel", [](const TaskHandle& self) { return self.task().cancel(); },
          nb::call_guard<Unlocked>());
  nb::class_<ParamHandle>(module, "Param")
      .def("__init__", make_param)
      .def_ro("dtype", &ParamHandle::dtype)
      .def("store",
           [](const ParamHandle& self, nb::handle value) {
             const void* const bytes = PyArray_DATA(as_ndarray(value));
             const Unlocked unlocked;
             detail::store_param(*self.cell, bytes);
           })
      .def("load", [](const ParamHandle& self) {
        nb::object value = new_array(self.dtype, {});
        detail::load_param(*self.cell, PyArray_DATA(as_ndarray(value)));
        return value;
      });
  const auto any = nb::arg().none();
  session.def("iterate", submit, nb::arg(), any, nb::arg(), any, any, any, any, any)
      .def("spawn", spawn, nb::arg(), nb::arg(), any, any, any, any);
}

}  // namespace ceria::python
