// What Gpu/device.hpp promises, asked of every device.

#include "tests/conformance/device_fixture.hpp"

#include <bit>
#include <future>

namespace ceria::detail {
namespace {

std::int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TEST_P(Conformance, DescribesItself) {
  const DeviceInfo& info = device->info();
  EXPECT_EQ(info.id, (info.api == Api::cuda ? "cuda:" : "opencl:") + std::to_string(info.index));
  EXPECT_FALSE(info.name.empty());
  EXPECT_TRUE(info.uuid.empty() || info.uuid.size() == 32) << info.uuid;
  EXPECT_EQ(info.uuid.find_first_not_of("0123456789abcdef"), std::string::npos) << info.uuid;
  EXPECT_GT(info.max_allocation, 0U);
  EXPECT_LE(info.max_allocation, info.memory);
  EXPECT_GT(device->free_memory(), 0U);
  EXPECT_LE(device->free_memory(), info.memory);
  EXPECT_GE(info.max_group_size, 64U);
  EXPECT_GT(device->alignment(), 0U);
  EXPECT_FALSE(device->compiler_identity().empty());
}

TEST_P(Conformance, MovesAndFillsBytesAtAnyOffset) {
  std::vector<std::uint8_t> expected(1001);
  std::iota(expected.begin(), expected.end(), 0);
  const Extent all = put(expected);

  std::byte* host = allocate_pinned(8);
  std::memset(host, 77, 8);
  EXPECT_EQ(device->upload(0, {all.memory, 3, 5}, host + 1, Track::none), nullptr);
  std::fill_n(&expected[3], 5, 77);

  const Extent other = put(std::vector<std::uint8_t>{1, 2, 3, 4, 5});
  device->copy(0, {all.memory, 997, 3}, {other.memory, 1, 3}, Track::none);
  std::iota(&expected[997], &expected[1000], 2);

  const std::array<std::uint8_t, 8> pattern{9, 8, 7, 6, 5, 4, 3, 2};
  for (const std::size_t width : {1, 2, 4, 8}) {
    device->fill(0, {all.memory, 101 * width, 7 * width},
                 std::as_bytes(std::span(pattern).first(width)), Track::none);
    for (std::size_t i = 0; i < 7 * width; ++i) {
      expected[101 * width + i] = pattern[i % width];
    }
  }
  EXPECT_EQ(get<std::uint8_t>(all), expected);
  EXPECT_EQ(get<std::uint8_t>({all.memory, 999, 1}), std::vector<std::uint8_t>{4});
}

TEST_P(Conformance, RefusesTooMuchMemoryAndCarriesOn) {
  const auto error = error_of([&] { device->allocate(device->info().memory + (1U << 30U)); });
  ASSERT_TRUE(error);
  EXPECT_EQ(error->code(), ErrorCode::out_of_memory);
  EXPECT_EQ(get(put(counting(10))), counting(10));
}

TEST_P(Conformance, DescribesKernelsAlikeFromSourceAndFromABinary) {
  compile();
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(program.kernels.size(), 4U);
    const std::vector<Parameter>& parameters = kernel("affine").signature.parameters;
    ASSERT_EQ(parameters.size(), 3U);
    EXPECT_EQ(parameters[0].kind, Parameter::Kind::buffer);
    EXPECT_EQ(parameters[0].type.scalar, Scalar::i32);
    EXPECT_TRUE(parameters[0].is_const);
    EXPECT_EQ(parameters[1].type.scalar, Scalar::f32);
    EXPECT_FALSE(parameters[1].is_const);
    EXPECT_EQ(parameters[2].kind, Parameter::Kind::value);
    EXPECT_EQ(parameters[2].type.scalar, Scalar::none);
    EXPECT_EQ(parameters[2].type.size, sizeof(Affine));
    EXPECT_GE(kernel("affine").signature.max_group_size, 32U);

    const Extent to = allocate(32 * sizeof(float));
    launch("affine", 32, Range{32},
           {buffer(put(std::vector<int>(32, 3))), buffer(to), value(Affine{round, 0.5F, 0})});
    EXPECT_EQ(get<float>(to), std::vector<float>(32, round == 0 ? 1.5F : 2.0F));
    program = device->load(binary);
  }
}

TEST_P(Conformance, ResolvesTypesWithOrWithoutCompilerExtensions) {
  if (GetParam().family != "opencl") {
    GTEST_SKIP() << "only an OpenCL driver reads the kernel";
  }
  const auto source = std::make_shared<Source>(make_source(
      "typedef float A; typedef uchar B; typedef long C; typedef uint2 D; typedef float4 E;\n"
      "struct F { int f[75]; }; typedef struct { short a, b, c; } G;\n"
      "kernel __attribute__((reqd_work_group_size(8, 2, 1)))\n"
      "void f(A a, global const B* b, C c, D d, local E* e, struct F f, G g) {}\n",
      "types", {.api = Api::opencl}));
  const std::vector<Type> expected{
      {Scalar::f32, 1, 4},  {Scalar::u8, 1, 1},     {Scalar::i64, 1, 8}, {Scalar::u32, 2, 8},
      {Scalar::f32, 4, 16}, {Scalar::none, 1, 300}, {Scalar::none, 1, 6}};
  for (const char* defines : {"", "#define __builtin_types_compatible_p(a, b) undeclared\n"}) {
    program = device->compile({source, defines, {}, ""}, binary);
    EXPECT_EQ(kernel("f").signature.required_group, (std::array<std::size_t, 3>{8, 2, 1}));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Parameter& parameter = kernel("f").signature.parameters.at(i);
      SCOPED_TRACE(defines + parameter.type_name);
      EXPECT_EQ(parameter.type.scalar, expected[i].scalar);
      EXPECT_EQ(parameter.type.lanes, expected[i].lanes);
      EXPECT_EQ(parameter.type.size, expected[i].size);
    }
  }
}

