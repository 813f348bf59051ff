// Arguments against the signatures of foreign.cl, and native calls.

#include "tests/kernel_files/checks.hpp"

#include <ceria/opencl.hpp>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <numeric>

namespace ceria::test {
namespace {

struct Particle {
  float x, y;
  int id;
};
struct Table {
  std::array<int, 300> entries;
};

class Arguments : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped()) {
      // The usual cache, so that these tests share one build.
      manager.emplace(Config{.cpu_workers = 1, .devices = "opencl:0"});
    }
  }

  Kernel foreign(std::string_view entry) { return manager->register_task("foreign.cl", entry); }

  template <class T>
  Buffer<T> holding(const std::vector<T>& values) {
    Buffer<T> buffer = manager->allocate<T>(values.size());
    std::copy(values.begin(), values.end(), buffer.write().begin());
    return buffer;
  }

  template <class T>
  static std::vector<T> contents(const Buffer<T>& buffer) {
    const auto view = buffer.read();
    return {view.begin(), view.end()};
  }

  template <class... Given>
  testing::AssertionResult refuses(const Kernel& kernel,
                                   std::initializer_list<std::string_view> parts, Given... given) {
    return fails_with(ErrorCode::invalid_argument, parts,
                      [&] { manager->iterate(kernel, 8, given...); });
  }

  std::optional<TaskManager> manager;
};

TEST_F(Arguments, AValueOfUnknownSizeIsRefusedAsSuch) {
  const Kernel kernel =
      manager->register_source("kernel void f(struct { float x, y; int id; } hidden) {}", "f");
  EXPECT_TRUE(refuses(kernel, {"hidden", "whose size"}, Particle{}));
}

TEST_F(Arguments, IntegersOfEveryWidthArriveOrAreRefused) {
  const Kernel widths = foreign("widths");
  const auto result = manager->allocate<std::int64_t>(8);
  manager->spawn(widths, out(result), -128, 255, -32768L, 65535U, 7.0, 4294967295L, INT64_MIN,
                 std::size_t{1} << 40U);
  EXPECT_EQ(contents(result), (std::vector<std::int64_t>{-128, 255, -32768, 65535, 7, 4294967295,
                                                         INT64_MIN, 1L << 40U}));
  EXPECT_TRUE(refuses(widths, {"widths", "128"}, out(result), 128, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_TRUE(refuses(widths, {"2.5"}, out(result), 0, 0, 0, 0, 2.5, 0, 0, 0));
  EXPECT_TRUE(refuses(widths, {"-1"}, out(result), 0, 0, 0, 0, 0, -1, 0, 0));
  EXPECT_TRUE(refuses(widths, {}, out(result), 0, 0, 0, 0, 0, 0, UINT64_MAX, 0));
}

TEST_F(Arguments, TypedefsAreResolvedAndMistakesNameTheParameter) {
  const Kernel scale = foreign("scale");
  const auto from = holding(std::vector<float>(8, 1.5F));
  const auto to = manager->allocate<float>(8);
  const auto integers = manager->allocate<int>(8);
  EXPECT_TRUE(refuses(scale, {"foreign.cl", "scale", "3 arguments", "to, from, factor"}, out(to),
                      in(from)));
  EXPECT_TRUE(refuses(scale, {"3 arguments"}, out(to), in(from), 2, 2));
  EXPECT_TRUE(refuses(scale, {"from", "int"}, out(to), in(integers), 2));
  EXPECT_TRUE(refuses(scale, {"from"}, out(to), 1.F, 2));
  EXPECT_TRUE(refuses(scale, {"from", "const"}, out(to), inout(from), 2));
  EXPECT_TRUE(refuses(scale, {"factor"}, out(to), in(from), in(integers)));
  EXPECT_TRUE(refuses(scale, {"factor"}, out(to), in(from), 16'777'217));
  EXPECT_TRUE(refuses(scale, {"factor"}, out(to), in(from), 1e300));
  EXPECT_TRUE(refuses(scale, {"factor"}, out(to), in(from), local<float>(1)));
  manager->iterate(scale, 8, out(to), in(from), 2);
  EXPECT_EQ(contents(to), std::vector<float>(8, 3));

  const Kernel integral = scale.with({{"REAL", "int"}});
  EXPECT_TRUE(refuses(integral, {"to"}, out(to), in(from), 2));
  manager->iterate(integral, 8, out(integers), in(holding(std::vector<int>(8, 3))), 2);
  EXPECT_EQ(contents(integers), std::vector<int>(8, 6));
}

TEST_F(Arguments, KeepTheirTypesWhateverMacrosFollow) {
  const Kernel kernel = manager->register_source(R"(
    #define double float
    typedef double real;
    typedef half stored;
    kernel void f(global real* to, real x, global const stored* y) { *to = x + vload_half(0, y); }
    #define real int
    #define uchar float)",
                                                 "f");
  const auto result = manager->allocate<float>(1);
  manager->spawn(kernel, out(result), 3, in(holding<std::uint16_t>({0x3800})));
  EXPECT_EQ(contents(result), std::vector{3.5F});
}

TEST_F(Arguments, StructsAndVectorsAreCheckedBySize) {
  const Kernel compound = foreign("compound");
  const auto particles = holding<Particle>({{1, 0, 0}});
  const auto table = manager->allocate<Table>(1);
  table.write()[0].entries[299] = 30;
  const auto quads = holding<std::uint32_t>({1, 2, 3, 4});
  const auto anything = manager->allocate<char>(3);
  const std::array<float, 4> weights{0, 0, 0, 2};
  const Particle step{3, 0, 4};
  manager->spawn(compound, inout(particles), step, in(table), inout(quads), weights, in(anything));
  EXPECT_EQ(particles.read()[0].x, 7);
  EXPECT_EQ(particles.read()[0].id, 34);
  EXPECT_EQ(contents(quads), (std::vector<std::uint32_t>{4, 3, 2, 1}));

  struct Short {
    float x, y;
  };
  EXPECT_TRUE(refuses(compound, {"step", "12", "8"}, inout(particles), Short{}, in(table),
                      inout(quads), weights, in(anything)));
  EXPECT_TRUE(refuses(compound, {"table", "1200"}, inout(particles), step,
                      in(manager->allocate<Short>(150)), inout(quads), weights, in(anything)));
  EXPECT_TRUE(refuses(compound, {"quads"}, inout(particles), step, in(table),
                      inout(manager->allocate<float>(4)), weights, in(anything)));
  EXPECT_TRUE(refuses(compound, {"weights"}, inout(particles), step, in(table), inout(quads),
                      std::array<int, 4>{}, in(anything)));
}

TEST_F(Arguments, GroupsAndLocalMemoryAreCheckedAgainstTheDevice) {
  const Kernel sums = foreign("group_sums");
  std::vector<int> counting(16);
  std::iota(counting.begin(), counting.end(), 0);
  const auto values = in(holding(counting));
  const auto weights = in(holding<int>({1, 10}));
  const auto result = manager->allocate<int>(2);
  const auto submit = [&](Range range, Range group, std::size_t scratch) {
    manager->create_task(sums).group_size(group).iterate(range, values, weights,
                                                         local<int>(scratch), inout(result));
  };
  const DeviceInfo& device = manager->devices()[0];
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"12", "8"}, [&] { submit(12, 8, 8); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"4", "8"}, [&] { submit(16, 4, 8); }));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {std::to_string(device.local_memory)},
                         [&] { submit(16, 8, device.local_memory); }));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"weights"}, [&] {
    manager->iterate(sums, 16, values, in(manager->allocate<int>(device.constant_memory)),
                     local<int>(8), inout(result));
  }));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"group"}, [&] {
    const auto floats = manager->allocate<float>(2 * device.max_group_size);
    manager->create_task(foreign("scale"))
        .group_size(floats.size())
        .iterate(floats.size(), out(floats), in(manager->allocate<float>(floats.size())), 1);
  }));
  EXPECT_TRUE(refuses(sums, {"scratch"}, values, weights, values, inout(result)));
  manager->iterate(sums, 16, values, weights, local<int>(8), inout(result));
  EXPECT_EQ(contents(result), (std::vector{28, 920}));
}

