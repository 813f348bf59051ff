#include "Compiler/library/requests.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"

namespace ceria::compiler {

using detail::text;

/// The source has its includes inlined, and this folder has nothing else. So the compiler reads no
/// file that the cache does not know.
constexpr const char* source_path = "/<ceria source>/defines";

Request request_for(const detail::BuildRequest& build, int cpu_level) {
  Request request{.file = source_path,
                  .language = build.source->api == Api::cuda ? Language::cuda : Language::opencl,
                  .embedded = {{source_path, build.defines + build.source->text}},
                  .symbols = build.symbols,
                  .cpu_level = cpu_level,
                  .checks = build.checks,
                  .group_size = build.group_size,
                  .late = build.late};
  if (cpu_level != 0) {
    request.defines.emplace_back("__CERIA_WORKERS__");
  }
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
  if (reason.starts_with(instances_path)) {
    reason.replace(0, reason.find(' '), file + ": in the name of the instance:");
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

}  // namespace ceria::compiler