TEST_P(Conformance, KeepsWhatWasReadBeforeABarrier) {
  if (GetParam().family != "opencl") {
    GTEST_SKIP() << "only an OpenCL driver reads the kernel";
  }
  const auto source = std::make_shared<Source>(make_source(R"(
kernel void reverse(global uint* words) {
  local uint room[32];
  const uint me = get_local_id(0);
  room[me] = words[me];
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint other = room[31 - me];
  barrier(CLK_LOCAL_MEM_FENCE);
  room[me] = other;
  barrier(CLK_LOCAL_MEM_FENCE);
  words[me] = room[me];
})",
                                                           "reverse", {.api = Api::opencl}));
  program = device->compile({source, "", {}, ""}, binary);
  Words expected = counting(32);
  const Extent words = put(expected);
  launch("reverse", 32, Range{32}, {buffer(words)});
  std::ranges::reverse(expected);
  EXPECT_EQ(get(words), expected);
}

TEST_P(Conformance, NamesTheLineOfASyntaxError) {
  if (GetParam().family == "fake") {
    GTEST_SKIP() << "a fake device does not read source";
  }
  const Source source =
      make_source("\n\nint f() { return undeclared; }\n", "my file", {.api = device->info().api});
  const auto error = error_of([&] {
    device->compile({std::make_shared<Source>(source), "#define A 1\n", {}, ""}, binary);
  });
  ASSERT_TRUE(error);
  EXPECT_EQ(error->code(), ErrorCode::compile_failed);
  EXPECT_NE(std::string(error->what()).find("my file:3:"), std::string::npos) << error->what();
}

