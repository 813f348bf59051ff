// Pieces that see the whole problem.
#include "TaskManager/registry/registry.hpp"
#include "tests/workers/drivers.hpp"

namespace ceria::test {
namespace {

struct Problem {
  std::string body;  ///< of a kernel of `a` and `b`, with the ids `x` and `y`
  Range range;
  std::size_t size;  ///< of each buffer
  std::optional<Range> group{};
};

class Cutting : public WithEitherApi {
 protected:
  static std::string text_of(const Problem& problem) {
    return "kernel void k(global const int* restrict a, global int* const b, int w, int h) {\n"
           "  const int x = get_global_id(0), y = get_global_id(1);\n" +
           problem.body + "}";
  }

  /// What `on` leaves in `b`. `pass` makes the two arguments of their buffers.
  template <class Pass>
  std::vector<int> result_of(TaskManager& on, const Problem& problem, Target target, Pass pass) {
    folder.write("k.cl", text_of(problem));
    const std::vector<int> a = counting<int>(problem.size);
    std::vector<int> b(problem.size, -1);
    auto task = on.create_task(on.register_task("k.cl", "k")).on(target);
    if (problem.group) {
      task.group_size(*problem.group);
    }
    const auto [from, to] = pass(on.wrap(a), on.wrap(b));
    task.iterate(problem.range, from, to, problem.range[0], problem.range[1]);
    on.wait();
    return b;
  }

  static constexpr auto plain = [](auto a, auto b) { return std::pair(a, b); };
  static constexpr auto asking = [](auto a, auto b) {
    return std::pair(split(in(a), {.halo = 1}), split(inout(b)));
  };

  template <class Pass>
  testing::AssertionResult gives_the_whole_result(const Problem& problem, Target target,
                                                  Pass pass) {
    const std::vector<int> whole = result_of(manager, problem, Target::cpu, plain);
    const std::vector<int> cut = result_of(*machine, problem, target, pass);
    const auto [wanted, found] = std::ranges::mismatch(whole, cut);
    if (wanted == whole.end()) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << problem.body << ": b[" << wanted - whole.begin()
                                       << "] is " << *found << ", not " << *wanted;
  }

