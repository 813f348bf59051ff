#pragma once

#include "Compiler/client/messages.hpp"

#include <llvm/Support/VirtualFileSystem.h>

namespace ceria::compiler {

// The compiler's own files, which exist only in its memory.
inline constexpr const char* own_headers_path = "/ceria-compiler";
inline constexpr const char* cuda_header_path = "/ceria-compiler/ceria_cuda.h";
/// The file `instances_path` has a variable of this name for each instance, which points to it.
inline constexpr const char* instance_prefix = "ceria_instance_";

/// The files that Clang sees: the compiler's own, the request's, and then the disk. Notes in
/// `result` each of the last two kinds that is read or looked for.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_file_system(const Request& request,
                                                                 Result& result);

}  // namespace ceria::compiler
