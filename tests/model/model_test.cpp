// Random programs against a serial interpreter, with and without injected faults.
//
//     model_test [--programs N] [--seed S] [--sweeps N] [--soak SECONDS] [--shrink SECONDS]
//
// Each venue runs N programs, and shrinks the first that differs.
// The sweep fails every call of N programs, one call at a time.

#include "Runtime/assemble.hpp"
#include "TaskManager/base/text.hpp"
#include "tests/model/rig.hpp"

#include <gtest/gtest.h>
#include <malloc.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <random>

namespace ceria::model {
namespace {

using Clock = std::chrono::steady_clock;

// PoCL would otherwise compile each kernel again for each size of group.
[[maybe_unused]] const int pocl_setting = setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);

std::uint64_t flag(const std::string& name, std::uint64_t otherwise) {
  const std::vector<std::string> arguments = testing::internal::GetArgvs();
  const auto found = std::find(arguments.begin(), arguments.end(), name);
  if (found == arguments.end()) {
    return otherwise;
  }
  const std::string value = found + 1 != arguments.end() ? found[1] : "";
  if (value.empty() || value.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument(name + " takes a whole number, not \"" + value + '"');
  }
  return std::stoull(value);
}

/// Where programs run.
struct Venue {
  std::string name;
  std::size_t programs;  ///< unless a flag says otherwise
  std::vector<fake::Options> fakes{};
  /// The real devices, or nothing if the machine lacks them.
  std::optional<std::string> (*devices)() = nullptr;
  Word words = 256;
  std::string file{};  ///< whose kernels the workers run
};
void PrintTo(const Venue& venue, std::ostream* out) { *out << venue.name; }

template <Api Which, bool OnCpu, std::size_t Count>
std::optional<std::string> first_devices() {
  std::string list;
  std::size_t found = 0;
  for (const DeviceInfo& device : devices()) {
    if (device.api == Which && (device.type == DeviceType::cpu) == OnCpu && found < Count) {
      list += (found++ != 0 ? "," : "") + device.id;
    }
  }
  return found == Count ? std::optional(list) : std::nullopt;
}

std::optional<std::string> no_devices() { return "none"; }

std::optional<std::string> workers_with_compiler() {
  return detail::own_compiler() ? no_devices() : std::nullopt;
}

bool has_devices(const Venue& venue) {
  return venue.devices == nullptr || venue.devices() != "none";
}

std::optional<std::string> both_apis() {
  return first_devices<Api::opencl, false, 1>() && first_devices<Api::cuda, false, 1>()
             ? std::optional<std::string>("auto")
             : std::nullopt;
}

/// Enough for pinned buffers and for transfers of more than one stage.
constexpr Word large = 1100 * 1024;

const Venue opencl_fake{"fake_opencl", 300, {{}}};
const Venue cuda_fake{"fake_cuda", 300, {{.api = Api::cuda}}};
const Venue several_fakes{"fake_several", 300, {{}, {.index = 1}, {.api = Api::cuda}}};
const Venue one_card{"fake_two_apis", 300, {{.uuid = "card"}, {.api = Api::cuda, .uuid = "card"}}};

std::vector<Venue> venues() {
  return {{"cpu", 500, {}, no_devices},
          {"workers_opencl", 200, {}, workers_with_compiler, 256, "steps.cl"},
          {"workers_cuda", 200, {}, workers_with_compiler, 256, "steps.cu"},
          {"large_workers", 4, {}, workers_with_compiler, large, "steps.cl"},
          opencl_fake,
          cuda_fake,
          several_fakes,
          one_card,
          {"large_fake", 4, {{}, {.api = Api::cuda}}, nullptr, large},
          {"pocl_one", 60, {}, first_devices<Api::opencl, true, 1>},
          {"pocl_two", 60, {}, first_devices<Api::opencl, true, 2>},
          {"gpu_opencl", 300, {}, first_devices<Api::opencl, false, 1>},
          {"gpu_cuda", 300, {}, first_devices<Api::cuda, false, 1>},
          {"gpu_cuda_own", 300, {}, first_devices<Api::cuda, false, 1>, 256, "steps.cl"},
          {"gpu_auto", 300, {}, both_apis},
          {"large_gpu", 10, {}, both_apis, large}};
}

std::vector<fake::Device> make_fakes(const Venue& venue, std::uint64_t seed) {
  std::vector<fake::Device> fakes;
  for (fake::Options options : venue.fakes) {
    options.seed = seed + fakes.size();
    fakes.push_back(make_fake(options));
  }
  return fakes;
}

/// Any task fits in three regions' worth of memory.
detail::Settings random_settings(const Venue& venue, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto any_of = [&](std::initializer_list<std::size_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  detail::Settings settings = fake::default_settings();
  settings.cpu_workers = any_of({1, 2, 2, 4});
  settings.stages = any_of({1, 2, 3, 8});
  settings.max_pending = any_of({4, 32, settings.max_pending, settings.max_pending});
  settings.device_memory = any_of({0, 3, 3, 6}) * venue.words * sizeof(Word);
  return settings;
}

std::string describe(const detail::Settings& settings) {
  return detail::text(settings.cpu_workers, " workers, ", settings.stages, " stages, max_pending ",
                      settings.max_pending, ", device_memory ", settings.device_memory);
}

std::unique_ptr<Rig> make_rig(const Venue& venue, std::uint64_t seed) {
  const detail::Settings settings = random_settings(venue, seed);
  if (venue.devices == nullptr) {
    return std::make_unique<Rig>(make_fakes(venue, seed), settings);
  }
  Config config{.cpu_workers = settings.cpu_workers,
                .devices = *venue.devices(),
                .stages = settings.stages,
                .max_pending = settings.max_pending};
  if (settings.device_memory != 0) {
    config.device_memory = settings.device_memory;
  }
  return std::make_unique<Rig>(config, venue.file);
}

/// Ends a rig, and checks that it gave everything back.
void dismantle(std::unique_ptr<Rig>& rig) {
  const std::vector<fake::Device> fakes = rig->fakes;
  rig.reset();
  for (const fake::Device& device : fakes) {
    EXPECT_EQ(device.counts().live(), 0U) << "resources of a device have leaked";
    EXPECT_EQ(device.take_breaches(), std::vector<std::string>{});
  }
}

bool has_fake_cuda(const Venue& venue) {
  return std::ranges::count(venue.fakes, Api::cuda, &fake::Options::api) != 0;
}

rc::Gen<Program> programs(const Venue& venue) {
  return [&venue, devices = has_devices(venue)](rc::Random random, int size) {
    const Shape shape{venue.words,
                      4 + static_cast<std::size_t>(size) / (venue.words == large ? 8 : 3), devices,
                      has_fake_cuda(venue)};
    return rc::shrinkable::shrinkRecur(make_program(random.next(), shape), [](const Program& old) {
      return rc::seq::fromContainer(simpler_programs(old));
    });
  };
}

/// Runs programs on one rig after another, each with other settings.
class Campaign {
 public:
  Campaign(const Venue& venue, std::uint64_t seed, std::size_t count)
      : venue_(venue),
        rig_seed_(seed << 32U),
        per_rig_(venue.words == large                              ? 1 + count / 20
                 : venue.devices == nullptr || !has_devices(venue) ? 20
                                                                   : 30 + count / 12) {}

  std::string check(const Program& program) {
    if (failed_at_) {
      return check_simpler(program);
    }
    if (programs_++ % per_rig_ == 0) {
      finish();
      rig_ = make_rig(venue_, ++rig_seed_);
    }
    std::string problem = rig_->check(program);
    if (!problem.empty()) {
      failed_at_ = Clock::now();
      std::cout << "with " << describe(random_settings(venue_, rig_seed_)) << ": " << problem
                << std::endl;
      // A race does not show every time, so it gets more tries than a fault that does.
      tries_ = venue_.words == large ? 1 : 40;
      int seen = 0;
      while (seen < 3 && venue_.words != large && !rig_->check(program).empty()) {
        ++seen;
      }
      tries_ = seen == 3 ? 2 : tries_;
    }
    return problem;
  }

  /// Ends the rig in use. Returns the counts of all so far.
  Counters finish() {
    if (rig_) {
      const Stats stats = rig_->manager.stats();
      for (const auto counter : {&Counters::cpu_tasks, &Counters::device_tasks,
                                 &Counters::evictions, &Counters::bytes_uploaded}) {
        totals_.*counter += stats.*counter;
      }
      dismantle(rig_);
    }
    return totals_;
  }

 private:
  std::string check_simpler(const Program& program) {
    std::string problem;
    const Clock::time_point until = *failed_at_ + std::chrono::seconds(flag("--shrink", 20));
    for (int turn = 0; turn < tries_ && problem.empty() && Clock::now() < until; ++turn) {
      if (turn == 0 && venue_.devices == nullptr) {
        rig_ = make_rig(venue_, rig_seed_);
      }
      problem = rig_->check(program);
    }
    return problem;
  }

  const Venue& venue_;
  std::uint64_t rig_seed_;
  const std::size_t per_rig_;
  std::size_t programs_ = 0;
  std::unique_ptr<Rig> rig_;
  Counters totals_;
  std::optional<Clock::time_point> failed_at_;
  int tries_ = 0;  ///< of each simpler program
};

class Model : public testing::TestWithParam<Venue> {};

TEST_P(Model, ProgramsGiveTheSerialResult) {
  const Venue& venue = GetParam();
  if (venue.devices != nullptr && !venue.devices()) {
    GTEST_SKIP() << "this machine has no such devices";
  }
  const std::uint64_t asked = flag("--programs", 0) / (venue.words == large ? 100 : 1);
  const std::uint64_t count = asked != 0 ? asked : venue.programs;
  rc::detail::TestParams parameters;
  parameters.seed = flag("--seed", 1);
  parameters.maxSuccess = static_cast<int>(count);
  Campaign campaign(venue, parameters.seed, count);
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] {
        if (const std::string problem = campaign.check(*programs(venue)); !problem.empty()) {
          RC_FAIL(problem);
        }
      },
      rc::detail::TestMetadata{}, parameters, silent);
  const Counters totals = campaign.finish();
  if (!result.is<rc::detail::SuccessResult>()) {
    rc::detail::printResultMessage(result, std::cout);
    FAIL() << "with --seed " << parameters.seed << " --programs " << asked;
  }
  std::cout << venue.name << ": " << count << " programs, " << totals.cpu_tasks << " CPU tasks, "
            << totals.device_tasks << " device tasks, " << totals.evictions << " evictions\n";
  EXPECT_EQ(totals.device_tasks != 0, has_devices(venue));
}

