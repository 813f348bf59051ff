#include "Compiler/workers/worker_compiler.hpp"

#include "Compiler/workers/loaded_kernel.hpp"
#include "Compiler/workers/precompiled.hpp"
#include "Compiler/workers/process.hpp"
#include "Compiler/workers/requests.hpp"
#include "TaskManager/base/locks.hpp"
#include "TaskManager/base/text.hpp"

namespace ceria::compiler {
namespace {

using detail::text;

/// Calls `step`. If that fails in the client's terms, the fault is not the file's.
template <class Step>
auto as_unsupported(Step step) try {
  return step();
} catch (const Error&) {
  throw;
} catch (const std::runtime_error& cause) {
  throw Error(ErrorCode::unsupported, cause.what());
} catch (const std::invalid_argument& cause) {
  throw Error(ErrorCode::unsupported, cause.what());
}

class WorkerCompiler final : public detail::ProgramCompiler {
 public:
  // Its version would not tell a rebuilt program from the old one, and to ask would start it.
  std::string compiler_identity() override {
    return as_unsupported([path = program()] {
      return text("ceria-compiler ", format_version, " ", file_size(path), " ",
                  last_write_time(path).time_since_epoch().count(), " x86-64-v", host_cpu_level());
    });
  }

  std::optional<detail::Binary> precompiled(const detail::BuildRequest& request) override {
    if (std::optional<std::string> result = find_precompiled(request, host_cpu_level())) {
      return detail::Binary{std::move(*result), {}, request.source->name};
    }
    if (const std::string why = why_not_precompiled(request); !why.empty()) {
      try {
        program();
      } catch (const Error& error) {
        throw Error(error.code(), text(why, "; and ", error.what()));
      }
    }
    return std::nullopt;
  }

  detail::Program compile(const detail::BuildRequest& request, detail::Binary& binary) override {
    binary.notes = request.source->name;
    binary.code = as_unsupported([&] {
      return run_program(program(), request_for(request, host_cpu_level()), binary.notes);
    });
    return load(binary);
  }

  detail::Program load(const detail::Binary& binary) override {
    return as_unsupported([&]() -> detail::Program {
      const Result result = decode_result(binary.code);
      detail::Program program = result.status == Result::Status::compiled
                                    ? load_kernels(result)
                                    : detail::Program{{}, refusal_of(result, binary.notes)};
      program.headers = headers_of(result, binary.notes);
      return program;
    });
  }

 private:
  std::filesystem::path program() {
    const auto known = program_.lock();
    return known->empty() ? *known = find_program() : *known;
  }

  detail::Guarded<std::filesystem::path> program_;
};

}  // namespace

std::unique_ptr<detail::ProgramCompiler> make_worker_compiler() {
  return std::make_unique<WorkerCompiler>();
}

}  // namespace ceria::compiler
