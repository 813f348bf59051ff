#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "Runtime/assemble.hpp"
#include "TaskManager/base/settings.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/driver_macros.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/name_headers.hpp"
#include "tools/ceria/commands.hpp"
#include "tools/ceria/findings.hpp"

#include <ceria/error.hpp>

#include <iostream>

namespace ceria::tool {
namespace {

using detail::text;

/// Finds what each processor makes of one file.
class Checker {
 public:
  Checker(detail::ProgramCache* programs, detail::BuildRequest request)
      : request_(std::move(request)), language_(request_.source->api) {
    try {
      if (programs == nullptr) {
        throw Error(ErrorCode::unsupported, detail::no_worker_compiler);
      }
      read_ = programs->get(request_);
      refusal = read_->refusal;
    } catch (const Error& error) {
      refusal = error;
    }
  }

  [[nodiscard]] ProcessorFindings on_workers() const {
    ProcessorFindings found{workers_id, "CPU workers", refusal ? refusal->what() : ""};
    for (std::size_t index = 0; !refusal && index < read_->kernels.size(); ++index) {
      const auto& kernel = static_cast<const detail::WorkerKernel&>(*read_->kernels[index]);
      found.kernels
          .emplace_back(kernel.signature, language_, kernel.why_not.empty() ? &kernel : nullptr,
                        kernel.why_not)
          .why_not_run = kernel.why_not;
    }
    return found;
  }

  [[nodiscard]] ProcessorFindings on_device(detail::Device& device) const {
    ProcessorFindings found{device.info().id, device.info().id + "  " + device.info().name};
    try {
      device.open(1);
      const auto program =
          detail::ProgramCache(device, detail::resolve_settings({}).cache_dir).get(request_);
      for (const auto& kernel : program->kernels) {
        found.kernels.push_back(for_driver(kernel->signature));
      }
    } catch (const Error& error) {
      found.why_not_run = error.what();
    }
    return found;
  }

  [[nodiscard]] ProcessorFindings on_nvrtc() const {
    const int architecture = detail::oldest_cuda_architecture();
    ProcessorFindings found{"nvrtc", text("no CUDA device; compiled for sm_", architecture)};
    for (const auto& signature : detail::compile_cuda(request_, architecture).signatures) {
      found.kernels.push_back(for_driver(signature));
    }
    return found;
  }

  std::optional<Error> refusal;  ///< why the workers can run nothing of the file

 private:
  [[nodiscard]] KernelFindings for_driver(const detail::Signature& signature) const {
    const detail::WorkerKernel* same = nullptr;
    for (std::size_t index = 0; !refusal && index < read_->kernels.size(); ++index) {
      if (read_->kernels[index]->signature.name == signature.name) {
        same = static_cast<const detail::WorkerKernel*>(read_->kernels[index].get());
      }
    }
    const std::string why =
        same == nullptr || !same->why_not.empty()
            ? "Ceria's compiler has not read it" + (same ? ": " + same->why_not : "")
            : why_facts_differ(request_, signature, same->signature);
    KernelFindings found(signature, language_, why.empty() ? same : nullptr, why);
    for (const detail::Parameter& parameter : signature.parameters) {
      if (parameter.kind == detail::Parameter::Kind::unsupported) {
        found.why_not_run = text(parameter.name, ": ", parameter.type_name, " is not supported");
      }
    }
    return found;
  }

  const detail::BuildRequest request_;
  const Api language_;
  std::shared_ptr<const detail::Program> read_;
};

}  // namespace

int check_file(const std::string& file, const std::vector<std::string>& flags, bool json) {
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
  const Checker checker(programs.get(), request);
  if (const std::optional<Error>& refusal = checker.refusal;
      refusal && targets.empty() && !by_nvrtc) {
    throw Error(refusal->code(),
                std::string(refusal->what()) + "\nno driver can check " + file +
                    ": this machine has " +
                    (cuda ? "no CUDA device and no NVRTC; set CUDA_HOME to a CUDA toolkit"
                          : "no OpenCL device; see `ceria devices`"));
  }
  std::vector all{checker.on_workers()};
  if (by_nvrtc) {
    all.push_back(checker.on_nvrtc());
  }
  bool failed = false;
  for (const auto& device : targets) {
    if (ProcessorFindings& found = all.emplace_back(checker.on_device(*device));
        !found.why_not_run.empty()) {
      std::cerr << found.why_not_run << '\n';
      failed = true;
      if (!json) {
        all.pop_back();
      }
    }
  }
  (json ? print_findings_as_json : print_findings)(all, request.source->api);

  std::size_t kernels = 0;
  std::size_t running = 0;
  for (const ProcessorFindings& processor : all) {
    kernels += processor.kernels.size();
    running += std::ranges::count(processor.kernels, "", &KernelFindings::why_not_run);
  }
  if (kernels != 0 && running == 0) {
    throw Error(ErrorCode::unsupported, file + ": none of its kernels can run on this machine");
  }
  return failed ? 1 : 0;
}

}  // namespace ceria::tool
