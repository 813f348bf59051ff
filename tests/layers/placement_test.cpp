#include "TaskManager/run/placement.hpp"

#include "TaskManager/device/processors.hpp"
#include "memories.hpp"

namespace ceria::detail {
namespace {

/// A device that placement can ask about, and that is given no work.
class IdleAccelerator final : public Accelerator {
 public:
  IdleAccelerator(std::size_t position, Api api) : Accelerator(position) { info_.api = api; }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] DeviceStats stats() const override { return {}; }
  [[nodiscard]] bool runs_own_code() const override { return false; }
  void open() override {}
  [[nodiscard]] bool is_open() const override { return true; }
  [[nodiscard]] std::size_t capacity() const override { return 64 * tuning::mib; }
  [[nodiscard]] std::size_t alignment() const override { return 1; }
  std::shared_ptr<const Program> build(const BuildRequest& /*request*/,
                                       Builder /*builder*/) override {
    return {};
  }
  void submit(DeviceJob& /*job*/) override { ADD_FAILURE() << "placement has started a job"; }
  void download(const TransferPtr& /*transfer*/) override {
    ADD_FAILURE() << "placement has moved data";
  }
  std::shared_ptr<std::byte> allocate_pinned(std::size_t /*bytes*/) override { return {}; }
  std::shared_ptr<Replica> adopt(const void* /*pointer*/, Span /*shadow*/) override { return {}; }
  std::pair<std::shared_ptr<Replica>, void*> allocate_foreign(Span) override { return {}; }
  std::shared_ptr<void> mark_stream(void* /*stream*/) override { return {}; }
  void stop() override {}

 private:
  DeviceInfo info_;
};

/// A kernel that reads the array, and that one worker or one device may run. Times are made up.
class PlacementLayer : public DirectoryTest {
 protected:
  using Outcome = Placement::Outcome;
  static constexpr Processor gpu = 1;
  static constexpr std::int64_t brief = 200 * tuning::microsecond;
  static constexpr std::int64_t lengthy = 2 * tuning::millisecond;

  PlacementLayer() {
    add_device(Api::opencl);
    const auto kernel = std::make_shared<Implementations>();
    kernel->cost = cost;
    work.body = Work::Body::kernel;
    work.kernel = kernel;
    work.range = 1000;
    work.accesses = {&input, 1};
  }

  Accelerator& add_device(Api api) {
    const std::size_t index = processors.accelerators.size();
    processors.add(std::make_unique<IdleAccelerator>(index, api));
    work.devices.add(index);
    return *processors.accelerators.back();
  }

  Accelerator& device() { return *processors.accelerator(gpu); }

  Demand demand() {
    return {processors, directory, 1, work, work.accesses, whole_window(work), work.devices};
  }

  Outcome choose(Placement& placement, Latch* held) {
    SharePlan plan;
    return placement.choose(demand(), planner, held, false, plan);
  }

  /// Places one run and ends it. It has taken the given time there, or is not timed for 0.
  Processor run(std::int64_t on_cpu = 0, std::int64_t on_gpu = 0) {
    Placement placement;
    EXPECT_EQ(choose(placement, &latch), Outcome::placed);
    const Processor chosen = placement.processor();
    placement.end(demand(), chosen == gpu ? on_gpu : on_cpu);
    return chosen;
  }

  void teach(std::int64_t on_cpu, std::int64_t on_gpu) {
    for (int sample = 0; sample < 3; ++sample) {
      cost->record(cpu_processor, demand().size(), static_cast<double>(on_cpu));
      cost->record(gpu, demand().size(), static_cast<double>(on_gpu));
    }
  }

