#include "TaskManager/registry/variants.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/driver_macros.hpp"

namespace ceria::detail {
namespace {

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

Variant blank_variant(const std::string& entry, const BuildRequest& request) {
  Variant variant;
  variant.side = side_of(request.source->api);
  variant.title = text(request.source->name, ": ", entry);
  return variant;
}

}  // namespace

Variant device_variant(Accelerator& device, const std::string& entry, const BuildRequest& request) {
  Variant variant = blank_variant(entry, request);
  try {
    device.open();
    variant.program = device.build(request);
  } catch (const Error& error) {
    // What is wrong with the source is wrong everywhere; the rest concerns this device alone.
    if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::device_lost &&
        error.code() != ErrorCode::device_error && error.code() != ErrorCode::out_of_memory) {
      throw;
    }
    variant.why_not = error.what();
    variant.why_not_code = error.code();
    return variant;
  }
  variant.kernel = &find_kernel(*variant.program, entry, request);
  variant.signature = &variant.kernel->signature;
  for (const Parameter& parameter : variant.signature->parameters) {
    if (parameter.kind == Parameter::Kind::unsupported) {
      throw Error(
          ErrorCode::unsupported,
          text(variant.title, ": parameter ", parameter.name, " is of type ", parameter.type_name,
               ", and images, samplers and pipes are not supported; use a buffer"));
    }
  }
  return variant;
}

Variant worker_variant(ProgramCache* programs, const std::string& entry,
                       const BuildRequest& request) {
  Variant variant = blank_variant(entry, request);
  if (programs == nullptr) {
    variant.why_not = no_worker_compiler;
    return variant;
  }
  try {
    variant.program = programs->get(request);
    if (variant.program->refusal) {
      throw Error(*variant.program->refusal);
    }
    const auto& kernel =
        static_cast<const WorkerKernel&>(find_kernel(*variant.program, entry, request));
    variant.why_not = kernel.why_not;
    if (kernel.invoke != nullptr) {
      variant.kernel = &kernel;
      variant.signature = &kernel.signature;
      variant.judge = std::make_shared<Judge>(variant.program, kernel, kernel);
    }
  } catch (const Error& error) {
    variant.why_not = error.what();
    variant.why_not_code = error.code();
  }
  return variant;
}

void add_facts(Variant& variant, const Variant& read, const BuildRequest& request) {
  variant.why_no_facts = read ? why_facts_differ(request, *variant.signature, *read.signature)
                              : text("Ceria's compiler has not read it: ", read.why_not);
  if (variant.why_no_facts.empty()) {
    variant.judge = std::make_shared<Judge>(read.program, read.judge->kernel, *variant.kernel);
    variant.pieces = std::make_shared<PieceBuild>(request);
  }
}

Variant host_variant(const std::string& name, const std::shared_ptr<HostFunction>& host) {
  constexpr std::array sides{"CPU implementation", "opencl_call", "cuda_call"};
  Variant variant;
  variant.side = host->implementation.side;
  variant.title = text("the ", sides.at(static_cast<std::size_t>(variant.side)), " of ", name);
  variant.host = host;
  variant.signature = &host->signature;
  return variant;
}

}  // namespace ceria::detail
