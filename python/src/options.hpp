#pragma once

#include "python/src/session.hpp"

#include <ceria/task_options.hpp>

/// A task's range and keywords.
namespace ceria::python {

/// An integer, or a tuple or list of one to three. `what` names it in the error.
Range range_from(nb::handle object, const char* what);

/// Sets the target and the device by what `on=` takes.
void set_place(detail::TaskOptions& options, nb::handle on);

/// Each may be None.
detail::TaskOptions options_from(nb::handle on, nb::handle group_size, nb::handle name,
                                 nb::handle priority, nb::handle wait_for);

}  // namespace ceria::python