TEST_P(Conformance, RunsEachIndexOnceInAnyShape) {
  compile();
  for (const Range range :
       {Range{1}, Range{100003}, Range{521, 37}, Range{2, 70001}, Range{5, 3, 7}}) {
    // The words after the range show any index that should not have run.
    const Extent cells = put(Words(range.count() + 300));
    const std::array<std::uint32_t, 3> extent{static_cast<std::uint32_t>(range[0]),
                                              static_cast<std::uint32_t>(range[1]),
                                              static_cast<std::uint32_t>(range[2])};
    launch("number", range, {},
           {buffer(cells), value(extent[0]), value(extent[1]), value(extent[2])});
    Words expected = counting(range.count(), 1);
    expected.resize(range.count() + 300);
    EXPECT_TRUE(get(cells) == expected) << range[0] << " x " << range[1] << " x " << range[2];
  }
}

TEST_P(Conformance, CountsPast32BitsOrRunsNothing) {
  compile();
  const std::uint64_t count = (std::uint64_t{1} << 32U) + 15;  // a prime
  const std::uint64_t first = count - 400;
  const Extent last = put(std::vector<std::uint64_t>(401));
  const auto refusal = error_of([&] {
    launch("note_last", count, {}, {buffer(last), value(first), value(count)});
  });
  std::vector<std::uint64_t> expected(401);
  if (refusal) {
    const std::string& platform = device->info().platform;
    EXPECT_TRUE(GetParam().family == "opencl" && !platform.starts_with("NVIDIA") &&
                platform != "Portable Computing Language")
        << refusal->what();
    EXPECT_EQ(refusal->code(), ErrorCode::limit_exceeded);
  } else {
    std::iota(expected.begin(), expected.end() - 1, first);
  }
  EXPECT_EQ(get<std::uint64_t>(last), expected);
}

TEST_P(Conformance, KeepsGroupsAndTheRangeAsAKernelSeesThem) {
  compile("groups");
  const Extent values = put(counting(128));
  launch("reverse_groups", 128, Range{64},
         {buffer(values), {LaunchArgument::Kind::local, {nullptr, 0, 256}}});
  Words expected = counting(128);
  std::reverse(expected.begin(), expected.begin() + 64);
  std::reverse(expected.begin() + 64, expected.end());
  EXPECT_EQ(get(values), expected);

  const std::uint32_t prime = 20011;
  const Extent sizes = put(Words(prime));
  launch("note_range", prime, {}, {buffer(sizes), value(prime)});
  EXPECT_TRUE(get(sizes) == Words(prime, prime));
}

TEST_P(Conformance, GivesEachLaunchItsOwnArguments) {
  compile();
  const Extent a = put(Words(32));
  const Extent b = put(Words(32));
  for (const std::uint32_t amount : {1, 1, 10, 1}) {
    add(a, amount);
    add(a, amount);
    add(b, amount);
  }
  EXPECT_EQ(get(a), Words(32, 26));
  EXPECT_EQ(get(b), Words(32, 13));

  // A driver may give new memory the handle of the memory just freed.
  for (std::uint32_t round = 0; round < 20; ++round) {
    const Extent fresh = put(Words(32, round));
    add(fresh, 1);
    EXPECT_EQ(get(fresh), Words(32, round + 1));
    memory.pop_back();
  }
}

TEST_P(Conformance, LaunchesOnManyPartsOfOneMemory) {
  compile();
  const std::size_t part = std::lcm<std::size_t>(device->alignment(), 128);
  const std::size_t parts = 600;
  const Extent all = put(Words(parts * part / 4));
  Words expected;
  for (std::uint32_t i = 0; i < parts; ++i) {
    add({all.memory, i * part, part}, i);
    expected.resize(expected.size() + part / 4, i);
  }
  EXPECT_TRUE(get(all) == expected);

  const Extent to{all.memory, 0, 128};
  launch("affine", 32, Range{32},
         {buffer({all.memory, 7 * part, 128}, false), buffer(to, false), value(Affine{1, 2, 0})});
  EXPECT_EQ(get<float>(to), std::vector<float>(32, 16));
}

