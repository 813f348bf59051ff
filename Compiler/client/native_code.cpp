#include "Compiler/client/native_code.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace ceria::compiler {
namespace {

Pages map_pages(std::size_t size, const char* purpose) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot get " + std::to_string(size) + " bytes for " + purpose);
  }
  return {static_cast<std::byte*>(start), Unmap{size}};
}

void grow(Pages& pages, std::size_t size, const char* purpose) {
  if (size > pages.get_deleter().size) {
    pages = map_pages(size, purpose);
  }
}

int print_in_c_locale(const char* format, ...) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t before = uselocale(c_locale);
  va_list arguments;
  va_start(arguments, format);
  const int written = std::vprintf(format, arguments);
  va_end(arguments);
  uselocale(before);
  return written < 0 ? -1 : 0;
}

/// Native code calls the C library, its vector maths, and GCC's conversions of `half`.
std::uintptr_t find_import(const std::string& symbol) {
  if (symbol == print_symbol) {
    return reinterpret_cast<std::uintptr_t>(&print_in_c_locale);
  }
  static const std::array libraries{dlopen("libm.so.6", RTLD_LAZY),
                                    dlopen("libmvec.so.1", RTLD_LAZY),
                                    dlopen("libgcc_s.so.1", RTLD_LAZY)};
  for (void* library : libraries) {
    if (void* address = library != nullptr ? dlsym(library, symbol.c_str()) : nullptr) {
      return reinterpret_cast<std::uintptr_t>(address);
    }
  }
  throw std::runtime_error("a kernel needs " + symbol +
                           ", which this system lacks: native code needs glibc 2.35 and the "
                           "libgcc of GCC 12, or later ones");
}

std::byte* inside(const Pages& pages, std::uint64_t offset, std::size_t size) {
  const std::size_t all = pages.get_deleter().size;
  if (offset > all || size > all - offset) {
    throw std::runtime_error("the native code is damaged: compile the kernel again");
  }
  return pages.get() + offset;
}

void add_to(std::byte* place, std::uintptr_t amount) {
  std::uintptr_t value = 0;
  std::memcpy(&value, place, sizeof value);
  value += amount;
  std::memcpy(place, &value, sizeof value);
}

}  // namespace

int host_cpu_level() {
  // Of each level, the features that came last to CPUs.
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) {
    return 1;
  }
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return 2;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512cd");
  return avx512 ? 4 : 3;
}

void Unmap::operator()(std::byte* start) const { munmap(start, size); }

NativeCode::NativeCode(const Image& image)
    : pages_(map_pages(std::max<std::size_t>(image.bytes.size(), 1), "native code")) {
  if (image.cpu_level > host_cpu_level()) {
    throw std::runtime_error("the native code is for x86-64 level " +
                             std::to_string(image.cpu_level) + ", but this CPU has level " +
                             std::to_string(host_cpu_level()) + ": compile the kernel for that");
  }
  std::memcpy(pages_.get(), image.bytes.data(), image.bytes.size());
  for (const Image::Import& import : image.imports) {
    add_to(inside(pages_, import.offset, sizeof(void*)), find_import(import.symbol));
  }
  for (const std::uint64_t offset : image.pointers) {
    add_to(inside(pages_, offset, sizeof(void*)), reinterpret_cast<std::uintptr_t>(pages_.get()));
  }
  if (mprotect(pages_.get(), pages_.get_deleter().size, PROT_READ | PROT_EXEC) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "this system's policy does not let a program run code that it made");
  }
}

NativeEntry* NativeCode::entry(const NativeKernel& kernel) const {
  if (!kernel.not_taken.empty()) {
    throw std::runtime_error(kernel.not_taken);
  }
  return reinterpret_cast<NativeEntry*>(inside(pages_, kernel.entry, 1));
}

void Scratch::reserve(const NativeKernel& kernel, const Grid& grid, std::size_t local_bytes) {
  const auto too_many = [](std::uint64_t items) { return items > max_group_items; };
  if (std::any_of(grid.group_size.begin(), grid.group_size.end(), too_many) ||
      too_many(grid.group_items())) {
    throw std::runtime_error("a work-group may have at most " + std::to_string(max_group_items) +
                             " work-items");
  }
  // A size that overflows becomes one that the system refuses.
  std::size_t group = 0;
  std::size_t items = 0;
  grow(group_, __builtin_add_overflow(kernel.group_bytes, local_bytes, &group) ? SIZE_MAX : group,
       "a kernel's local memory and private arrays");
  grow(items_,
       __builtin_mul_overflow(kernel.item_bytes, grid.group_items(), &items) ? SIZE_MAX : items,
       "the private variables of one work-group");
}

}  // namespace ceria::compiler
