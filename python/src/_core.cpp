// This file comes first in a unity build too, since it alone includes NumPy's loader.
#define CERIA_LOADS_NUMPY
#include "python/src/numpy.hpp"

#include "python/src/bindings.hpp"
#include "python/src/errors.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own signature
NB_MODULE(_core, module) {
  using namespace ceria::python;
  if (PyArray_ImportNumPyAPI() != 0) {
    throw nb::python_error();
  }
  // A manager whose tasks outlast the interpreter is left alive on purpose.
  nb::set_leak_warnings(false);
  register_exceptions();
  module.attr("version") = CERIA_VERSION;
  nb::class_<Session> session = bind_session(module);
  for (const auto bind : {bind_buffers, bind_kernels, bind_machine, bind_operations, bind_tasks}) {
    bind(module, session);
  }
  bind_graphs(module);
}
