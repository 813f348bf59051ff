#pragma once

#include "python/src/arguments.hpp"

/// Loops that Ceria could run, but that almost surely do not mean what they say.
namespace ceria::python {

/// Throws for an array's shape given as the range, and for a sum that lacks its `reduce`.
void refuse_mistaken_loop(const Range& range, const Arguments& arguments, Arguments::Body body);

}  // namespace ceria::python
