#include "TaskManager/kernel/program.hpp"

#include "TaskManager/base/text.hpp"

namespace ceria::detail {

const DeviceKernel& find_kernel(const Program& program, const std::string& entry,
                                const BuildRequest& request) {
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
             request.source->api == Api::cuda && request.instance.empty()
                 ? text(", and a template is named with its arguments, as in ", entry, "<float>")
                 : ""));
  }
  return *found;
}

}  // namespace ceria::detail
