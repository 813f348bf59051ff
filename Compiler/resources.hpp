#pragma once

#include <string_view>

/// Files that are built into the program, so that it needs only LLVM's and Clang's libraries.
/// Each is followed by a zero byte.
namespace ceria::compiler::resources {

extern const std::string_view opencl_header;  ///< Clang's opencl-c-base.h
extern const std::string_view cuda_header;
// Bitcode: libclc, and the files of Compiler/builtins.
extern const std::string_view libclc;
extern const std::string_view common_builtins;
extern const std::string_view native_builtins;
extern const std::string_view ptx_builtins;
extern const std::string_view libdevice_builtins;

}  // namespace ceria::compiler::resources
