// The code of Ceria's own compiler on a card that is reached by both APIs.
#include "Runtime/assemble.hpp"
#include "TaskManager/api/core.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

/// The parameter says whether the card is a real one.
class OwnCode : public Workers, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !has_cuda()) {
      GTEST_SKIP() << "no CUDA device";
    }
    folder.write("k.cl", R"(
      kernel void gather(global const int* at, global const int* from, global int* to) {
        to[get_global_id(0)] = from[at[get_global_id(0)]];
      }
      kernel void add(global int* v) { v[get_global_id(0)] += 1; }
      kernel void ignore(global const int* unread, global int* v) { v[get_global_id(0)] += 1; }
      kernel void mark(global const int* at, global int* v) { v[*at] = 1; }
      kernel void special(global int* v) { __asm__ volatile("membar.gl;"); *v = 7; })");
    folder.write("k.cu", "__global__ void add(int* v) { v[threadIdx.x] += 1; }");
    if (GetParam()) {
      card.emplace(config("auto"));
      return;
    }
    detail::Devices both;
    for (const fake::Device& device : {opencl_, cuda_}) {
      teach(device);
      both.push_back(device.connect());
    }
    card.emplace(
        detail::assemble(fake::default_settings(), std::move(both), detail::own_compiler()));
  }

  Kernel get(const std::string& entry) { return card->register_task("k.cl", entry); }
  TaskBuilder<Kernel> on_card(const Kernel& kernel) {
    return card->create_task(kernel).on(Target::device);
  }
  [[nodiscard]] DeviceStats under(const std::string& id) const {
    const std::vector<DeviceStats> all = card->stats().devices;
    return *std::ranges::find(all, id, &DeviceStats::id);
  }
  Buffer<int> holding(const std::vector<int>& values) {
    Buffer<int> buffer = card->allocate<int>(values.size());
    std::ranges::copy(values, buffer.write().begin());
    return buffer;
  }

  std::optional<TaskManager> card;

 private:
  static void teach(const fake::Device& device) {
    const auto input = fake::buffer<const int>();
    device.add_kernel("gather", {input, input, fake::buffer<int>()}, [](const fake::Call& call) {
      for (std::size_t i = 0; i < call.range[0]; ++i) {
        const int at = call.buffer<int>(0)[i];
        if (static_cast<std::size_t>(at) >= call.value<std::size_t>(5) / sizeof(int)) {
          return call.report({1, std::int64_t{4} * at});
        }
        call.buffer<int>(2)[i] = call.buffer<int>(1)[at];
      }
    });
    device.add_kernel("add", {fake::buffer<int>()}, [](const fake::Call& call) {
      std::ranges::for_each(call.buffer<int>(0), [](int& value) { ++value; });
    });
    device.add_kernel("ignore", {input, fake::buffer<int>()}, [](const fake::Call& /*call*/) {});
    device.add_kernel("mark", {input, fake::buffer<int>()}, [](const fake::Call& call) {
      const auto at = static_cast<std::size_t>(call.buffer<int>(0)[0]);
      if (at >= call.buffer<int>(1).size()) {
        throw std::out_of_range("illegal address");
      }
      call.buffer<int>(1)[at] = 1;
    });
    device.add_kernel("special", {fake::buffer<int>()},
                      [](const fake::Call& call) { call.buffer<int>(0)[0] = 7; });
  }

  fake::Device opencl_{{.uuid = "card"}};
  fake::Device cuda_{{.api = Api::cuda, .uuid = "card", .takes_ptx = true}};
};

TEST_P(OwnCode, BothLanguagesShareTheCardsMemoryAndLeaveOpenClClosed) {
  const auto values = holding({1, 2, 3});
  on_card(get("add")).iterate(3, values);
  on_card(card->register_task("k.cu", "add")).iterate(3, values);
  on_card(get("add")).iterate(3, values).wait();
  EXPECT_EQ(card->stats().bytes_uploaded, 3 * sizeof(int));
  EXPECT_EQ(card->stats().bytes_downloaded, 0U);
  EXPECT_EQ(contents(values), (std::vector{4, 5, 6}));
  EXPECT_EQ(under("cuda:0").device_tasks, 3U);
  EXPECT_FALSE(card->core().processors.find("opencl:0").is_open());
}

TEST_P(OwnCode, AFreshBufferIsNotUploadedThoughTheWorkersMightHaveWrittenIt) {
  const auto values = card->allocate<int>(1 << 22);
  card->iterate(get("add"), values.size(), values).wait();
  ASSERT_EQ(under("cuda:0").device_tasks, 1U);
  EXPECT_EQ(card->stats().bytes_uploaded, 0U);

  const auto few = card->allocate<int>(4);
  card->iterate(get("add"), few.size(), few).wait();
  on_card(get("add")).iterate(few.size(), few);
  EXPECT_EQ(contents(few), std::vector(4, 2));
}

TEST_P(OwnCode, ALoopRunsWholeOnceAllThatItReadsIsOnTheCard) {
  std::vector<int> unread(32 << 20);
  std::vector<int> values(1 << 22);
  const auto lent = std::pair(card->wrap(unread), card->wrap(values));
  auto task = on_card(get("ignore"));
  task.iterate(values.size(), lent.first, lent.second).wait();
  const std::uint64_t pieces = under("cuda:0").device_tasks;
  EXPECT_GT(pieces, 1U);
  task.iterate(values.size(), lent.first, lent.second).wait();
  EXPECT_EQ(under("cuda:0").device_tasks, pieces + 1);
}