TEST_P(Conformance, SlidesAWindowWhileEarlierLaunchesAreStillQueued) {
  compile();
  const std::size_t step = std::lcm<std::size_t>(device->alignment(), 128);
  const std::size_t windows = 300;
  const Extent all = put(Words((windows + 2) * step / 4));
  const Extent slow = put(Words(4 << 20));
  finish(0);
  Words expected(all.bytes / 4);
  for (std::size_t queue = 0; queue < 2; ++queue) {
    for (int round = 0; round < 4; ++round) {
      add(slow, 1, queue);
    }
    for (std::size_t window = 1; window <= windows; ++window) {
      add({all.memory, window * step, 2 * step}, 1, queue);
      std::for_each_n(&expected[window * step / 4], step / 2, [](std::uint32_t& word) { ++word; });
      if (window % 2 == 0) {
        add(all, 0, queue);
      }
    }
    const EventPtr done = device->record(queue);
    device->flush(queue);
    device->wait(queue + 1, *done);
  }
  EXPECT_TRUE(get(all, 2) == expected);
}

TEST_P(Conformance, OrdersQueuesByEvents) {
  compile();
  const std::size_t count = 1U << 16U;
  const Extent values = put(Words(count));
  std::size_t queue = 0;
  for (int hop = 0; hop < 30; ++hop) {
    EventPtr event = add(values, 1, queue, hop % 2 == 0 ? Track::end : Track::none);
    if (!event) {
      event = device->record(queue);
    }
    device->flush(queue);
    queue = (queue + 1) % queues;
    device->wait(queue, *event);
  }
  EXPECT_TRUE(get(values, queue) == Words(count, 30));
}

TEST_P(Conformance, ARecordedEventCoversWhatItsQueueWaitsFor) {
  compile();
  const Extent values = put(Words(1U << 18U));
  for (int i = 0; i < 20; ++i) {
    add(values, 1);
  }
  const EventPtr first = device->record(0);
  device->flush(0);
  device->wait(1, *first);
  finish(1);
  EXPECT_TRUE(device->poll(*first));
}

TEST_P(Conformance, TimesOperationsOnTheHostsClock) {
  compile();
  const Extent values = put(Words(1U << 16U));
  const std::int64_t before = steady_nanoseconds();
  const EventPtr event = add(values, 1, 0, Track::timed);
  await(0, event);
  const Interval interval = device->interval(*event);
  const std::int64_t skew = 1'000'000;
  EXPECT_GE(interval.begin, before - skew);
  EXPECT_GE(interval.end, interval.begin);
  EXPECT_LE(interval.end, steady_nanoseconds() + skew);
}

TEST_P(Conformance, GivesANativeCallItsSlotsAndPassesItsException) {
  const std::uint32_t number = 42;
  const std::array arguments{buffer(allocate(64)), buffer({}), value(number)};
  int calls = 0;
  const Invoke inspect = [](void* counter, const Call& call) {
    EXPECT_NE(call.context, nullptr);
    EXPECT_NE(call.slots[0].data, nullptr);
    EXPECT_EQ(call.slots[1].data, nullptr);
    EXPECT_EQ(*static_cast<const std::uint32_t*>(call.slots[2].data), 42U);
    ++*static_cast<int*>(counter);
  };
  await(0, device->call(0, {inspect, &calls, {}, arguments}, Track::timed));
  EXPECT_EQ(calls, 1);

  const Invoke fail = [](void* /*function*/, const Call& /*call*/) { throw std::range_error("x"); };
  EXPECT_THROW(device->call(0, {fail, nullptr, {}, {}}, Track::end), std::range_error);
  EXPECT_EQ(get(put(counting(4))), counting(4));
}

