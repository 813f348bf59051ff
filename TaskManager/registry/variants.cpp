#include "TaskManager/registry/variants.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/driver_macros.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"

namespace ceria::detail {
namespace {

Variant blank_variant(const std::string& entry, const BuildRequest& request) {
  Variant variant;
  variant.side = side_of(request.source->api);
  variant.title = text(request.source->name, ": ", entry);
  return variant;
}

Variant own_variant(const Build& build, const std::string& entry, const BuildRequest& request) {
  Variant variant = blank_variant(entry, request);
  try {
    const std::shared_ptr<const Program> program = build(request);
    const auto& kernel = static_cast<const CompiledKernel&>(find_kernel(*program, entry, request));
    variant.why_not = kernel.why_not;
    if (kernel.why_not.empty()) {
      variant.program = program;
      variant.kernel = &kernel;
      variant.signature = &kernel.signature;
      variant.judge = std::make_shared<Judge>(program, kernel, kernel);
      variant.forms = std::make_shared<Forms>(build, request, kernel, kernel);
      variant.is_own = true;
    }
  } catch (const Error& error) {
    variant.why_not = error.what();
    variant.why_not_code = error.code();
  }
  return variant;
}

Build build_by(Accelerator& device, Builder builder) {
  return [&device, builder](const BuildRequest& request) {
    device.open();
    return device.build(request, builder);
  };
}

Variant driver_variant(Accelerator& device, const std::string& entry, const BuildRequest& request) {
  Variant variant = blank_variant(entry, request);
  try {
    variant.program = build_by(device, Builder::driver)(request);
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
  const DeviceKernel& kernel = find_kernel(*variant.program, entry, request);
  if (!kernel.why_not.empty()) {
    variant.why_not = kernel.why_not;
    return variant;
  }
  variant.kernel = &kernel;
  variant.signature = &variant.kernel->signature;
  variant.on_cpu_device = device.info().type == DeviceType::cpu;
  for (const Parameter& parameter : variant.signature->parameters) {
    if (parameter.kind == Parameter::Kind::unsupported) {
      throw Error(
          ErrorCode::unsupported,
          text(variant.title, ": parameter ", parameter.name, " is of type ", parameter.type_name,
               ", and images, samplers, pipes and references are not supported; use a buffer"));
    }
  }
  return variant;
}

}  // namespace

Variant device_variant(Accelerator& device, const std::string& entry, const BuildRequest& request) {
  const bool driver_knows_it = device.info().api == request.source->api;
  if (!driver_knows_it || (device.runs_own_code() && !is_for_nvidia(request))) {
    Variant own = own_variant(build_by(device, Builder::ceria), entry, request);
    if (own || !driver_knows_it) {
      return own;
    }
  }
  return driver_variant(device, entry, request);
}

Variant worker_variant(ProgramCache* programs, const std::string& entry,
                       const BuildRequest& request) {
  const auto build = [programs](const BuildRequest& asked) {
    return build_for_workers(programs, asked);
  };
  return own_variant(build, entry, request);
}

void add_facts(Variant& variant, Accelerator& device, const Variant& read, const std::string& entry,
               BuildRequest request) {
  if (read && !variant.is_own && read.judge->kernel.facts.may_miss_reduction) {
    request.defines += define_lines({{"__CERIA_SOME_RETURN__", 1}});  // for <ceria/reduce.h>
    variant = driver_variant(device, entry, request);
    if (!variant) {
      return;
    }
  }
  // What the workers do not take may count on a GPU's ways, such as all groups running at once.
  variant.why_not_cut = !read ? text("Ceria's compiler has not read it: ", read.why_not)
                        : variant.is_own
                            ? why_code_differs(request, Compilers::cerias_own)
                            : why_facts_differ(request, *variant.signature, *read.signature);
  if (variant.why_not_cut.empty() && !variant.is_own) {
    variant.judge = std::make_shared<Judge>(read.program, read.judge->kernel, *variant.kernel);
    variant.forms = std::make_shared<Forms>(build_by(device, Builder::driver), request,
                                            *variant.kernel, read.judge->kernel);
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
