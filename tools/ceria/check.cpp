#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "Runtime/assemble.hpp"
#include "TaskManager/base/settings.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/driver_macros.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/name_headers.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"
#include "tools/ceria/commands.hpp"
#include "tools/ceria/findings.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <iostream>

namespace ceria::tool {
namespace {

using detail::text;

/// Finds what each processor makes of one file.
class Checker {
 public:
  Checker(detail::ProgramCache* programs, detail::BuildRequest request)
      : request_(std::move(request)) {
    try {
      read_ = build_for_workers(programs, request_);
    } catch (const Error& error) {
      refusal = error;
      return;
    }
    check_symbols(read_->variables, request_);
  }

  [[nodiscard]] ProcessorFindings on_workers() const {
    return {workers_id, "CPU workers", refusal ? refusal->what() : "",
            refusal ? std::vector<KernelFindings>() : own_kernels(*read_)};
  }

  /// As in a manager, a kernel goes to the driver's compiler unless Ceria's takes it.
  [[nodiscard]] ProcessorFindings on_device(detail::Device& device) const {
    ProcessorFindings found{device.info().id, device.info().id + "  " + device.info().name};
    const auto build = [&](detail::ProgramCompiler& compiler) {
      return detail::ProgramCache(compiler, detail::resolve_settings({}).cache_dir).get(request_);
    };
    try {
      device.open(1);
      if (device.ptx_target() != nullptr && !refusal && !is_for_nvidia(request_)) {
        const auto own = build(*detail::own_compiler(device.ptx_target()));
        found.why_not_run = own->refusal ? own->refusal->what() : "";
        found.kernels = own_kernels(*own);
        for (KernelFindings& kernel : found.kernels) {
          const std::string why = why_unread(kernel.signature.name) +
                                  why_code_differs(request_, detail::Compilers::cerias_own);
          kernel.why_not_cut = why.empty() ? kernel.why_not_cut : why;
        }
      }
      if (device.info().api == request_.source->api) {
        add_drivers_kernels(found, [&] { return build(device); });
      }
    } catch (const Error& error) {
      found.why_not_run = error.what();
    }
    return found;
  }

  [[nodiscard]] ProcessorFindings on_nvrtc() const {
    const bool is_compiled = request_.source->is_compiled;
    const int architecture = is_compiled ? 0 : detail::oldest_cuda_architecture();
    ProcessorFindings found{
        "nvrtc", is_compiled ? "no CUDA device; as the file describes itself, unassembled"
                             : text("no CUDA device; compiled for sm_", architecture,
                                    ", unless a flag says otherwise")};
    const detail::Program program = describe_cuda(detail::compile_cuda(request_, architecture));
    check_symbols(program.variables, request_);
    for (const auto& kernel : program.kernels) {
      found.kernels.push_back(for_driver(*kernel));
    }
    return found;
  }

  std::optional<Error> refusal;  ///< why the workers can run nothing of the file

 private:
  static std::vector<KernelFindings> own_kernels(const detail::Program& program) {
    std::vector<KernelFindings> found;
    for (const auto& built : program.kernels) {
      const auto& kernel = static_cast<const detail::CompiledKernel&>(*built);
      found
          .emplace_back(kernel.signature, false, kernel.why_not.empty() ? &kernel : nullptr,
                        kernel.why_not)
          .why_not_run = kernel.why_not;
    }
    return found;
  }

  template <class Build>
  void add_drivers_kernels(ProcessorFindings& found, Build build) const {
    const auto is_refused = [](const KernelFindings& own) { return !own.why_not_run.empty(); };
    if (std::erase_if(found.kernels, is_refused) == 0 && !found.kernels.empty()) {
      return;
    }
    found.why_not_run.clear();
    const auto program = build();
    check_symbols(program->variables, request_);
    for (const auto& kernel : program->kernels) {
      const auto name_of = [](const KernelFindings& own) { return own.signature.name; };
      if (std::ranges::count(found.kernels, kernel->signature.name, name_of) == 0) {
        found.kernels.push_back(for_driver(*kernel));
      }
    }
  }

  /// The kernel as the workers have it; null if the file has none of that name for them.
  [[nodiscard]] const detail::CompiledKernel* read_kernel(const std::string& name) const {
    for (std::size_t index = 0; !refusal && index < read_->kernels.size(); ++index) {
      if (read_->kernels[index]->signature.name == name) {
        return static_cast<const detail::CompiledKernel*>(read_->kernels[index].get());
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::string why_unread(const std::string& name) const {
    const detail::CompiledKernel* same = read_kernel(name);
    return same != nullptr && same->why_not.empty()
               ? ""
               : "Ceria's compiler has not read it" + (same ? ": " + same->why_not : "");
  }

  [[nodiscard]] KernelFindings for_driver(const detail::DeviceKernel& kernel) const {
    const detail::Signature& signature = kernel.signature;
    const detail::CompiledKernel* same = read_kernel(signature.name);
    std::string why = why_unread(signature.name);
    why = why.empty() ? why_facts_differ(request_, signature, same->signature) : why;
    KernelFindings found(signature, true, why.empty() ? same : nullptr, why);
    found.needs = kernel.why_not;
    for (const detail::Parameter& parameter : signature.parameters) {
      if (parameter.kind == detail::Parameter::Kind::unsupported) {
        found.why_not_run = text(parameter.name, ": ", parameter.type_name, " is not supported");
      }
    }
    return found;
  }

  const detail::BuildRequest request_;
  std::shared_ptr<const detail::Program> read_;
};

}  // namespace

int check_file(const std::string& file, const std::vector<std::string>& flags,
               const std::vector<std::string>& symbols, const std::string& instance, bool json) {
  const auto compiler = detail::own_compiler();
  const auto programs = compiler ? std::make_unique<detail::ProgramCache>(
                                       *compiler, detail::resolve_settings({}).cache_dir)
                                 : nullptr;
  // Macros go where `KernelOptions::defines` puts them, so that the program finds this in the
  // cache.
  const detail::CompilerFlags given = detail::parse_flags(flags);
  const detail::BuildRequest request = detail::with_named_headers(
      {std::make_shared<detail::Source>(detail::load_source(file, {.options = flags})),
       detail::define_lines(given.defines), given.others, instance, symbols},
      programs.get());

  const bool cuda = request.source->api == Api::cuda;
  const Checker checker(programs.get(), request);
  detail::Devices targets = cuda ? detail::Devices() : detail::opencl_devices();
  if (cuda || !checker.refusal) {
    std::ranges::move(detail::cuda_devices(), std::back_inserter(targets));
  }
  const bool by_nvrtc =
      targets.empty() && cuda && (request.source->is_compiled || detail::has_cuda_compiler());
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
