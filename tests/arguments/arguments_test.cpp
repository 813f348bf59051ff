// Lists of buffers, `lazy_in`, kernels that need macros, and scratch memory.

#include "tests/runtime/support.hpp"
#include "tests/support/run_program.hpp"
#include "tests/support/stand_in.hpp"

#include <ceria/opencl.hpp>

#include <fstream>
#include <sstream>

namespace ceria::test {
namespace {

using IntsList = std::span<const Ints>;
using ConstIntsList = std::span<const ConstInts>;
using Buffers = std::vector<Buffer<int>>;

constexpr const char* kernels = R"(
kernel void weigh(int k, global const int* a, global const int* b, global int* sum, int extra) {
  const size_t i = get_global_id(0);
  sum[i] = a[i] + k * b[i] + extra;
}
kernel void produce(global int* values, global int* count, int wanted) {
  values[get_global_id(0)] = wanted;
  if (get_global_id(0) == 0) { *count = wanted; }
})";

/// Buffer number n holds `size` times n + 1.
Buffers numbered(TaskManager& manager, int count, int size) {
  Buffers buffers;
  for (int number = 0; number < count; ++number) {
    manager.fill(buffers.emplace_back(manager.allocate<int>(size)), number + 1);
  }
  return buffers;
}

int total(ConstInts values) { return std::accumulate(values.begin(), values.end(), 0); }

struct OnCpu : testing::Test {
  TaskManager manager{cpu_only()};
};

struct OnOpenCl : testing::Test {
  void SetUp() override {
    const std::vector<DeviceInfo> all = devices();
    if (all.empty() || all[0].api != Api::opencl) {
      GTEST_SKIP() << "no OpenCL device";
    }
    manager.emplace(Config{.cpu_workers = 2, .devices = "opencl:0"});
    stand_in_for_gpus(*manager);
  }
  std::optional<TaskManager> manager;
};

using Lists = OnCpu;
using ListsOnDevice = OnOpenCl;

TEST_F(Lists, ArriveAsSpansOfSpansBetweenOtherArguments) {
  for (const int count : {0, 1, 5, 200}) {
    const Buffers from = numbered(manager, count, 3);
    const Buffers to = numbered(manager, 2, 1);
    manager.spawn(
        [](int first, ConstIntsList inputs, const std::string& name, IntsList outputs) {
          outputs[0][0] = first + static_cast<int>(inputs.size() + name.size());
          for (std::size_t i = 0; i < inputs.size(); ++i) {
            outputs[1][0] += total(inputs[i]) == 3 * static_cast<int>(i + 1) ? 1 : 0;
          }
        },
        1000, in(from), std::string("name"), inout(to));
    EXPECT_EQ(to[0].read()[0], 1004 + count);
    EXPECT_EQ(to[1].read()[0], 2 + count);
  }
}

TEST_F(Lists, OrderEveryMemberAndKeepItAlive) {
  Gate gate;
  Buffers from = numbered(manager, 6, 1);
  const auto sum = manager.allocate<int>(1);
  const auto slow = [&](Ints last) {
    gate.pass();
    last[0] = 100;
  };
  manager.spawn(slow, out(from.back()));
  const auto add = [](ConstIntsList inputs, Ints result) {
    for (const ConstInts input : inputs) {
      result[0] += input[0];
    }
  };
  manager.spawn(add, in(from), inout(sum));
  manager.fill(from[2], -1000);
  from.clear();
  gate.open();
  EXPECT_EQ(sum.read()[0], 115);
}

TEST_F(Lists, SplitAndReduce) {
  constexpr int size = 100'000;
  const Buffers from = numbered(manager, 3, size);
  const Buffers offsets = numbered(manager, 2, size);
  const Buffers sums = numbered(manager, 3, 1);
  const auto step = [](Block block, ConstIntsList inputs, IntsList outputs, std::size_t offset,
                       IntsList totals) {
    for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
      outputs[1][i] = static_cast<int>(offset + i);
      for (std::size_t member = 0; member < inputs.size(); ++member) {
        totals[member][0] += inputs[member][i];
      }
    }
  };
  manager.iterate(step, size, split(in(from)), split(out(offsets)), piece_offset,
                  reduce(sums, sum));
  EXPECT_EQ(contents(offsets[1]), counting(size));
  for (int member = 0; member < 3; ++member) {
    EXPECT_EQ(sums[member].read()[0], (member + 1) * (size + 1));
  }
}

