#include "TaskManager/kernel/program.hpp"

#include "TaskManager/base/text.hpp"

#include <algorithm>

namespace ceria::detail {

void check_symbols(const std::vector<std::string>& variables, const BuildRequest& request) {
  for (const std::string& symbol : request.symbols) {
    if (std::ranges::count(variables, symbol) == 0) {
      throw Error(ErrorCode::not_found,
                  text(request.source->name, " has no __constant__ or __device__ variable named \"",
                       symbol, "\" that can be set; a const one cannot",
                       variables.empty() ? "" : ". It has " + comma_list(variables)));
    }
  }
}

const DeviceKernel& find_kernel(const Program& program, const std::string& entry,
                                const BuildRequest& request) {
  if (program.refusal) {
    throw Error(*program.refusal);
  }
  std::vector<std::string> names;
  const DeviceKernel* found = nullptr;
  for (const auto& kernel : program.kernels) {
    if (kernel->signature.name == entry) {
      if (found != nullptr) {
        throw Error(ErrorCode::invalid_argument,
                    text(request.source->name, " has several kernels named ", entry,
                         "; give each its own name"));
      }
      found = kernel.get();
    }
    names.push_back(kernel->signature.name);
  }
  if (found == nullptr) {
    throw Error(
        ErrorCode::not_found,
        text(request.source->name, " has no kernel named \"", entry, "\"; it has ",
             names.empty() ? "none" : comma_list(names),
             request.source->api == Api::cuda && request.instance.empty() &&
                     !request.source->is_compiled
                 ? text(", and a template is named with its arguments, as in ", entry, "<float>")
                 : ""));
  }
  check_symbols(program.variables, request);
  return *found;
}

}  // namespace ceria::detail
