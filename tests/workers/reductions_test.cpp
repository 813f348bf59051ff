// What the compiler reads of <ceria/reduce.h>, on every kind of processor.
#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

/// The parameter is the manager's devices.
class Sums : public Workers, public testing::WithParamInterface<std::string> {
 protected:
  Sums() : Workers(is_there() ? GetParam() : "none") {}
  void SetUp() override {
    if (!is_there()) {
      GTEST_SKIP() << "no such device";
    }
  }

  static bool is_there() {
    const Api api = GetParam() == "cuda" ? Api::cuda : Api::opencl;
    return GetParam() == "none" || std::ranges::count(devices(), api, &DeviceInfo::api) != 0;
  }

  /// Each has the first lines of a kernel `k`.
  static std::vector<std::string> heads() {
    std::vector<std::string> all{"kernel void k(global int* total) { int i = get_global_id(0);"};
    if (GetParam() != "opencl") {
      all.emplace_back("__global__ void k(int* total) { int i = blockIdx.x * 256 + threadIdx.x;");
    }
    return all;
  }

  TaskBuilder<Kernel> task(const std::string& text) {
    return manager.create_task(manager.register_source("#include <ceria/reduce.h>\n" + text, "k"))
        .on(GetParam() == "none" ? Target::cpu : Target::device)
        .group_size(256);
  }
};

TEST_P(Sums, LeaveOutWorkItemsThatHaveReturned) {
  for (const std::string& head : heads()) {
    const std::string guard = head + "if (i < 3 || i >= 1000) return;";
    const auto total = manager.allocate<int>(1);
    task(guard + "CERIA_SUM(int, total, 1); }").iterate(2048, reduce(total, sum));
    EXPECT_EQ(total.read()[0], 997);
    task(guard + "CERIA_MINIMUM(int, total, i); }").iterate(2048, reduce(total, minimum));
    EXPECT_EQ(total.read()[0], 3);
  }
}

TEST_P(Sums, KeepEveryValueThatNeighboursAddToOneElement) {
  const auto totals = manager.allocate<float>(3);
  task(R"(kernel void k(global float* totals) {
            CERIA_SUM(float, totals + get_global_id(0) / 2 % 3, 0.5f); })")
      .iterate(6 << 16, reduce(totals, sum));
  EXPECT_EQ(contents(totals), std::vector(3, 65536.F));
}

TEST_P(Sums, RefuseATaskWithAnotherOperation) {
  for (const std::string& head : heads()) {
    auto greatest = task(head + "CERIA_MAXIMUM(int, total, i); }");
    const auto total = manager.allocate<int>(1);
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {":2: k has CERIA_MAXIMUM for total"},
                           [&] { greatest.iterate(512, reduce(total, sum)); }));
    greatest.iterate(512, reduce(total, maximum));
    EXPECT_EQ(total.read()[0], 511);
  }
}

TEST_P(Sums, RefuseATotalOfAnotherType) {
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"compatible types"}, [&] {
    task("kernel void k(global int* total) { CERIA_SUM(float, total, 1); }");
  }));
}

INSTANTIATE_TEST_SUITE_P(, Sums, testing::Values("none", "opencl", "cuda"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace ceria::test
