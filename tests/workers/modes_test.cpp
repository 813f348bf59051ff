// What a kernel's facts make of `out` and of bare buffers.
#include "tests/workers/drivers.hpp"

namespace ceria::test {
namespace {

class Modes : public WithDrivers {
 protected:
  /// Runs `body` on the device, and returns the bytes that went there.
  template <class Pass>
  std::uint64_t uploaded(const std::string& body, Pass pass, int count = 1000) {
    start("opencl:0");
    values.assign(1000, 7);
    on_device("kernel void k(global int* v, int n) { int i = get_global_id(0); " + body + " }")
        .iterate(1000, pass(machine->wrap(values)), count);
    machine->wait();
    return machine->stats().bytes_uploaded;
  }

  static constexpr auto as_out = [](const Buffer<int>& buffer) { return out(buffer); };
  static constexpr auto bare = [](const Buffer<int>& buffer) { return buffer; };

  std::vector<int> values;
};

TEST_F(Modes, OutMovesNothingIfAllOfItIsWritten) {
  for (const char* body : {"v[i] = i;", "if (i < n) v[i] = i;", "v[n - 1 - i] = n - 1 - i;",
                           "if (i % 3) v[i] = i; else v[i] = min(i, n);"}) {
    EXPECT_EQ(uploaded(body, as_out), 0U) << body;
    EXPECT_EQ(values, counting<int>(1000)) << body;
  }
}

TEST_F(Modes, OutKeepsWhatIsNotSurelyWritten) {
  EXPECT_EQ(uploaded("if (i < n) v[i] = 1;", as_out, 999), 4000U);
  EXPECT_EQ(values.back(), 7);
  EXPECT_EQ(uploaded("if (sin((float)i) < 0.5f) v[i] = 1;", as_out), 4000U);
  EXPECT_EQ(values[1], 7);
  EXPECT_EQ(uploaded("v[i] += 1;", as_out), 4000U);
  EXPECT_EQ(values, std::vector<int>(1000, 8));
}

TEST_F(Modes, ARecordedOutKeepsWhatALaterValueLeavesUnwritten) {
  start("opencl:0");
  values.assign(100, 7);
  const auto buffer = machine->wrap(values);
  Param<int> count(100);
  auto task = on_device(
      "kernel void k(global int* v, int n) { int i = get_global_id(0); if (i < n) v[i] = 1; }");
  const Graph graph = machine->record([&] { task.iterate(100, out(buffer), count); });
  count.set(99);
  graph.replay();
  machine->wait();
  EXPECT_EQ(std::ranges::count(values, 7), 1);
}

TEST_F(Modes, ABareBufferMovesOnlyTheWaysThatItsKernelNeeds) {
  EXPECT_EQ(uploaded("v[i] = i;", bare), 0U);
  EXPECT_EQ(values, counting<int>(1000));
  EXPECT_EQ(uploaded("v[i] += i;", bare), 4000U);
  EXPECT_EQ(values[3], 10);
  EXPECT_EQ(uploaded("if (v[i] == 0) printf(\"zero\");", bare), 4000U);
  EXPECT_EQ(machine->stats().bytes_downloaded, 0U);
}

TEST_F(Modes, OneBufferForTwoParametersIsStillBrought) {
  start("opencl:0");
  values.assign(100, 7);
  const auto buffer = machine->wrap(values);
  on_device(
      "kernel void k(global const int* a, global int* b) { b[get_global_id(0)] = "
      "a[get_global_id(0)] + 1; }")
      .iterate(100, buffer, buffer);
  EXPECT_EQ(contents(buffer), std::vector<int>(100, 8));
}

using BareBuffers = Workers;

TEST_F(BareBuffers, AreInWhereTheParameterOrTheBufferIsConst) {
  folder.write("k.cl", "kernel void k(global const int* a, global int* b) { *b += *a; }");
  const Kernel kernel = manager.register_task("k.cl", "k");
  const std::vector fixed{5};
  const auto total = manager.allocate<int>(1);
  const auto other = manager.allocate<int>(1);
  manager.spawn(kernel, manager.wrap(fixed), total);
  {
    const auto reading = total.read();  // which would hold up a writer
    manager.spawn(kernel, total, other).wait();
  }
  EXPECT_EQ(contents(other), fixed);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"may only read"},
                         [&] { manager.spawn(kernel, total, manager.wrap(fixed)); }));
}

TEST_F(BareBuffers, SuitAKernelThatIsACallable) {
  const Kernel add = manager.register_task(
      "add", [](std::span<const int> from, std::span<int> to) { to[0] += from[0] + 1; });
  const auto total = manager.allocate<int>(1);
  manager.spawn(add, manager.allocate<int>(1), total);
  manager.spawn(add, total, total);
  EXPECT_EQ(contents(total), std::vector{3});
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"takes 2"},
                         [&] { manager.spawn(add, total, total, total); }));
}

}  // namespace
}  // namespace ceria::test