TEST_P(Conformance, ReplaysAGraphIfItHasThem) {
  compile();
  const Extent values = put(Words(32));
  bool called = false;
  const auto launches = [&] {
    called = true;
    add(values, 1);
    add(values, 2);
  };
  const std::unique_ptr<DeviceGraph> graph = device->build_graph(launches, nullptr);
  EXPECT_EQ(called, graph != nullptr);
  EXPECT_EQ(get(values), Words(32, 0));
  if (graph) {
    device->launch_graph(0, *graph, Track::none);
    device->launch_graph(0, *graph, Track::none);
    EXPECT_EQ(get(values), Words(32, 6));
  }
}

TEST_P(Conformance, AGraphKeepsLaunchesFillsAndCopiesInOrderAndFollowsChanges) {
  compile();
  std::unique_ptr<DeviceGraph> graph;
  // Twice each, so that a graph is updated as well as replaced.
  for (const std::size_t width : {1, 1, 2, 2, 4, 4, 8, 8}) {
    const Extent first = put(Words(96));
    const Extent second = put(Words(98, 9));
    const auto amount = static_cast<std::uint32_t>(memory.size());
    std::array<std::uint8_t, 8> pattern{};
    std::iota(pattern.begin(), pattern.end(), amount);
    const auto operations = [&] {
      device->fill(0, first, std::as_bytes(std::span(pattern).first(width)), Track::none);
      add(first, amount);
      device->copy(0, {second.memory, 4, first.bytes}, first, Track::none);
      add(first, 1);
    };
    graph = device->build_graph(operations, std::move(graph));
    if (!graph) {
      GTEST_SKIP() << "no graphs";
    }
    EXPECT_EQ(get(second), Words(98, 9));
    await(1, device->launch_graph(1, *graph, Track::end));

    Words expected(98, 9);
    for (std::size_t word = 0; word < 96; ++word) {
      std::array<std::uint8_t, 4> bytes{};
      for (std::size_t byte = 0; byte < 4; ++byte) {
        bytes.at(byte) = pattern.at((word * 4 + byte) % width);
      }
      expected[word + 1] = std::bit_cast<std::uint32_t>(bytes) + amount;
    }
    EXPECT_EQ(get(second), expected) << width;
  }
}

TEST_P(Conformance, RunsWorkAgainAfterAGraphFailedToBuild) {
  compile();
  const Extent values = put(Words(32));
  const auto operations = [&] {
    add(values, 1);
    throw Error(ErrorCode::limit_exceeded, "no more");
  };
  if (!error_of([&] { device->build_graph(operations, nullptr); })) {
    GTEST_SKIP() << "no graphs";
  }
  add(values, 2);
  EXPECT_EQ(get(values), Words(32, 2));
}

TEST_P(Conformance, CompilesAndAllocatesOnOtherThreadsWhileItRuns) {
  compile();
  const Extent values = put(Words(32));
  auto other = std::async(std::launch::async, [&] {
    Binary unused;
    const auto scratch = device->allocate(4096);
    const auto stage = device->allocate_pinned(4096);
    return device->compile(request_for("groups"), unused).kernels.size();
  });
  std::uint32_t rounds = 0;
  do {
    await(0, add(values, 1, 0, Track::end));
    ++rounds;
  } while (other.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready);
  EXPECT_EQ(other.get(), 2U);
  EXPECT_EQ(get(values), Words(32, rounds));
}

TEST_P(Conformance, ProgramsAndPinnedMemoryOutliveTheDevice) {
  compile();
  const Extent values = put(counting(32));
  add(values, 5);
  std::byte* host = allocate_pinned(values.bytes);
  await(0, device->download(0, host, values, Track::end));
  memory.clear();
  device.reset();
  EXPECT_EQ(std::memcmp(host, counting(32, 5).data(), values.bytes), 0);
  EXPECT_EQ(kernel("add").signature.parameters.size(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Devices, Conformance, testing::ValuesIn(all_device_choices()),
                         [](const auto& choice) {
                           return choice.param.family + std::to_string(choice.param.index);
                         });

}  // namespace
}  // namespace ceria::detail
