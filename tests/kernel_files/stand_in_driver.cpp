// An OpenCL driver that hands out PoCL's platform.

#include <dlfcn.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  void* pocl = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* find = pocl != nullptr ? dlsym(pocl, "clGetExtensionFunctionAddress") : nullptr;
  return find != nullptr ? reinterpret_cast<void* (*)(const char*)>(find)(name) : nullptr;
}