  static constexpr std::size_t length = 50021;
  static inline const Range plate{101, 499};
  static inline const std::vector<Problem> cuttable{
      {"b[x] = x;", length, length},
      {"b[w - 1 - x] = a[x] + (get_local_id(0) < 1000000);", length, length + 3},
      {"if (x >= 2 && x < w - 2) b[x] = a[x - 2] + a[x + 2];", length, length},
      {"b[x] = a[x] + a[x + 1] + a[x + 2];", length, length + 2},
      {"b[x + 5] += a[w - 1 - x];", length, length + 9},
      {"b[x] = !a ? -5 : x < 100 ? a[x] : 0;", length, length},
      {"vstore4(((global const int4*)a)[x] + a[max(4 * x - 1, 0)], x, b);", 12500, 50000},
      {"b[y * w + x] = a[max(y - 1, 0) * w + x] - a[min(y + 1, h - 1) * w + x] * y;", plate,
       101 * 499},
      {"int i = (y + 1) * (w + 3) + x + 1; b[i] = a[i - w - 3] * a[i + w + 3] + "
       "get_global_size(0);",
       plate, 104 * 501},
      {"b[get_group_id(0) * 64 + 63 - get_local_id(0)] = a[x];", 64 * 781, 64 * 781, 64},
      {R"(local int room[64];
          room[get_local_id(0)] = a[x];
          barrier(CLK_LOCAL_MEM_FENCE);
          b[x] = room[63 - get_local_id(0)] * get_group_id(0);)",
       64 * 781, 64 * 781, 64},
  };
};

TEST_P(Cutting, APlainCallRunsOnDataLargerThanTheDevice) {
  for (const Problem& problem : cuttable) {
    start(first_device(), 100'000);
    EXPECT_TRUE(gives_the_whole_result(problem, Target::device, plain));
    EXPECT_GT(machine->stats().device_tasks, 4U);
    // Halos, and nothing like a buffer for each piece.
    EXPECT_LT(machine->stats().bytes_uploaded, 3 * problem.size * sizeof(int)) << problem.body;
  }
}

TEST_P(Cutting, SplitSharesAnUnchangedKernelBetweenAllProcessors) {
  for (const Problem& problem : cuttable) {
    std::filesystem::remove(folder / "cache/cost-model");
    start(GetParam());
    EXPECT_TRUE(gives_the_whole_result(problem, Target::any, asking));
    const Stats stats = machine->stats();
    EXPECT_GT(stats.cpu_tasks, 0U) << problem.body;
    for (const DeviceStats& device : stats.devices) {
      EXPECT_GT(device.device_tasks, 0U) << problem.body;
    }
  }
}

TEST_P(Cutting, ALargePlainCallIsPipelined) {
  start(first_device());
  EXPECT_TRUE(
      gives_the_whole_result({"b[x] = a[x] + x;", 1 << 24, 1 << 24}, Target::device, plain));
  EXPECT_GT(machine->stats().device_tasks, 4U);
  EXPECT_EQ(machine->stats().bytes_uploaded, sizeof(int) << 24U);
}

TEST_P(Cutting, AfterACostlyRefusalOnlySomeTasksGoWhole) {
  start(first_device());
  const Kernel kernel = make("kernel void k(global int* v) { ++v[get_global_id(0)]; }");
  std::vector<int> values(1 << 25);
  const auto pieces = [&](bool asks) {
    const std::uint64_t before = machine->stats().device_tasks;
    const auto all = inout(machine->wrap(values));
    machine->create_task(kernel).on(Target::device).iterate(values.size(), asks ? split(all) : all);
    machine->wait();
    return machine->stats().device_tasks - before;
  };
  detail::implementations_of(kernel, *kernel.state()->family->manager, true, {})->uncut_tasks = 1;
  EXPECT_GT(pieces(true), 1U);
  EXPECT_EQ(pieces(false), 1U);
  EXPECT_GT(pieces(false), 1U);
  EXPECT_EQ(values.back(), 3);
}

TEST_P(Cutting, AKernelThatTakesLongToJudgeIsCutOnceItHasEarnedThat) {
  start(first_device());
  const Kernel kernel = make("kernel void k(global int* v) { ++v[get_global_id(0)]; }");
  std::vector<int> values(1 << 25);
  const auto pieces = [&] {
    const std::uint64_t before = machine->stats().device_tasks;
    machine->create_task(kernel).on(Target::device).iterate(values.size(), machine->wrap(values));
    machine->wait();
    return machine->stats().device_tasks - before;
  };
  detail::implementations_of(kernel, *kernel.state()->family->manager, true, {})->cut_steps = 1;
  int whole = 0;
  while (whole < 12 && pieces() == 1) {
    ++whole;
  }
  EXPECT_GT(whole, 0);
  EXPECT_LT(whole, 12);
  EXPECT_EQ(values.back(), whole + 1);
}

TEST_P(Cutting, FieldsStoredAsPlanesMoveOnlyTheirOwnRows) {
  const Problem planes{
      "for (int q = 0; q < 3; ++q) b[(q * h + y) * w + x] = a[((2 - q) * h + y) * w + x] + y;",
      plate, 3 * 101 * 499};
  const Problem unrolled{"int i = y * w + x, n = w * h; b[i] = a[i + n]; b[i + n] = a[i] + y;",
                         plate, 2 * 101 * 499};
  const Problem marching{R"(int i = y * w + x;
                            for (int q = 0; q < h % 5 - 1; ++q, i += w * h) b[i] = a[i + w * h];
                            b[i] = y;)",
                         plate, 4 * 101 * 499};
  for (const Problem& problem : {planes, unrolled, marching}) {
    start(GetParam());
    EXPECT_TRUE(gives_the_whole_result(problem, Target::any, asking));
    EXPECT_GT(machine->stats().cpu_tasks * machine->stats().device_tasks, 0U) << problem.body;
    EXPECT_LT(machine->stats().bytes_uploaded, 2 * problem.size * sizeof(int));
  }
}

TEST_P(Cutting, PeriodicNeighboursMoveOnlyTheRowAtTheOtherEnd) {
  for (const char* body :
       {"b[y * w + x] = a[(y + h - 1) % h * w + x] - 2 * a[(y + 1) % h * w + x];",
        "b[y * w + x] = a[(y == 0 ? h - 1 : y - 1) * w + x];"}) {
    const Problem ring{body, plate, 101 * 499};
    start(GetParam());
    EXPECT_TRUE(gives_the_whole_result(ring, Target::any, asking));
    EXPECT_GT(machine->stats().cpu_tasks * machine->stats().device_tasks, 0U) << body;
    EXPECT_LT(machine->stats().bytes_uploaded, 2 * ring.size * sizeof(int)) << body;
  }
}

TEST_P(Cutting, AnInputThatIsReadThroughATableGoesWhole) {
  start(first_device(), 300'000);
  EXPECT_TRUE(
      gives_the_whole_result({"b[x] = a[a[x] * 7 % w];", length, length}, Target::device, plain));
  EXPECT_GT(machine->stats().device_tasks, 2U);
}

TEST_P(Cutting, WhenInDoubtATaskIsNotCutAndSaysWhyItDoesNotFit) {
  std::vector<std::pair<std::string, std::string>> doubts{
      {"b[a[x] * 7 % w] = a[x] * 7 % w;", "k.cl:3: one piece may write elements of b"},
      {"atomic_add(b + x, 1); atomic_add(b + min(x + 1, w - 1), x);",
       "elements of b that another writes"},
      {"if (a < b + w && b < a + w) return; b[x] = a[x];", "k.cl:3: k looks at addresses"},
      {"b[x] = a[x] + ((size_t)b == 8);", "k.cl:3: k looks at addresses"},
      {"\n#ifdef __CERIA_WORKERS__\nb[x] = x;\n#else\nb[w - 1 - x] = w - 1 - x;\n#endif\n",
       "depends on __CERIA_WORKERS__"}};
  for (const char* body : {"b[x] = get_global_size(0) - x;", "b[x - get_global_offset(0)] = x;"}) {
    if (!on_cuda()) {
      doubts.emplace_back(body, "k.cl:3: k asks for the size or offset");
      continue;
    }
    start(first_device(), 100'000);
    EXPECT_TRUE(gives_the_whole_result({body, length, length}, Target::device, plain));
  }
  for (const auto& [body, why] : doubts) {
    const Problem problem{body, length, length};
    start(GetParam());
    EXPECT_TRUE(gives_the_whole_result(problem, Target::any, asking));
    EXPECT_EQ(machine->stats().device_tasks + machine->stats().cpu_tasks, 1U) << body;
    start(first_device(), 100'000);
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, {"it is not cut", why},
                           [&] { result_of(*machine, problem, Target::device, plain); }));
    EXPECT_TRUE(gives_the_whole_result(problem, Target::any, plain));
  }
}

TEST_P(Cutting, ACallableBesideTheFileSeesTheWholeProblemToo) {
  for (const std::size_t halo : {2, 1}) {
    start(GetParam());
    Kernel kernel = make(R"(kernel void k(global const int* a, global int* b) {
                              int i = get_global_id(0); b[i] = a[i + 2] - a[i] + i; })");
    kernel.add([](Block block, std::span<const int> a, std::span<int> b) {
      EXPECT_EQ(b.size(), length);
      for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
        b[i] = a[i + 2] - a[i] + static_cast<int>(i);
      }
    });
    const std::vector<int> a = counting<int>(length + 2);
    const auto b = machine->allocate<int>(length);
    machine->iterate(kernel, length, split(in(machine->wrap(a)), {.halo = halo}), split(out(b)));
    EXPECT_EQ(contents(b), std::vector(a.begin() + 2, a.end()));
    // The callable is taken at its word only while the file keeps to the same halo.
    EXPECT_EQ(machine->stats().cpu_tasks * machine->stats().device_tasks != 0, halo == 2);
  }
}

