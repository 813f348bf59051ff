// Kernels, from files and from function pointers.

#include <algorithm>
#include <locale>
#include <string_view>
#include <vector>

#include "TaskManager/bindings/handles.hpp"

namespace ceria::bindings {
namespace {

/// Cuts at white space outside quotes and parentheses.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = '\0';
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    const auto follows = [&](char end) { return text.find(end, at + 1) != std::string_view::npos; };
    if (quote == '\0' && depth == 0 && std::isspace(next, std::locale::classic())) {
      words.emplace_back();
      continue;
    }
    words.back() += next;
    if (next == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote != '\0') {
      quote = next == quote ? '\0' : quote;
    } else if (next == '"' || next == '\'') {
      const bool in_number = at != 0 && std::isdigit(text[at - 1], std::locale::classic());
      quote = follows(next) && (next == '"' || !in_number) ? next : '\0';
    } else if (next == '(' ? follows(')') : next == ')' && depth > 0) {
      depth += next == '(' ? 1 : -1;
    }
  }
  std::erase(words, "");
  return words;
}

/// Each word is a macro, a compiler flag, the value of a `-D` or `-I` before it, or "--unchecked".
KernelOptions to_options(const char* defines) {
  KernelOptions options;
  bool is_value = false;
  for (const std::string& word : words_of(defines != nullptr ? defines : "")) {
    const std::size_t sign = word.find('=');
    if (word == "--unchecked" && !is_value) {
      options.unchecked = true;
    } else if (std::exchange(is_value, word == "-D" || word == "-I") || word.starts_with('-')) {
      options.options.push_back(word);
    } else if (sign == std::string::npos) {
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
    if (mode < CERIA_VALUE || mode > CERIA_DISCARD) {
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
