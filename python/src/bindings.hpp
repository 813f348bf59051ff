#pragma once

#include "python/src/session.hpp"

/// The parts of the module `ceria._core`, which ceria/_core.pyi describes.
namespace ceria::python {

nb::class_<Session> bind_session(nb::module_& module);

void bind_buffers(nb::module_& module, nb::class_<Session>& session);
void bind_graphs(nb::module_& module);
void bind_kernels(nb::module_& module, nb::class_<Session>& session);
void bind_machine(nb::module_& module, nb::class_<Session>& session);
void bind_operations(nb::module_& module, nb::class_<Session>& session);
void bind_tasks(nb::module_& module, nb::class_<Session>& session);

}  // namespace ceria::python