TEST_F(Arguments, ImagesAndSamplersAreNotSupported) {
  const auto result = manager->allocate<float>(1);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"picture", "not supported"},
                         [&] { manager->spawn(foreign("blur"), 0, out(result)); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"how", "not supported"},
                         [&] { manager->spawn(foreign("sample"), 0, out(result)); }));
}

TEST_F(Arguments, ANativeCallTakesItsPlaceAmongKernels) {
  const auto a = holding<float>({1, 2, 3, 4, 5});
  const auto b = manager->allocate<float>(3);
  const auto c = manager->allocate<float>(3);
  int calls_seen = 0;
  const auto copy = opencl_call([&](OpenClContext& context, cl_mem from, cl_mem to, int count) {
    calls_seen = ++context.storage.get<int>(0);
    EXPECT_EQ(clEnqueueCopyBuffer(context.queue, from, to, 0, 0, count * sizeof(float), 0, nullptr,
                                  nullptr),
              CL_SUCCESS);
  });
  manager->spawn(copy, in(a.slice(1, 3)), out(b), 3);
  manager->iterate(foreign("scale"), 3, out(c), in(b), 10);
  manager->spawn(manager->register_task("copy", copy), in(c), out(a.slice(2, 3)), 3);
  EXPECT_EQ(contents(a), (std::vector<float>{1, 2, 20, 30, 40}));
  EXPECT_EQ(calls_seen, 2);

  manager->spawn(opencl_call([](OpenClContext& /*context*/) { throw std::range_error("mine"); }));
  EXPECT_THROW(manager->wait(), std::range_error);
  EXPECT_EQ(contents(c), (std::vector<float>{20, 30, 40}));
}

}  // namespace
}  // namespace ceria::test
