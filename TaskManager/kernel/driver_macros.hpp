#pragma once

#include "TaskManager/kernel/program.hpp"

namespace ceria::detail {

enum class Compilers : bool { cerias_own, any };

/// Empty unless a file depends on a macro that those compilers define differently.
std::string why_code_differs(const BuildRequest& request, Compilers among);

/// Whether it is a CUDA file that is compiled, or may choose its code by what only NVIDIA's
/// compilers know, such as the card.
inline bool is_for_nvidia(const BuildRequest& request) {
  return request.source->is_compiled ||
         (request.source->api == Api::cuda && !why_code_differs(request, Compilers::any).empty());
}

/// Why the facts that `ceria-compiler` has `read` in a kernel may not hold for what a driver has
/// `built` of it. Empty if they do.
std::string why_facts_differ(const BuildRequest& request, const Signature& built,
                             const Signature& read);

}  // namespace ceria::detail
