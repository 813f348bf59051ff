#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "Gpu/program_cache.hpp"
#include "TaskManager/settings.hpp"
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

}  // namespace

int check_file(const std::string& file, const std::vector<std::string>& defines,
               const std::vector<std::string>& include_dirs) {
  KernelOptions options{.include_dirs = {include_dirs.begin(), include_dirs.end()}};
  for (const std::string& define : defines) {
    options.defines.push_back(detail::parse_define(define));
  }
  const detail::BuildRequest request{
      std::make_shared<detail::Source>(detail::load_source(file, options)),
      detail::define_lines(options.defines),
      {},
      {}};

  const bool cuda = request.source->api == Api::cuda;
  const auto targets = cuda ? detail::cuda_devices() : detail::opencl_devices();
  if (targets.empty() && cuda && detail::has_cuda_compiler()) {
    const int architecture = detail::oldest_cuda_architecture();
    print_kernels("no CUDA device; compiled for sm_" + std::to_string(architecture),
                  detail::compile_cuda(request, architecture).signatures, Api::cuda);
  } else if (targets.empty()) {
    throw Error(ErrorCode::unsupported,
                "cannot check " + file + ": this machine has " +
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