TEST_F(Lists, ReplayWithAParamBehindThemAndPassToChildren) {
  const Buffers buffers = numbered(manager, 3, 1);
  Param<int> amount{10};
  const auto add = [](IntsList members, int more) {
    for (const Ints member : members) {
      member[0] += more;
    }
  };
  const auto parent = [&](IntsList /*members*/) { manager.spawn(add, inout(buffers), 1); };
  Graph graph = manager.record([&] {
    manager.spawn(add, inout(buffers), amount);
    manager.spawn(parent, inout(buffers));
  });
  graph.replay(2);
  amount.set(100);
  graph.replay();
  EXPECT_EQ(buffers[0].read()[0], 124);
  EXPECT_EQ(buffers[2].read()[0], 126);
}

TEST_F(Lists, ErrorsCountEachMember) {
  for (const int count : {3, 300}) {
    const auto whole = manager.allocate<int>(2 * count);
    Buffers parts;
    for (int part = count; part-- > 0;) {
      parts.push_back(whole.slice(2 * part, 2));
    }
    const auto submit = [&](const Buffer<int>& other) {
      manager.spawn([](ConstInts, IntsList) {}, in(other), out(parts));
    };
    submit(parts[1]);
    submit(parts[1].slice(1, 0));
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"arguments 1 and 3 overlap"},
                      [&] { submit(parts[1].slice(1, 1)); }));
    manager.spawn([](ConstInts, ConstIntsList) {}, in(whole), in(parts));
    parts[2] = {};
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"argument 4", "never given memory"},
                      [&] { submit(parts[0]); }));
  }
}

TEST_F(Lists, AFailureSpoilsEveryOutput) {
  const Buffers buffers = numbered(manager, 2, 1);
  manager.spawn([](IntsList) { throw Boom(); }, out(buffers));
  EXPECT_THROW(contents(buffers[0]), Boom);
  EXPECT_THROW(contents(buffers[1]), Boom);
}

TEST_F(ListsOnDevice, AreConsecutiveParametersOfEveryImplementation) {
  Kernel weigh = manager->register_source(kernels, "weigh");
  weigh.add([](int k, ConstInts a, ConstInts b, Ints sum, int extra) {
    sum[0] = a[0] + k * b[0] + extra;
  });
  const auto sum = manager->allocate<int>(1);
  for (const Target target : {Target::device, Target::cpu}) {
    manager->fill(sum, 0);
    manager->create_task(weigh).on(target).iterate(1, 10, in(numbered(*manager, 2, 1)), out(sum),
                                                   300);
    EXPECT_EQ(sum.read()[0], 321);
  }
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"takes 5 arguments", "gives 6"}, [&] {
    manager->iterate(weigh, 1, 10, in(numbered(*manager, 3, 1)), out(sum), 300);
  }));
}

TEST_F(ListsOnDevice, ReachANativeCall) {
  Buffers buffers = numbered(*manager, 3, 8);
  buffers[1] = buffers[1].slice(0, 0);
  std::vector<bool> present;
  const auto look = [&](OpenClContext&, std::span<_cl_mem* const> members, _cl_mem* last) {
    for (const _cl_mem* member : members) {
      present.push_back(member != nullptr && member != last);
    }
    present.push_back(last != nullptr);
  };
  manager->spawn(opencl_call(look), in(buffers), out(manager->allocate<int>(8))).wait();
  EXPECT_EQ(present, (std::vector{true, false, true, true}));
}