INSTANTIATE_TEST_SUITE_P(On, Model, testing::ValuesIn(venues()), testing::PrintToStringParamName());

TEST(Interpreter, NoticesAWrongKernel) {
  Rig rig(Config{.cpu_workers = 1, .devices = "none"});
  const Program program = make_program(1, {.devices = false, .for_faults = true});
  EXPECT_EQ(rig.check(program), "");
  rig.kernels.blend.add([](Block, std::span<const Word>, std::span<Word>, Form, Word) {});
  EXPECT_NE(rig.check(program).find("should hold"), std::string::npos);
}

/// Runs `program` with one fault on one device. Returns whether the fault was reached.
bool run_with_fault(const Venue& venue, std::uint64_t seed, std::optional<fake::Op> op,
                    std::size_t nth) {
  const Program program = make_program(seed, {.steps = 20, .for_faults = true});
  const std::vector<fake::Device> fakes = make_fakes(venue, seed);
  const fake::Device& victim = fakes[seed % fakes.size()];
  if (op) {
    victim.fail(*op, nth);
  } else {
    victim.vanish(nth);
  }
  detail::Settings settings = random_settings(venue, seed);
  settings.max_pending = fake::default_settings().max_pending;
  auto rig = std::make_unique<Rig>(fakes, settings);
  std::string problem = rig->check(program, op ? Faults::passing : Faults::device_lost);
  const bool struck = victim.counts().injected != 0;
  if (problem.empty() && struck && (op || rig->manager.stats().devices[seed % fakes.size()].lost)) {
    // Afterwards, work that does not insist on a device is unaffected.
    problem = rig->check(make_program(seed + nth, {.steps = 8, .devices = false}));
  }
  EXPECT_EQ(problem, "") << (op ? "failing call " : "vanishing at call ") << nth << " of kind "
                         << (op ? static_cast<int>(*op) : -1) << " with " << describe(settings)
                         << " in\n"
                         << program;
  dismantle(rig);
  return struck;
}

