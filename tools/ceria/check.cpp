#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "Runtime/assemble.hpp"
#include "TaskManager/base/settings.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/name_headers.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"
#include "tools/ceria/commands.hpp"

#include <ceria/error.hpp>

#include <iostream>

namespace ceria::tool {
namespace {

using detail::Parameter;
using detail::Signature;

std::string declaration_of(const Parameter& parameter, Api api) {
  std::string text = parameter.type_name;
  if (parameter.kind == Parameter::Kind::local) {
    text = "local " + text + "*";
  } else if (parameter.constant_memory) {
    text = "constant " + text + "*";
  } else if (parameter.kind == Parameter::Kind::buffer) {
    text = std::string(api == Api::opencl ? "global " : "") + (parameter.is_const ? "const " : "") +
           text + "*";
  }
  return parameter.name.empty() ? text : text + " " + parameter.name;
}

void print_kernel(const Signature& kernel, Api api) {
  std::cout << "  " << kernel.name << '(';
  const char* separator = "";
  for (const Parameter& parameter : kernel.parameters) {
    std::cout << std::exchange(separator, ", ") << declaration_of(parameter, api);
  }
  std::cout << ")\n";
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind == Parameter::Kind::unsupported) {
      std::cout << "    " << parameter.name << ": " << parameter.type_name << " is not supported\n";
    } else if (parameter.type.scalar == detail::Scalar::none && parameter.type.size != 0) {
      std::cout << "    " << parameter.name << ": " << parameter.type_name << " has "
                << parameter.type.size << " bytes\n";
    }
  }
  if (const auto& [x, y, z] = kernel.required_group; x != 0) {
    std::cout << "    requires groups of " << x << " x " << y << " x " << z << '\n';
  }
}

void print_kernels(const std::string& target, const std::vector<Signature>& kernels, Api api) {
  std::cout << target << '\n' << (kernels.empty() ? "  no kernels\n" : "");
  for (const Signature& kernel : kernels) {
    print_kernel(kernel, api);
  }
}

void check_on(detail::Device& device, const detail::BuildRequest& request) {
  device.open(1);
  const auto program =
      detail::ProgramCache(device, detail::resolve_settings({}).cache_dir).get(request);
  std::vector<Signature> kernels;
  for (const auto& kernel : program->kernels) {
    kernels.push_back(kernel->signature);
  }
  print_kernels(device.info().id + "  " + device.info().name, kernels, request.source->api);
}

/// Returns why the workers can run nothing of the file, if that is so.
std::optional<Error> check_on_workers(detail::ProgramCache* programs,
                                      const detail::BuildRequest& request) try {
  if (programs == nullptr) {
    return Error(ErrorCode::unsupported, detail::no_worker_compiler);
  }
  const auto program = programs->get(request);
  if (!program->refusal) {
    std::cout << "CPU workers\n" << (program->kernels.empty() ? "  no kernels\n" : "");
  }
  for (const auto& kernel : program->kernels) {
    print_kernel(kernel->signature, request.source->api);
    if (const std::string& why = static_cast<const detail::WorkerKernel&>(*kernel).why_not;
        !why.empty()) {
      std::cout << "    does not run here: " << why << '\n';
    }
  }
  return program->refusal;
} catch (const Error& error) {
  return error;
}

}  // namespace

int check_file(const std::string& file, const std::vector<std::string>& flags) {
  const auto compiler = detail::worker_compiler();
  const auto programs = compiler ? std::make_unique<detail::ProgramCache>(
                                       *compiler, detail::resolve_settings({}).cache_dir)
                                 : nullptr;
  // Macros go where `KernelOptions::defines` puts them, so that the program finds this in the
  // cache.
  const detail::CompilerFlags given = detail::parse_flags(flags);
  const detail::BuildRequest request = detail::with_named_headers(
      {std::make_shared<detail::Source>(detail::load_source(file, {.options = flags})),
       detail::define_lines(given.defines),
       given.others,
       {}},
      programs.get());

  const bool cuda = request.source->api == Api::cuda;
  const auto targets = cuda ? detail::cuda_devices() : detail::opencl_devices();
  const bool by_nvrtc = targets.empty() && cuda && detail::has_cuda_compiler();
  const std::optional<Error> refusal = check_on_workers(programs.get(), request);
  if (refusal && (by_nvrtc || !targets.empty())) {
    std::cout << "CPU workers\n  do not run this file: " << refusal->what() << '\n';
  }
  if (by_nvrtc) {
    const int architecture = detail::oldest_cuda_architecture();
    print_kernels("no CUDA device; compiled for sm_" + std::to_string(architecture),
                  detail::compile_cuda(request, architecture).signatures, Api::cuda);
  } else if (targets.empty() && refusal) {
    throw Error(refusal->code(),
                std::string(refusal->what()) + "\nno driver can check " + file +
                    ": this machine has " +
                    (cuda ? "no CUDA device and no NVRTC; set CUDA_HOME to a CUDA toolkit"
                          : "no OpenCL device; see `ceria devices`"));
  }
  int status = 0;
  for (const auto& device : targets) {
    try {
      check_on(*device, request);
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
      status = 1;
    }
  }
  return status;
}

}  // namespace ceria::tool
