#include "Gpu/cuda/toolkit.hpp"

#include "Gpu/cuda/nvcc.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/host_code.hpp"

#include <algorithm>
#include <sstream>

namespace ceria::detail::cuda {
namespace {

/// What nvcc takes from the host's headers without being asked.
constexpr const char* nvrtc_prelude =
    "typedef unsigned uint;\ntypedef unsigned short ushort;\n#include <climits>\n#include "
    "<cmath>\n";

void add_default(std::vector<std::string>& options,
                 std::initializer_list<std::string_view> spellings, const std::string& flag) {
  const auto is_given = [&](std::string_view spelling) {
    return std::ranges::any_of(
        options, [&](const std::string& option) { return option.starts_with(spelling); });
  };
  if (std::ranges::none_of(spellings, is_given)) {
    options.push_back(flag);
  }
}

std::vector<std::string> options_for_nvrtc(const Nvrtc& nvrtc, const CompilerFlags& given,
                                           const std::vector<std::string>& shared) {
  std::vector<std::string> options;
  for (const Define& define : given.defines) {
    options.push_back("-D" + define.name + "=" + define.value);
  }
  for (const std::filesystem::path& folder : given.include_dirs) {
    options.push_back("--include-path=" + folder.string());
  }
  options.insert(options.end(), shared.begin(), shared.end());
  add_default(options, {"-std", "--std"}, "--std=c++20");
  // A header shared with host code has functions that are not marked __device__.
  add_default(options, {"-default-device", "--device-as-default-execution-space"},
              "-default-device");
  options.emplace_back(
      "--diag-suppress=47");  // files and libcu++ define INT_MAX and its like again
  if (!nvrtc.include_folder.empty()) {
    options.push_back("--include-path=" + nvrtc.include_folder);
    options.push_back("--include-path=" + nvrtc.include_folder + "/cccl");
  }
  return options;
}

std::size_t stumbles(const std::string& log) {
  if (log.find("open source file") != std::string::npos ||
      log.find("unrecognized option") != std::string::npos) {
    return SIZE_MAX;  // NVRTC has stopped there
  }
  std::size_t errors = 0;
  for (std::size_t at = 0; (at = log.find("error", at + 1)) != std::string::npos;) {
    ++errors;
  }
  return errors;
}

/// Rewrites NVIDIA's "file(12): error" as "file:12: error", which editors follow.
std::string tidy_log(const std::string& log) {
  std::istringstream lines(log);
  std::string tidy;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t close = line.find("): ");
    if (close != std::string::npos && close > 0 && line[0] != ' ') {
      const std::size_t open = line.find_last_not_of("0123456789", close - 1);
      if (open != std::string::npos && open + 1 < close && line[open] == '(') {
        line[open] = ':';
        line.erase(close, 1);
      }
    }
    if (!line.empty()) {
      tidy += "\n" + line;
    }
  }
  return tidy;
}

/// Machine code for the card itself, as "sm_90". A card newer than NVRTC gets PTX for the driver
/// to finish.
std::string target_for(const Nvrtc& nvrtc, int architecture) {
  const auto& known = nvrtc.architectures;
  const auto newer = std::upper_bound(known.begin(), known.end(), architecture);
  if (newer == known.begin()) {
    throw Error(ErrorCode::unsupported,
                "NVRTC " + std::to_string(nvrtc.major) + " cannot compile for sm_" +
                    std::to_string(architecture) + "; point CUDA_HOME at an older toolkit");
  }
  const int best = *std::prev(newer);
  return (best == architecture ? "sm_" : "compute_") + std::to_string(best);
}

}  // namespace

const Nvrtc& need_nvrtc() {
  const Nvrtc* nvrtc = find_nvrtc();
  if (nvrtc == nullptr) {
    throw Error(ErrorCode::unsupported,
                "CUDA files need NVRTC 12 or later, no newer than the driver, but there is no such "
                "libnvrtc under CUDA_HOME, CUDA_PATH, the loader's path or /usr/local/cuda");
  }
  return *nvrtc;
}

Compilation::Compilation(const BuildRequest& request, int architecture) : nvrtc_(need_nvrtc()) {
  const Source& source = *request.source;
  const CompilerFlags given = parse_flags(request.options);
  std::vector<std::string> shared = given.others;
  add_default(shared, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"},
              "--gpu-architecture=" + target_for(nvrtc_, architecture));
  const std::vector<std::string> names(request.instance.empty() ? 0 : 1, request.instance);
  options_ = options_for_nvrtc(nvrtc_, given, shared);
  text_ = nvrtc_prelude + request.defines + source.text;
  output = run_nvrtc(nvrtc_, text_, options_, names);
  if (output.compiled) {
    return;
  }
  const std::string host_code = find_host_code(source);
  std::string log = output.log;
  if (nvcc_ = find_nvcc(); !nvcc_.empty()) {
    // The user's macros and folders stay off the command line: the text has all that they give.
    options_ = shared;
    text_ = define_lines(given.defines) + request.defines + source.text;
    output = run_nvcc(nvcc_, text_, options_, names, false);
    if (output.compiled) {
      return;
    }
    // The one that stumbles less is the one that the file was written for.
    log = !host_code.empty() || stumbles(output.log) < stumbles(log) ? output.log : log;
  } else if (!host_code.empty()) {
    throw Error(
        ErrorCode::compile_failed,
        text(host_code,
             ", which only nvcc compiles, and there is no nvcc. Install the CUDA toolkit "
             "and set CUDA_HOME, or move the kernels to a file of their own, or register what "
             "`nvcc -ptx` makes of it elsewhere. NVRTC says:",
             tidy_log(log)));
  }
  throw Error(
      ErrorCode::compile_failed,
      text(
          source.name, " does not compile", names.empty() ? "" : " with ", request.instance, ":",
          tidy_log(log),
          nvcc_.empty() ? "\nIf the file holds host code, it needs nvcc, and there is none." : ""));
}

Output Compilation::look_up(std::string_view before, const std::string& after,
                            const std::vector<std::string>& names) const {
  const std::string whole = text(before, text_, "\n#line 1 \"<probe>\"\n", after);
  std::vector<std::string> options = options_;
  if (nvcc_.empty() && nvrtc_.major >= 13) {
    options.emplace_back("--fdevice-syntax-only");
  }
  Output found = nvcc_.empty() ? run_nvrtc(nvrtc_, whole, options, names)
                               : run_nvcc(nvcc_, whole, options, names, true);
  found.log = tidy_log(found.log);
  return found;
}

}  // namespace ceria::detail::cuda
