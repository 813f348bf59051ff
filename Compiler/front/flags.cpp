#include "Compiler/front/flags.hpp"

#include "Compiler/front/files.hpp"
#include "Compiler/ir.hpp"

#include <llvm/Support/Path.h>

namespace ceria::compiler {
namespace {

using Flags = std::vector<std::string>;

bool is_one_of(llvm::StringRef word, std::initializer_list<llvm::StringRef> words) {
  return llvm::is_contained(words, word);
}

/// What the options of a request come to.
struct Options {
  Flags flags;
  std::string standard;
};

void add_define(Flags& flags, llvm::StringRef define) {
  if (define.empty() || define.find_first_of("\r\n") != llvm::StringRef::npos) {
    throw std::invalid_argument("a define must be one line that starts with a name: \"" +
                                define.str() + "\"");
  }
  const llvm::StringRef name = define.take_until([](char c) { return c == '=' || c == '('; });
  flags.insert(flags.end(), {"-U", name.str(), "-D", define.str()});
}

bool add_opencl_option(Options& options, llvm::StringRef option) {
  if (is_one_of(option, {"-cl-std=CL1.0", "-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-std=CL2.0",
                         "-cl-std=CL3.0"})) {
    options.standard = option;
    return true;
  }
  if (is_one_of(option, {"-cl-single-precision-constant", "-cl-mad-enable", "-cl-no-signed-zeros",
                         "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
                         "-cl-fast-relaxed-math"})) {
    options.flags.push_back(option.str());
    return true;
  }
  // The native back end reads the first from the request. The others allow what is not done, or ask
  // for what is always done or changes no result.
  return is_one_of(option, {"-cl-denorms-are-zero", "-cl-strict-aliasing", "-cl-kernel-arg-info",
                            "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-opt-disable",
                            "-cl-uniform-work-group-size", "-cl-no-subgroup-ifp", "-g"});
}

bool add_cuda_option(Options& options, llvm::StringRef option, bool for_gpu) {
  const llvm::StringRef word = option.ltrim('-');
  if (is_one_of(word, {"std=c++11", "std=c++14", "std=c++17", "std=c++20"})) {
    options.standard = ("-" + word).str();
    return true;
  }
  if (word == "fmad=false") {
    options.flags.emplace_back("-ffp-contract=off");
    return true;
  }
  // These allow less exact maths, or concern only a GPU. There they are left to NVRTC.
  return !for_gpu && is_one_of(word.split('=').first,
                               {"use_fast_math", "fmad", "ftz", "prec-div", "prec-sqrt", "lineinfo",
                                "restrict", "maxrregcount", "extra-device-vectorization"});
}

Options read_options(const Request& request) {
  const bool opencl = request.language == Language::opencl;
  Options options{{}, opencl ? "-cl-std=CL1.2" : "-std=c++17"};
  for (auto next = request.options.begin(); next != request.options.end();) {
    llvm::StringRef option = *next++;
    const auto value = [&] {
      if (option.trim().empty() && next == request.options.end()) {
        throw std::invalid_argument("the option " + next[-1] + " needs a value");
      }
      return option.trim().empty() ? *next++ : option.ltrim().str();
    };
    if (option.consume_front("-D") || option.consume_front("--define-macro=")) {
      add_define(options.flags, value());
    } else if (option.consume_front("-U")) {
      options.flags.insert(options.flags.end(), {"-U", value()});
    } else if (option.consume_front("-I") || option.consume_front("--include-path=")) {
      options.flags.insert(options.flags.end(), {"-I", value()});
    } else if (is_one_of(option, {"-w", "-Werror"})) {
      options.flags.push_back(option.str());
    } else if (opencl ? !add_opencl_option(options, option)
                      : !add_cuda_option(options, option, request.compute_capability != 0)) {
      throw NotTaken(request.file + ": the option " + option.str() + " is not one of Ceria's");
    }
  }
  return options;
}

Flags opencl_flags(const std::string& standard) {
  // No driver's version is lower than that of the language it compiles.
  const char* version = standard == "-cl-std=CL3.0"   ? "-D__OPENCL_VERSION__=300"
                        : standard == "-cl-std=CL2.0" ? "-D__OPENCL_VERSION__=200"
                                                      : "-D__OPENCL_VERSION__=120";
  std::string extensions = "-cl-ext=-all";
  for (const char* name :
       {"cl_khr_fp64", "cl_khr_byte_addressable_store", "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics", "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics", "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics", "__opencl_c_fp64", "__opencl_c_generic_address_space"}) {
    extensions.append(",+").append(name);
  }
  // The same text runs on a CPU, so it must not see the marks of NVPTX.
  return {"-xcl",        extensions,  "-finclude-default-header", "-fdeclare-opencl-builtins",
          "-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__",          version};
}

// The last two do as a GPU does, where C++ lets the optimiser do anything.
Flags cuda_flags() {
  return {"-xcuda",
          "-fcuda-is-device",
          "-fcuda-allow-variadic-functions",
          "-fdeclspec",
          "-target-cpu",
          "sm_70",
          "-D__CUDACC__",
          "-include",
          cuda_header_path,
          "-fno-strict-return",
          "-fno-strict-float-cast-overflow"};
}

}  // namespace

std::vector<std::string> clang_flags(const Request& request) {
  const Options options = read_options(request);
  const bool opencl = request.language == Language::opencl;
  Flags flags = opencl ? opencl_flags(options.standard) : cuda_flags();
  // At -O0 Clang would leave out the bodies of `inline` functions. Kernels often read memory
  // through a pointer of another type. Products and sums are fused only within an expression, so
  // that a work-item gets the same result in a vector as alone.
  flags.insert(
      flags.end(),
      {options.standard, "-triple", front_end_triple, "-O2", "-disable-llvm-passes",
       "-relaxed-aliasing", "-ffp-contract=on", "-fno-builtin", "-nostdsysteminc", "-nobuiltininc",
       "-internal-isystem", own_headers_path, "-debug-info-kind=line-tables-only",
       "-fdebug-compilation-dir=/", "-ferror-limit", "20", "-D__CERIA__"});
  if (request.compute_capability != 0) {
    flags.emplace_back("-D__CERIA_PTX__");
  }
  for (const std::string& folder : request.include_dirs) {
    flags.insert(flags.end(), {"-I", folder});
  }
  for (const std::string& define : request.defines) {
    add_define(flags, define);
  }
  flags.insert(flags.end(), options.flags.begin(), options.flags.end());

  const llvm::StringRef beside = llvm::sys::path::parent_path(request.file);
  flags.insert(flags.end(), {"-I", beside.empty() ? "." : beside.str()});
  const std::string file = request.file.front() == '-' ? "./" + request.file : request.file;
  if (opencl) {
    flags.push_back(file);
  } else {
    flags.insert(flags.end(), {"-include", file, instances_path});
  }
  return flags;
}

}  // namespace ceria::compiler
