#include "Compiler/resources.hpp"

#define CERIA_RESOURCE(name, path)                                                             \
  asm(".pushsection .rodata\n.balign 16\nceria_" #name ":\n.incbin \"" path "\"\nceria_" #name \
      "_end:\n.byte 0\n.popsection");                                                          \
  extern "C" const char ceria_##name[], ceria_##name##_end[];                                  \
  const std::string_view name(ceria_##name, ceria_##name##_end)

namespace ceria::compiler::resources {

CERIA_RESOURCE(opencl_header, CERIA_OPENCL_HEADER);
CERIA_RESOURCE(cuda_header, CERIA_CUDA_HEADER);
CERIA_RESOURCE(libclc, CERIA_LIBCLC);
CERIA_RESOURCE(common_builtins, CERIA_BITCODE_DIR "/common.bc");
CERIA_RESOURCE(native_builtins, CERIA_BITCODE_DIR "/native.bc");
CERIA_RESOURCE(ptx_builtins, CERIA_BITCODE_DIR "/ptx.bc");
CERIA_RESOURCE(libdevice_builtins, CERIA_BITCODE_DIR "/libdevice.bc");

}  // namespace ceria::compiler::resources
