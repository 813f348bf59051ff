#pragma once

#include "Compiler/client/native_code.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ceria::compiler::test {

using testing::HasSubstr;
using testing::Not;

/// Runs `ceria-compiler`.
Result compile(const Request& request);

/// A request for the native code of `text`, as the file "k.cl".
Request request_for(const std::string& text);

/// The IR of `text` after a pass of either target.
std::string ir_after(const std::string& pass, const std::string& text);

/// A file of the CUDA toolkit, such as "bin/ptxas". Empty if there is none.
std::filesystem::path toolkit_file(const std::string& name);

/// `checked` is the native code that has all checks.
enum class Target : std::uint8_t { native, checked, oldest_cpu, gpu, gpu_with_libdevice };

/// Why a target cannot be run here; empty if it can.
std::string missing(Target target);
std::string name_of(Target target);

struct Local {
  std::size_t bytes;
};

/// A vector is a buffer, which the kernel may change.
struct Argument {
  template <class T>
  Argument(std::vector<T>& buffer)
      : kind(Parameter::Kind::buffer), data(buffer.data()), size(buffer.size() * sizeof(T)) {}
  template <class T>
  Argument(const T& value) : data(const_cast<T*>(&value)), size(sizeof value) {}
  Argument(Local local) : kind(Parameter::Kind::local), size(local.bytes) {}

  Parameter::Kind kind = Parameter::Kind::value;
  void* data = nullptr;
  std::size_t size;
};

inline Grid line(std::uint64_t size, std::uint64_t group) {
  return {1, {size, 1, 1}, {group, 1, 1}};
}

/// A file, compiled and loaded. Throws if any of that fails.
class Program {
 public:
  Program(Target target, Request request);
  Program(Target target, const std::string& text) : Program(target, request_for(text)) {}

  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] const Kernel& kernel(const std::string& name) const;

  /// Runs the whole grid, in more than one stretch of groups. A `Local` after the kernel's own
  /// arguments is CUDA's dynamic shared memory.
  void run(const std::string& name, const Grid& grid, const std::vector<Argument>& arguments) const;

 private:
  Result result_;
  std::optional<NativeCode> code_;
  std::shared_ptr<void> module_;
};

/// Tests of what must hold on the workers and on a GPU alike.
class OnTarget : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    if (const std::string reason = missing(GetParam()); !reason.empty()) {
      GTEST_SKIP() << reason;
    }
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define CERIA_ON_BOTH_TARGETS(Suite)                                                               \
  using Suite = OnTarget;                                                                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Target::native, Target::checked, Target::gpu), \
                           [](const auto& instance) { return name_of(instance.param); })
// NOLINTEND(bugprone-macro-parentheses)

/// The numbers `make(0)`, `make(1)` and so on.
template <class Make>
auto sequence(int count, Make make) {
  std::vector<decltype(make(0))> values(count);
  for (int i = 0; i < count; ++i) {
    values[i] = make(i);
  }
  return values;
}

}  // namespace ceria::compiler::test