  Processors processors;
  SharePlanner planner;
  const std::shared_ptr<KernelCost> cost = std::make_shared<KernelCost>(3);
  DataAccess input{at(0, array.size()), &storage, Role::in};
  Work work;
};

TEST_F(PlacementLayer, EachProcessorGetsOneTrialAndOtherTasksAreParked) {
  Placement first;
  Placement second;
  ASSERT_EQ(choose(first, &latch), Outcome::placed);
  ASSERT_EQ(choose(second, &latch), Outcome::placed);
  EXPECT_NE(first.processor(), second.processor());
  EXPECT_TRUE(first.timed() && second.timed());

  Placement third;
  EXPECT_EQ(choose(third, &latch), Outcome::parked);
  EXPECT_EQ(latch.holds, 1);
  const Processor measured = first.processor();
  first.end(demand(), brief);
  EXPECT_EQ(latch.holds, 0);
  EXPECT_EQ(choose(third, &latch), Outcome::placed);
  EXPECT_EQ(third.processor(), measured);
}

TEST_F(PlacementLayer, ATrialThatMeasuresNothingStillLetsTheParkedGo) {
  std::array<Placement, 3> placements;
  for (Placement& placement : placements) {
    choose(placement, &latch);
  }
  ASSERT_EQ(latch.holds, 1);
  placements[0].end(demand(), 0);
  EXPECT_EQ(latch.holds, 0);
}

TEST_F(PlacementLayer, ATaskWithoutALatchIsNeverParked) {
  std::array<Placement, 3> placements;
  for (Placement& placement : placements) {
    EXPECT_EQ(choose(placement, nullptr), Outcome::placed);
  }
}

TEST_F(PlacementLayer, TrialsFindTheFasterProcessor) {
  read_on(device(), span_of(input));
  for (const Processor faster : {cpu_processor, gpu}) {
    work.range = faster == gpu ? 1000 : 100'000;  // a size of which nothing is known
    std::size_t slow_runs = 0;
    for (int round = 0; round < 20; ++round) {
      slow_runs += (faster == gpu ? run(lengthy, brief) : run(brief, lengthy)) != faster ? 1 : 0;
    }
    EXPECT_GE(slow_runs, 1U);
    EXPECT_LE(slow_runs, 2U);  // a first run says little
  }
}

TEST_F(PlacementLayer, ADeviceIsNotTriedIfTheUploadAloneTakesLonger) {
  for (int round = 0; round < 5; ++round) {
    cost->record(cpu_processor, demand().size(), brief);
    EXPECT_EQ(run(), cpu_processor);
  }
}

TEST_F(PlacementLayer, ATimeIsCheckedAgainMoreRarelyIfThatNeedsATransfer) {
  const auto runs_until_doubt = [&] {
    teach(lengthy, brief);
    for (int runs = 0; runs < 1000; ++runs) {
      Offers offers = demand().locate();
      const Guard lock(cost->lock);
      demand().price(*cost, offers);
      if (!offers[1].known) {
        return runs;
      }
      cost->record(cpu_processor, demand().size(), lengthy);
    }
    return 1000;
  };
  device().link.up.guess(static_cast<double>(array.size()) / (4 * lengthy));
  const int with_upload = runs_until_doubt();
  EXPECT_GT(with_upload, 400);
  EXPECT_LT(with_upload, 1000);
  read_on(device(), span_of(input));
  EXPECT_LT(runs_until_doubt(), 100);
}

TEST_F(PlacementLayer, AKernelOfEqualCostFollowsItsData) {
  teach(brief, brief);
  EXPECT_EQ(run(), cpu_processor);
  write_on(device(), span_of(input));
  EXPECT_EQ(run(), gpu);
}

TEST_F(PlacementLayer, AnUploadPaysIfManyUsesShareIt) {
  teach(2 * brief, brief);
  EXPECT_EQ(run(), cpu_processor);
  input.reuse = 50;
  EXPECT_EQ(run(), gpu);
}

TEST_F(PlacementLayer, AFillFollowsItsData) {
  work.kernel = nullptr;
  work.body = Work::Body::fill;
  input.role = Role::discard;
  EXPECT_EQ(run(), cpu_processor);
  write_on(device(), span_of(input));
  EXPECT_EQ(run(), gpu);
}

TEST_F(PlacementLayer, ABacklogSendsTasksToTheSlowerProcessor) {
  teach(lengthy, brief);
  read_on(device(), span_of(input));
  std::array<Placement, 20> placements;
  for (Placement& placement : placements) {
    ASSERT_EQ(choose(placement, &latch), Outcome::placed);
  }
  const auto on_cpu = std::ranges::count(placements, cpu_processor, &Placement::processor);
  EXPECT_EQ(placements[0].processor(), gpu);
  EXPECT_TRUE(on_cpu == 1 || on_cpu == 2) << on_cpu;
  for (Placement& placement : placements) {
    placement.end(demand(), 0);
  }
  EXPECT_EQ(device().backlog, 0);
  EXPECT_EQ(processors.cpu_backlog, 0);
}

TEST_F(PlacementLayer, ALostDeviceGetsNoTasks) {
  teach(lengthy, brief);
  EXPECT_EQ(run(), gpu);
  device().lost = true;
  EXPECT_EQ(run(), cpu_processor);
  work.on_cpu = false;
  Placement placement;
  EXPECT_EQ(choose(placement, &latch), Outcome::nowhere);
}

TEST_F(PlacementLayer, OfACardsTwoApisTheOneWithTheDataMakesTheOffer) {
  Accelerator& cuda = add_device(Api::cuda);
  cuda.twin = &device();
  device().twin = &cuda;
  work.on_cpu = false;
  EXPECT_EQ(demand().locate().size(), 1U);
  EXPECT_EQ(run(), cuda.index + 1);
  read_on(device(), span_of(input));
  EXPECT_EQ(run(), gpu);
}

}  // namespace
}  // namespace ceria::detail