TEST_P(OwnCode, OpenClRunsWhatAsksForItOrNeedsIt) {
  const auto values = holding({1});
  const Kernel add = get("add");
  on_card(get("special")).iterate(1, inout(values));
  card->create_task(add)
      .on(*std::ranges::find(card->devices(), Api::opencl, &DeviceInfo::api))
      .iterate(1, values);
  on_card(add).iterate(1, values);
  EXPECT_EQ(contents(values), std::vector{9});
  EXPECT_EQ(under("opencl:0").device_tasks, 2U);
}

TEST_P(OwnCode, AFaultSkipsItsDependantsAndTheDeviceGoesOn) {
  const Kernel gather = get("gather");
  const Kernel add = get("add");
  const auto from = holding({5, 6});
  const auto other = holding({0, 0});
  for (int round = 1; round <= 300; ++round) {
    const auto to = card->allocate<int>(2);
    const Task wrong = on_card(gather).iterate(2, holding({1, 1 + round}), from, to);
    const Task dependant = on_card(add).iterate(2, to);
    on_card(add).iterate(2, other);
    const std::string message = "k.cl:3: gather reads from[" + std::to_string(1 + round) + "]";
    ASSERT_TRUE(fails_with(ErrorCode::out_of_bounds, {message}, [&] { wrong.wait(); }));
    ASSERT_TRUE(fails_with(ErrorCode::out_of_bounds, {message}, [&] { dependant.wait(); }));
    ASSERT_TRUE(fails_with(ErrorCode::out_of_bounds, {message}, [&] { contents(to); }));
    on_card(gather).iterate(2, holding({1, 0}), from, out(to));
    ASSERT_EQ(contents(to), (std::vector{6, 5}));
  }
  EXPECT_EQ(contents(other), (std::vector{300, 300}));
}

TEST_P(OwnCode, ManyCheckedTasksInFlightEachHearOfTheirOwnFault) {
  const Kernel gather = get("gather");
  const auto from = holding({5});
  std::vector<std::pair<Buffer<int>, Buffer<int>>> all;
  all.reserve(700);
  for (int task = 0; task < 700; ++task) {
    all.emplace_back(holding({task % 7 == 0 ? task + 1 : 0}), holding({0}));
  }
  for (const auto& [at, to] : all) {
    on_card(gather).iterate(1, at, from, to);
  }
  for (int task = 0; task < 700; ++task) {
    const auto read = [&] { EXPECT_EQ(contents(all[task].second), std::vector{5}); };
    if (task % 7 != 0) {
      read();
    } else {
      EXPECT_TRUE(
          fails_with(ErrorCode::out_of_bounds, {"from[" + std::to_string(task + 1) + "]"}, read));
    }
  }
}

TEST_P(OwnCode, AReplayEndsAtItsFirstFaultAndCanRunAgain) {
  const Kernel gather = get("gather");
  const Kernel add = get("add");
  const auto from = holding(counting<int>(40));
  const auto at = holding({0});
  const auto to = holding({0});
  const Graph graph = card->record([&] {
    on_card(add).iterate(1, at);
    on_card(gather).iterate(1, at, from, to);
  });
  graph.replay(30).wait();
  EXPECT_EQ(contents(to), std::vector{30});
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"from[40]"}, [&] { graph.replay(30).wait(); }));
  EXPECT_THROW(contents(to), Error);
  card->fill(at, 3);
  card->fill(to, 0);
  graph.replay(30).wait();
  EXPECT_EQ(contents(to), std::vector{33});
}

TEST_P(OwnCode, AKernelWithoutChecksNeverSeesWhatAFaultHasSpoiled) {
  const Kernel gather = get("gather");
  const Kernel trusting = card->register_task("k.cl", "mark", {.unchecked = true});
  const auto at = holding({9});
  const auto from = holding({0, 1});
  const auto to = holding({1 << 30});
  const auto marks = holding({0, 0});
  const Graph graph = card->record([&] {
    on_card(gather).iterate(1, at, from, to);
    on_card(trusting).iterate(1, to, marks);
  });
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"from[9]"}, [&] { graph.replay(3).wait(); }));
  EXPECT_FALSE(under("cuda:0").lost);
  card->fill(at, 1);
  card->fill(to, 0);
  card->fill(marks, 0);
  graph.replay(3).wait();
  EXPECT_EQ(contents(marks), (std::vector{0, 1}));
}

TEST_P(OwnCode, ChecksAreCompiledOnlyWhenATaskNeedsThem) {
  const Kernel gather = get("gather");
  const auto values = holding({0});
  on_card(get("add")).iterate(1, values).wait();
  EXPECT_EQ(under("cuda:0").programs_compiled, 1U);
  for (int turn = 0; turn < 2; ++turn) {
    on_card(gather).iterate(1, holding({0}), values, card->allocate<int>(1)).wait();
  }
  EXPECT_EQ(under("cuda:0").programs_compiled, 2U);
}

INSTANTIATE_TEST_SUITE_P(, OwnCode, testing::Bool(),
                         [](const auto& instance) { return instance.param ? "gpu" : "fake"; });

}  // namespace
}  // namespace ceria::test
