// Kernels, from files and from function pointers.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <sstream>
#include <string>

#include "TaskManager/bindings/handles.hpp"

namespace ceria::bindings {
namespace {

KernelOptions to_options(const char* defines) {
  KernelOptions options;
  std::istringstream words(defines != nullptr ? defines : "");
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    if (sign == std::string::npos) {
      options.defines.emplace_back(word);
    } else {
      options.defines.emplace_back(word.substr(0, sign), word.substr(sign + 1));
    }
  }
  return options;
}

struct FunctionPointer {
  ceria_function function;
  void* user;

  static void invoke(void* self, const detail::Call& call) {
    static_assert(sizeof(ceria_argument) == sizeof(detail::Slot) &&
                  offsetof(ceria_argument, count) == offsetof(detail::Slot, count));
    const auto& pointer = *static_cast<const FunctionPointer*>(self);
    ceria_block block{};
    std::copy(call.block.begin.begin(), call.block.begin.end(), block.begin);
    std::copy(call.block.end.begin(), call.block.end.end(), block.end);
    call_back([&] {
      return pointer.function(&block, reinterpret_cast<const ceria_argument*>(call.slots),
                              pointer.user);
    });
  }
};

detail::HostImplementation to_implementation(ceria_function function,
                                             const ceria_parameter* parameters, int count,
                                             void* user) {
  detail::HostImplementation implementation{.takes_block = true,
                                            .parameters = {},
                                            .function = std::make_shared<FunctionPointer>(
                                                FunctionPointer{need(function, "function"), user}),
                                            .invoke = FunctionPointer::invoke};
  checked_size(count, "count");
  for (int i = 0; i < count; ++i) {
    const auto [mode, type] = need(parameters, "parameters")[i];
    if (mode < CERIA_VALUE || mode > CERIA_REDUCE_MAXIMUM) {
      refuse("parameter " + std::to_string(i) + " has the unknown mode " + std::to_string(mode));
    }
    implementation.parameters.push_back({type_of(type), mode != CERIA_VALUE, mode == CERIA_IN});
  }
  return implementation;
}

}  // namespace
}  // namespace ceria::bindings

using namespace ceria::bindings;

ceria_status ceria_register_task(ceria_manager* manager, const char* file, const char* entry,
                                 const char* defines, ceria_kernel** kernel) {
  return create(__func__, kernel, [&] {
    return manager_of(manager).register_task(need(file, "file"), need(entry, "entry"),
                                             to_options(defines));
  });
}

ceria_status ceria_register_function(ceria_manager* manager, const char* name,
                                     ceria_function function, const ceria_parameter* parameters,
                                     int count, void* user, ceria_kernel** kernel) {
  return create(__func__, kernel, [&] {
    return manager_of(manager).register_task(need(name, "name"),
                                             to_implementation(function, parameters, count, user));
  });
}

ceria_status ceria_kernel_add_file(ceria_kernel* kernel, const char* file, const char* entry,
                                   const char* defines) {
  return guarded(__func__, [&] {
    need(kernel, "kernel")
        ->kernel.add(need(file, "file"), need(entry, "entry"), to_options(defines));
  });
}

ceria_status ceria_kernel_add_function(ceria_kernel* kernel, ceria_function function,
                                       const ceria_parameter* parameters, int count, void* user) {
  return guarded(__func__, [&] {
    need(kernel, "kernel")->kernel.add(to_implementation(function, parameters, count, user));
  });
}

ceria_status ceria_find_task(ceria_manager* manager, const char* name, ceria_kernel** kernel) {
  return create(__func__, kernel,
                [&] { return manager_of(manager).find_task(need(name, "name")); });
}

void ceria_kernel_destroy(ceria_kernel* kernel) { delete kernel; }