using LazyInput = OnCpu;

/// A device makes `count` values, and a child adds up just those.
struct LazyInputOnDevice : OnOpenCl {
  void SetUp() override {
    OnOpenCl::SetUp();
    if (!IsSkipped()) {
      produce = manager->register_source(kernels, "produce");
      values = manager->allocate<int>(4096);
      count = manager->allocate<int>(1);
    }
  }

  TaskBuilder<Kernel> on_device(const Kernel& kernel) {
    return manager->create_task(kernel).on(Target::device);
  }

  template <class Number>
  void submit(const Number& wanted) {
    on_device(produce).iterate(values.size(), out(values), out(count), wanted);
    const auto take = [this](ConstInts made, const Buffer<const int>& all) {
      manager->spawn([this](ConstInts part) { totals.push_back(total(part)); },
                     in(all.slice(0, made[0])));
    };
    manager->spawn(take, in(count), lazy_in(values));
  }

  Kernel produce;
  Buffer<int> values;
  Buffer<int> count;
  std::vector<int> totals;
};

TEST_F(LazyInputOnDevice, DownloadsOnlyWhatAChildReads) {
  std::vector<int> expected;
  for (int wanted = 0; wanted < 50; ++wanted) {
    submit(wanted + 1);
    expected.push_back((wanted + 1) * (wanted + 1));
  }
  manager->wait();
  EXPECT_EQ(totals, expected);
  EXPECT_EQ(manager->stats().bytes_downloaded, (50 + 50 * 51 / 2) * sizeof(int));
}

TEST_F(LazyInputOnDevice, Replays) {
  Param<int> wanted{3};
  Graph graph = manager->record([&] { submit(wanted); });
  graph.replay(2);
  wanted.set(5);
  graph.replay(2);
  manager->wait();
  EXPECT_EQ(totals, (std::vector{9, 9, 25, 25}));
  EXPECT_EQ(manager->stats().bytes_downloaded, (4 + 16) * sizeof(int));
}

TEST_F(LazyInputOnDevice, ADeviceChildMovesNothingAndAViewOnlyItsPart) {
  const Kernel weigh = manager->register_source(kernels, "weigh");
  const auto sum = manager->allocate<int>(1);
  on_device(produce).iterate(values.size(), out(values), out(count), 7);
  int seen = 0;
  const auto parent = [&](const Buffer<const int>& all) {
    on_device(weigh).iterate(1, 2, in(all), in(all), out(sum), 0);
    seen = total(all.slice(100, 3).read());
  };
  const Task task = manager->spawn(parent, lazy_in(values));
  on_device(produce).iterate(values.size(), out(values), out(count), 9);
  task.wait();
  EXPECT_EQ(seen, 21);
  EXPECT_EQ(sum.read()[0], 21);
  EXPECT_EQ(manager->stats().bytes_downloaded, 4 * sizeof(int));
  EXPECT_EQ(manager->stats().bytes_uploaded, 0U);
}

TEST_F(LazyInput, HoldsLaterWritersButNotReaders) {
  Gate gate;
  const Buffer<int> buffer = numbered(manager, 1, 4)[0];
  int seen = 0;
  const auto parent = [&](const Buffer<const int>& all) {
    gate.pass();
    manager.spawn([&](ConstInts part) { seen = total(part); }, in(all));
  };
  manager.spawn(parent, lazy_in(buffer));
  manager.spawn([](ConstInts) {}, in(buffer)).wait();
  const Task writer = manager.fill(buffer, 9);
  manager.spawn([] {}).wait();
  EXPECT_FALSE(writer.done());
  gate.open();
  writer.wait();
  EXPECT_EQ(seen, 4);
}

TEST_F(LazyInput, PassesDownToGrandchildren) {
  const Buffer<int> buffer = numbered(manager, 1, 4)[0];
  int seen = 0;
  const auto child = [&](const Buffer<const int>& part) { seen = total(part.read()); };
  manager.spawn(
      [&](const Buffer<const int>& all) { manager.spawn(child, lazy_in(all.slice(1, 2))); },
      lazy_in(buffer));
  manager.fill(buffer, 9);
  manager.wait();
  EXPECT_EQ(seen, 2);
}

