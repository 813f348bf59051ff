#pragma once

#include <cfenv>
#include <cstdint>

namespace ceria::detail {

/// A thread's floating-point settings: rounding, flushing to zero and traps, but not the flags that
/// operations raise. `fegetenv` would cost a good part of a small task.
class FloatMode {
 public:
#if defined(__x86_64__)
  static FloatMode current() {
    std::uint16_t x87 = 0;
    asm volatile("fnstcw %0" : "=m"(x87));
    return FloatMode((__builtin_ia32_stmxcsr() & sse_settings) | std::uint32_t{x87} << 16);
  }
  void apply() const {
    const auto x87 = static_cast<std::uint16_t>(bits_ >> 16);
    // An x87 flag that is raised would trap as soon as its mask is lifted.
    asm volatile("fnclex; fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr(bits_ & sse_settings);
  }
#elif defined(__aarch64__)
  static FloatMode current() {
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return FloatMode(static_cast<std::uint32_t>(control));
  }
  void apply() const { asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{bits_})); }
#else
  static FloatMode current() { return FloatMode(static_cast<std::uint32_t>(std::fegetround())); }
  void apply() const { std::fesetround(static_cast<int>(bits_)); }
#endif

  /// That of a program that has changed nothing.
  static FloatMode standard() {
#if defined(__x86_64__)
    return FloatMode(0x037f'1f80);
#else
    return FloatMode(FE_TONEAREST);
#endif
  }

  friend bool operator==(FloatMode, FloatMode) = default;

 private:
  static constexpr std::uint32_t sse_settings = 0xffc0;

  explicit FloatMode(std::uint32_t bits) : bits_(bits) {}

  std::uint32_t bits_;
};

/// Gives the calling thread a mode, and at the end the one it had, whatever was set in between.
class FloatScope {
 public:
  explicit FloatScope(FloatMode mode) {
    if (mode != before_) [[unlikely]] {
      mode.apply();
    }
  }
  FloatScope(const FloatScope&) = delete;
  FloatScope& operator=(const FloatScope&) = delete;
  ~FloatScope() {
    if (FloatMode::current() != before_) [[unlikely]] {
      before_.apply();
    }
  }

 private:
  const FloatMode before_ = FloatMode::current();
};

}  // namespace ceria::detail
