#include "tests/compiler/gpu.hpp"

#include <dlfcn.h>

namespace ceria::compiler::test::gpu {
namespace {

void* driver() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver(), name))(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  if (const int status = try_call(name, arguments...); status != 0) {
    throw std::runtime_error(std::string(name) + " failed with " + std::to_string(status));
  }
}

int open_card() {
  int card = 0;
  if (driver() == nullptr || try_call("cuInit", 0U) != 0 ||
      try_call("cuDeviceGet", &card, 0) != 0) {
    return 0;
  }
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, card);
  call("cuCtxSetCurrent", context);
  int major = 0;
  int minor = 0;
  call("cuDeviceComputeCapability", &major, &minor, card);
  return major * 10 + minor;
}

}  // namespace

int compute_capability() {
  static const int capability = open_card();
  return capability;
}

std::shared_ptr<void> load(const std::string& ptx) {
  void* module = nullptr;
  call("cuModuleLoadData", &module, ptx.c_str());
  return {module, [](void* loaded) { try_call("cuModuleUnload", loaded); }};
}

void run(void* module, const Kernel& kernel, const Grid& grid,
         const std::vector<Argument>& arguments, std::vector<const void*> pointers,
         std::size_t local_bytes) {
  if (!kernel.ptx.not_taken.empty()) {
    throw std::runtime_error(kernel.ptx.not_taken);
  }
  void* function = nullptr;
  call("cuModuleGetFunction", &function, module, kernel.ptx.symbol.c_str());
  std::vector<std::uint64_t> addresses(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].kind == Parameter::Kind::buffer) {
      call("cuMemAlloc_v2", &addresses[i], arguments[i].size);
      call("cuMemcpyHtoD_v2", addresses[i], arguments[i].data, arguments[i].size);
      pointers[i] = &addresses[i];
    }
  }

  const std::size_t own = kernel.parameters.size();
  const std::uint64_t middle = grid.group_count[0] / 2;
  for (const auto& [first, end] : {std::pair{0UL, middle}, {middle, grid.group_count[0]}}) {
    const PtxLaunch launch(grid, {first * grid.group_size[0], 0, 0}, grid.size);
    pointers.resize(own);
    for (const unsigned word : kernel.ptx.launch_words) {
      pointers.push_back(reinterpret_cast<const std::uint64_t*>(&launch) + word);
    }
    const auto count = [](std::uint64_t number) { return static_cast<unsigned>(number); };
    if (first != end) {
      call("cuLaunchKernel", function, count(end - first), count(grid.group_count[1]),
           count(grid.group_count[2]), count(grid.group_size[0]), count(grid.group_size[1]),
           count(grid.group_size[2]), count(local_bytes), nullptr, pointers.data(), nullptr);
    }
  }
  call("cuCtxSynchronize");

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (addresses[i] != 0) {
      call("cuMemcpyDtoH_v2", arguments[i].data, addresses[i], arguments[i].size);
      call("cuMemFree_v2", addresses[i]);
    }
  }
}

}  // namespace ceria::compiler::test::gpu