TEST_P(Cutting, TheFormForPiecesSuitsAnyText) {
  const std::string body = "int i = get_global_id(0); v[i] = i; if (i == 9) *once = 5; }";
  for (const std::string head : {"#define size_t unsigned\n#define ulong int\nkernel void k(global "
                                 "int* v, global int* once) {",
                                 "kernel void k(global int v[], global int* once /* ) { "
                                 "*/\\\n)\\\n{\n#pragma OPENCL FP_CONTRACT OFF\n",
                                 "kernel void k(global int* v, global int* once) {\n#pragma "
                                 "unroll\nfor (int j = 0; j < 2; ++j) {}"}) {
    start(first_device(), 100'000);
    const auto values = machine->allocate<int>(length);
    const auto once = machine->allocate<int>(1);
    on_device(head + body).iterate(length, split(out(values)), once);
    EXPECT_EQ(contents(values), counting<int>(length)) << head;
    EXPECT_EQ(contents(once), std::vector{5});
  }
}

TEST_P(Cutting, ALinearIdIsOfTheWholeRange) {
  start(GetParam());
  folder.write(
      "k.cl",
      "kernel void k(global int* v) { v[get_global_linear_id()] = get_global_linear_id(); }");
  const auto values = machine->allocate<int>(8 * 8 * 999);
  machine->iterate(machine->register_task("k.cl", "k", {.options = {"-cl-std=CL2.0"}}), {8, 8, 999},
                   split(out(values)));
  EXPECT_EQ(contents(values), counting<int>(values.size()));
}

TEST_P(Cutting, ReplayedPiecesFollowTheirParams) {
  start(first_device(), 100'000);
  const auto values = machine->allocate<int>(length);
  Param<int> from(0);
  auto task = on_device(R"(kernel void k(global int* v, int from) {
                             int i = get_global_id(0); if (i >= from) v[i] += i; })");
  const Graph graph = machine->record([&] { task.iterate(length, values, from); });
  graph.replay(2).wait();
  from.set(30000);
  graph.replay().wait();
  const std::vector<int> found = contents(values);
  for (int i = 0; i < static_cast<int>(length); ++i) {
    ASSERT_EQ(found[i], i * (i >= 30000 ? 3 : 2));
  }
}

TEST_P(Cutting, PiecesReduceIntoOneBuffer) {
  start(first_device(), 100'000);
  const std::vector<int> ones(length / 64 * 64, 1);
  const auto total = machine->allocate<std::int64_t>(1);
  on_device(R"(#include <ceria/reduce.h>
               kernel void k(global const int* v, global long* total) {
                 CERIA_SUM(long, total, v[get_global_id(0)] * get_global_id(0)); })")
      .iterate(ones.size(), machine->wrap(ones), reduce(total, sum));
  EXPECT_EQ(total.read()[0], static_cast<std::int64_t>(ones.size() * (ones.size() - 1) / 2));
}

TEST_P(Cutting, ACudaFileIsCutAtItsBlocks) {
  if (!on_cuda()) {
    GTEST_SKIP() << "OpenCL runs no CUDA file";
  }
  folder.write("k.cu", R"(__global__ void k(const int* a, int* b, int n) {
                            extern __shared__ int room[];
                            const int i = blockIdx.x * blockDim.x + threadIdx.x;
                            room[threadIdx.x] = gridDim.x * blockDim.x >= n;
                            if (i < n) b[i] = a[i + 1] - room[threadIdx.x]; })");
  const std::vector<int> a = counting<int>(length + 1);
  for (const bool shares : {false, true}) {
    start("cuda:0", shares ? std::nullopt : std::optional(100'000));
    const auto b = machine->allocate<int>(length);
    machine->create_task(machine->register_task("k.cu", "k"))
        .on(shares ? Target::any : Target::device)
        .iterate(length, local<int>(256), machine->wrap(a), split(out(b)), length);
    EXPECT_EQ(contents(b), counting<int>(length));
    EXPECT_GT(machine->stats().device_tasks, shares ? 0U : 4U);
    EXPECT_EQ(machine->stats().cpu_tasks != 0, shares);
  }
}

CERIA_WITH_BOTH_APIS(Cutting);

using SplitCallables = Workers;

TEST_F(SplitCallables, SeeAbsoluteIndicesAndWholeSpans) {
  const auto values = manager.allocate<int>(1 << 20);
  manager.iterate(
      [](Block block, std::span<int> v) {
        for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
          v[i] = static_cast<int>(i + v.size() - (1 << 20));
        }
      },
      values.size(), split(out(values)));
  EXPECT_EQ(contents(values), counting<int>(1 << 20));
}

TEST_F(SplitCallables, ThatTakeNoBlockAreCalledOnce) {
  const auto values = manager.allocate<int>(1 << 20);
  const Kernel count =
      manager.register_task("count", [](std::span<int> v) { std::iota(v.begin(), v.end(), v[0]); });
  manager.iterate(count, values.size(), split(inout(values)));
  EXPECT_EQ(contents(values), counting<int>(1 << 20));
}

}  // namespace
}  // namespace ceria::test
