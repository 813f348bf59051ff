#include "Compiler/library/compilers.hpp"

#include "Compiler/library/loaded_kernel.hpp"
#include "Compiler/library/precompiled.hpp"
#include "Compiler/library/process.hpp"
#include "Compiler/library/requests.hpp"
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

/// Runs `ceria-compiler`, for a target that a derived class knows.
class OwnCompiler : public detail::ProgramCompiler {
 public:
  // Its version would not tell a rebuilt program from the old one, and to ask would start it.
  std::string compiler_identity() final {
    return as_unsupported([&, path = program()] {
      return text("ceria-compiler ", format_version, " ", file_size(path), " ",
                  last_write_time(path).time_since_epoch().count(), " ", target_name());
    });
  }

  detail::Program compile(const detail::BuildRequest& request, detail::Binary& binary) final {
    binary.notes = request.source->name;
    binary.code = as_unsupported([&] { return make_code(request); });
    return load(binary);
  }

  detail::Program load(const detail::Binary& binary) final {
    return as_unsupported([&]() -> detail::Program {
      const Result result = decode_result(binary.code);
      detail::Program program = result.status == Result::Status::compiled
                                    ? load_code(result)
                                    : detail::Program{{}, refusal_of(result, binary.notes)};
      program.headers = headers_of(result, binary.notes);
      program.variables = result.variables;
      return program;
    });
  }

 protected:
  std::filesystem::path program() {
    const auto known = program_.lock();
    return known->empty() ? *known = find_program() : *known;
  }

 private:
  [[nodiscard]] virtual std::string target_name() const = 0;
  /// Returns an encoded result.
  virtual std::string make_code(const detail::BuildRequest& request) = 0;
  virtual detail::Program load_code(const Result& result) = 0;

  detail::Guarded<std::filesystem::path> program_;
};

class WorkerCompiler final : public OwnCompiler {
 public:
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

 private:
  [[nodiscard]] std::string target_name() const override {
    return text("x86-64-v", host_cpu_level());
  }
  std::string make_code(const detail::BuildRequest& request) override {
    return run_program(program(), request_for(request, host_cpu_level()), request.source->name);
  }
  detail::Program load_code(const Result& result) override { return load_native(result); }
};

class PtxCompiler final : public OwnCompiler {
 public:
  explicit PtxCompiler(detail::PtxTarget& target) : target_(target) {}

 private:
  [[nodiscard]] std::string target_name() const override {
    return text("sm_", target_.compute_capability(), " ", target_.assembler(), " ",
                target_.libdevice());
  }

  // The cache gets machine code, so that a later run starts no compiler of the driver's either.
  std::string make_code(const detail::BuildRequest& build) override {
    Request request = request_for(build, 0);
    request.compute_capability = target_.compute_capability();
    request.libdevice = target_.libdevice();
    Result result = decode_result(run_program(program(), request, build.source->name));
    if (result.status == Result::Status::compiled) {
      result.image.bytes = target_.assemble(std::exchange(result.ptx, {}));
    }
    return encode(result);
  }

  detail::Program load_code(const Result& result) override {
    return load_assembled(result, target_);
  }

  detail::PtxTarget& target_;
};

}  // namespace

std::unique_ptr<detail::ProgramCompiler> make_compiler(detail::PtxTarget* target) {
  if (target != nullptr) {
    return std::make_unique<PtxCompiler>(*target);
  }
  return std::make_unique<WorkerCompiler>();
}

}  // namespace ceria::compiler
