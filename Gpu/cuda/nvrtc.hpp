#pragma once

#include "Gpu/cuda/driver.hpp"

#include <filesystem>
#include <string>
#include <vector>

struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace ceria::detail::cuda {

// X(our name, the name in nvrtc.h, the suffix of its symbol, parameters)
#define CERIA_NVRTC_FUNCTIONS(X)                                                              \
  X(version, nvrtcVersion, "", (int*, int*))                                                  \
  X(architecture_count, nvrtcGetNumSupportedArchs, "", (int*))                                \
  X(architecture_list, nvrtcGetSupportedArchs, "", (int*))                                    \
  X(create, nvrtcCreateProgram, "",                                                           \
    (_nvrtcProgram**, const char*, const char*, int, const char* const*, const char* const*)) \
  X(destroy, nvrtcDestroyProgram, "", (_nvrtcProgram**))                                      \
  X(add_name, nvrtcAddNameExpression, "", (_nvrtcProgram*, const char*))                      \
  X(compile, nvrtcCompileProgram, "", (_nvrtcProgram*, int, const char* const*))              \
  X(lowered_name, nvrtcGetLoweredName, "", (_nvrtcProgram*, const char*, const char**))       \
  X(log_size, nvrtcGetProgramLogSize, "", (_nvrtcProgram*, std::size_t*))                     \
  X(log, nvrtcGetProgramLog, "", (_nvrtcProgram*, char*))                                     \
  X(ptx_size, nvrtcGetPTXSize, "", (_nvrtcProgram*, std::size_t*))                            \
  X(ptx, nvrtcGetPTX, "", (_nvrtcProgram*, char*))                                            \
  X(cubin_size, nvrtcGetCUBINSize, "", (_nvrtcProgram*, std::size_t*))                        \
  X(cubin, nvrtcGetCUBIN, "", (_nvrtcProgram*, char*))

/// NVRTC's entry points, and what came with it.
struct Nvrtc {
  CERIA_CUDA_ENTRY_POINTS(CERIA_NVRTC_FUNCTIONS)

  int major = 0;
  int minor = 0;
  std::vector<int> architectures;  ///< ascending, never empty
  std::string include_folder;      ///< the toolkit's headers; empty if there are none
};

/// Where toolkits may be, in order. An empty path stands for the system's own search.
std::vector<std::filesystem::path> toolkit_roots();

/// The newest NVRTC whose code the driver can load, or null. It is looked for under `CUDA_HOME`
/// and `CUDA_PATH`, on the loader's path, and under /usr/local/cuda. It stays loaded.
const Nvrtc* find_nvrtc();

/// The bitcode of a toolkit's maths functions, from the same places; empty if there is none.
std::string find_libdevice();

/// The files that a compiler has read by itself, and a digest of them and of its surroundings.
struct Stamp {
  std::vector<std::string> files;
  std::string digest;  ///< empty for NVRTC, whose version stands for its headers
};

/// What one run of a compiler gave.
struct Output {
  bool compiled = false;
  std::string log;
  std::string ptx;
  std::string code;                  ///< empty for a virtual architecture
  std::vector<std::string> symbols;  ///< one for each name expression
  Stamp stamp;
};

/// Compiles `text`, which may include the standard headers of `standard_headers()`.
Output run_nvrtc(const Nvrtc& nvrtc, const std::string& text,
                 const std::vector<std::string>& options, const std::vector<std::string>& names);

}  // namespace ceria::detail::cuda
