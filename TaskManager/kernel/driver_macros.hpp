#pragma once

#include "TaskManager/kernel/program.hpp"

namespace ceria::detail {

/// Why the facts that `ceria-compiler` has `read` in a kernel may not hold for what a driver has
/// `built` of it. Empty if the file depends on no macro that compilers define differently.
std::string why_facts_differ(const BuildRequest& request, const Signature& built,
                             const Signature& read);

}  // namespace ceria::detail