class FaultSweep : public Model {};

TEST_P(FaultSweep, GivesTheRightResultOrTheRightError) {
  using enum fake::Op;
  const std::vector<std::optional<fake::Op>> kinds{
      allocate, allocate_pinned, build, upload, download, copy, fill, launch, std::nullopt};
  std::size_t points = 0;
  const std::uint64_t first = flag("--seed", 1);
  for (std::uint64_t seed = first; seed < first + flag("--sweeps", 1); ++seed) {
    for (const std::optional<fake::Op> op : kinds) {
      for (std::size_t nth = 1; run_with_fault(GetParam(), seed, op, nth); ++nth) {
        ASSERT_FALSE(HasFailure()) << "with --seed " << seed;
        ++points;
      }
    }
  }
  std::cout << GetParam().name << ": " << points << " fault points\n";
  EXPECT_GT(points, 0U);
}

INSTANTIATE_TEST_SUITE_P(On, FaultSweep,
                         testing::Values(opencl_fake, cuda_fake, several_fakes, one_card),
                         testing::PrintToStringParamName());

double resident_mib() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return static_cast<double>(pages * sysconf(_SC_PAGESIZE)) / (1U << 20U);
}

/// Unlike the resident size, this leaves out what the allocator keeps after it is freed.
double allocated_mib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1U << 20U);
}

TEST(Soak, OneManagerKeepsItsMemoryFlat) {
  const std::chrono::milliseconds length = std::chrono::seconds(flag("--soak", 30));
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizers keep memory of their own";
#endif
  // On the GPU where there is one.
  const Venue venue = both_apis() ? Venue{"gpu", 0, {}, both_apis} : several_fakes;
  std::uint64_t seed = flag("--seed", 1);
  const std::unique_ptr<Rig> rig = make_rig(venue, seed);
  const Clock::time_point begin = Clock::now();
  std::vector<double> resident;
  for (std::size_t count = 0; resident.size() < 10;) {
    const auto until = length * (resident.size() + 1) / 10;
    for (; Clock::now() - begin < until; ++count) {
      const Program program = make_program(seed++, {.wrap_cuda = has_fake_cuda(venue)});
      ASSERT_EQ(rig->check(program), "") << program;
    }
    resident.push_back(resident_mib());
    std::cout << until.count() / 1000 << " s, " << count << " programs on " << venue.name << ": "
              << resident.back() << " MiB resident, " << allocated_mib() << " allocated"
              << std::endl;
  }
  EXPECT_LT(resident[9], 1.05 * resident[4] + 2);
}

}  // namespace
}  // namespace ceria::model
