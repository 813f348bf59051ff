#include "Compiler/workers/worker_compiler.hpp"

#include "Compiler/workers/loaded_kernel.hpp"
#include "Compiler/workers/process.hpp"
#include "TaskManager/base/locks.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"

namespace ceria::compiler {
namespace {

using detail::text;

/// The source has its includes inlined, and this folder has nothing else. So the compiler reads no
/// file that the cache does not know.
constexpr const char* source_path = "/<ceria source>/defines";

Request request_for(const detail::BuildRequest& build) {
  Request request{.file = source_path,
                  .language = build.source->api == Api::cuda ? Language::cuda : Language::opencl,
                  .embedded = {{source_path, build.defines + build.source->text}},
                  .defines = {"__CERIA_WORKERS__"},
                  .cpu_level = host_cpu_level()};
  const detail::CompilerFlags flags = detail::parse_flags(build.options);
  for (const Define& define : flags.defines) {
    request.defines.push_back(define.name + "=" + define.value);
  }
  request.options = flags.others;
  if (!build.instance.empty()) {
    request.instances.push_back(build.instance);
  }
  return request;
}

Error refusal_of(const Result& result, const std::string& file) {
  std::string reason = result.reason;
  if (reason.starts_with(text(source_path, ": "))) {
    reason.replace(0, std::string_view(source_path).size(), file);
  }
  if (result.status == Result::Status::not_taken) {
    return {ErrorCode::unsupported, reason};
  }
  const std::string& log = result.log.empty() ? reason : result.log;
  return {ErrorCode::compile_failed,
          text(file, " does not compile:\n", log.substr(0, log.find_last_not_of('\n') + 1))};
}

detail::HeaderNames headers_of(const Result& result, const std::string& file) {
  detail::HeaderNames names;
  for (const auto& [site, answer] : result.headers) {
    names.by_site[site] = {answer.header, answer.condition};
  }
  if (result.files.empty()) {  // it did not get as far as reading the text
    names.why_none = refusal_of(result, file).what();
  }
  return names;
}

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

  detail::Program compile(const detail::BuildRequest& request, detail::Binary& binary) override {
    binary.notes = request.source->name;
    binary.code =
        as_unsupported([&] { return run_program(program(), request_for(request), binary.notes); });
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