TEST_F(LazyInput, IsNotWrittenAndLeavesSpoiledBytesToTheChildren) {
  const Buffer<int> buffer = numbered(manager, 1, 4)[0];
  const auto writes = [&](const Buffer<const int>& /*all*/) { manager.fill(buffer, 0); };
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"writes bytes"},
                    [&] { manager.spawn(writes, lazy_in(buffer)).wait(); }));

  manager.spawn([](Ints) { throw Boom(); }, out(buffer.slice(3, 1)));
  const auto reads = [](const Buffer<const int>& all, int size) {
    EXPECT_EQ(total(all.slice(0, size).read()), size);
  };
  manager.spawn(reads, lazy_in(buffer), 3).wait();
  EXPECT_THROW(manager.spawn(reads, lazy_in(buffer), 4).wait(), Boom);
}

using NeededMacros = OnOpenCl;

TEST_F(NeededMacros, NothingCompilesUntilAllAreDefined) {
  const auto programs = [&] {
    const DeviceStats device = manager->stats().devices[0];
    return device.programs_compiled + device.programs_loaded;
  };
  const Kernel family =
      manager->register_source("kernel void answer(global int* result) { *result = A * F(C); }",
                               "answer", {.defines = {{"C", 3}}, .needs = {"A", "F", "C"}});
  const Kernel half = family.with({{"A", 6}});
  const auto result = manager->allocate<int>(1);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"answer needs a value for A, F;", "with("},
                    [&] { manager->spawn(family, out(result)); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"a value for F;"}, [&] {
    static_cast<void>(manager->record([&] { manager->spawn(half, out(result)); }));
  }));
  EXPECT_EQ(programs(), 0U);
  manager->spawn(half.with({{"F(x)", "(x + 4)"}}), out(result));
  EXPECT_EQ(result.read()[0], 42);
  EXPECT_EQ(programs(), 1U);
}

TEST_F(NeededMacros, TheFileIsReadAtOnceAndReloadsAndAddsReachEveryVariant) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails(ErrorCode::not_found, {"absent.cl"}, [&] {
    manager->register_task(folder / "absent.cl", "answer", {.needs = {"N"}});
  }));
  const auto answering = [](const std::string& value) {
    return "kernel void answer(global int* result) { *result = " + value + "; }";
  };
  Kernel family =
      manager->register_task(folder.write("n.cl", answering("N")), "answer", {.needs = {"N"}});
  const Kernel five = family.with({{"N", 5}});
  const auto answer = [&](Target target) {
    const auto result = manager->allocate<int>(1);
    manager->create_task(five).on(target).spawn(out(result));
    return result.read()[0];
  };
  folder.write("n.cl", answering("-N"));
  family.reload();
  EXPECT_EQ(answer(Target::device), -5);
  family.add_source(answering("2 * N"), "answer").add([](Ints result) { result[0] = 1; });
  EXPECT_EQ(answer(Target::device), 10);
  EXPECT_EQ(answer(Target::cpu), 1);
}

using ScratchMemory = OnCpu;

TEST_F(ScratchMemory, AsksForHugePages) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage/khugepaged")) {
    GTEST_SKIP() << "this system has no transparent huge pages";
  }
  const auto view = manager.allocate<char>(8 << 20, Usage::scratch).read();
  const auto address = reinterpret_cast<std::uintptr_t>(view.data());
  std::ifstream maps("/proc/self/smaps");
  std::string flags;
  bool inside = false;
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-') {
      inside = begin <= address && address < end;
    } else if (inside && line.starts_with("VmFlags:")) {
      flags = line;
    }
  }
  EXPECT_NE(flags.find(" hg"), std::string::npos) << flags;
}

}  // namespace
}  // namespace ceria::test
