// Each program runs once for each of its allocations and thread starts, with that one failing.

#include "TaskManager/base/thread.hpp"
#include "TaskManager/trace/tracer.hpp"
#include "tests/runtime/heap.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/support/run_program.hpp"

#include <unistd.h>

#include <algorithm>

namespace ceria::test {
namespace {

constexpr std::size_t length = 512;
constexpr int failed = -1;

/// Repeats a call while it is refused, which must have had no effect.
template <class Call>
auto insist(Call call) {
  for (int tries = 0;; ++tries) {
    try {
      return call();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || tries == 8) {
        throw;  // a task has failed
      }
    }
  }
}

void add_one(Ints values) {
  for (int& value : values) {
    ++value;
  }
}

void add_up(ConstInts values, Ints total) {
  total[0] += std::accumulate(values.begin(), values.end(), 0);
}

/// The more stages there are, the smaller is each, and the sooner a fake device has made it.
detail::Settings small_stages(const std::string& trace) {
  detail::Settings settings = fake::default_settings();
  settings.trace = trace;
  settings.stages = 4096;
  settings.device_memory = 3 * length * sizeof(int);
  return settings;
}

/// A new manager, whose kernels run on a fake device if `api` names one.
struct Rig {
  Rig(std::optional<Api> api, const std::string& trace)
      : device({.api = api.value_or(Api::opencl)}),
        manager(fake::make_manager(api ? std::vector{device} : std::vector<fake::Device>(),
                                   small_stages(trace))),
        on_device(api.has_value()) {
    device.add_kernel("add_one", {fake::buffer<int>()},
                      [](const fake::Call& call) { add_one(call.buffer<int>(0)); });
    device.add_kernel(
        "add_up", {fake::buffer<const int>(), fake::buffer<int>()},
        [](const fake::Call& call) { add_up(call.buffer<const int>(0), call.buffer<int>(1)); });
    increment = make_kernel("add_one", &add_one);
    sum = make_kernel("add_up", &add_up);
    values = manager.allocate<int>(length);
    std::ranges::fill(values.write(), 0);
    for (std::size_t begin = 0; begin < length; begin += 32) {
      parts.push_back(values.slice(begin, 32));
    }
  }

  template <class Function>
  Kernel make_kernel(const char* name, Function function) {
    if (!on_device) {
      return manager.register_task(name, function);
    }
    const bool cuda = manager.devices()[0].api == Api::cuda;
    return manager.register_source(cuda ? "__global__ void f();" : "kernel void f();", name);
  }

  /// Each adds 1 to every element.
  Task by_kernel(const Buffer<int>& buffer) {
    return insist([&] { return manager.iterate(increment, buffer.size(), inout(buffer)); });
  }
  Task by_callable(const Buffer<int>& buffer) {
    return insist(
        [&] { return manager.spawn([kept = token](Ints v) { add_one(v); }, inout(buffer)); });
  }

  fake::Device device;
  std::shared_ptr<int> token = std::make_shared<int>();  ///< for callables to capture
  std::array<int, length> own{};
  TaskManager manager;
  const bool on_device;
  Kernel increment;
  Kernel sum;
  Buffer<int> values;
  std::vector<Buffer<int>> parts;  ///< of those
};

/// The value that all elements have, or -2.
int common_value(const Buffer<int>& buffer) {
  const auto view = insist([&] { return buffer.read(); });
  return std::ranges::count(view, view[0]) == std::ssize(view) ? view[0] : -2;
}

class Exhaustion : public testing::TestWithParam<std::optional<Api>> {
 protected:
  // Loading hwloc's plugins would take most of the time of each manager.
  static void SetUpTestSuite() { setenv("HWLOC_PLUGINS_PATH", "", 1); }

  /// `program` leaves `expected` in all of `Rig::values`, unless a task fails for lack of memory.
  void sweep(int expected, void (*program)(Rig&)) {
    ASSERT_EQ(attempt(program, [] {}).value, expected);
    for (const std::int64_t times : {1, 3}) {
      bool reached = true;
      for (std::int64_t nth = 1; reached && !HasFailure(); nth += times) {
        SCOPED_TRACE(testing::Message() << times << " allocations fail from number " << nth);
        const Outcome outcome = attempt(program, [&] { heap::fail(nth, times); });
        reached = outcome.reached;
        EXPECT_TRUE(reached || nth > 1);
        EXPECT_TRUE(outcome.value == expected || outcome.value == failed) << outcome.value;
      }
    }
    for (std::size_t nth = 1; nth <= 2; ++nth) {
      SCOPED_TRACE(testing::Message() << "thread " << nth << " does not start");
      const int value = attempt(program, [&] { detail::Thread::fail_starts(nth, 1); }).value;
      EXPECT_TRUE(value == expected || value == failed) << value;
    }
  }

  std::string trace_file;

 private:
  struct Outcome {
    int value = failed;
    bool reached = false;
  };

  Outcome attempt(void (*program)(Rig&), const std::function<void()>& arm) {
    Rig rig(GetParam(), trace_file);
    Outcome outcome;
    std::exception_ptr thrown;
    arm();
    try {
      program(rig);
      outcome.value = common_value(rig.values);
      rig.manager.wait();
    } catch (...) {
      thrown = std::current_exception();
    }
    outcome.reached = heap::fail(0);
    detail::Thread::fail_starts(0, 0);
    while (thrown) {
      try {
        std::rethrow_exception(std::exchange(thrown, nullptr));
      } catch (const std::exception& cause) {
        const auto* error = dynamic_cast<const Error*>(&cause);
        EXPECT_TRUE(error != nullptr && error->code() == ErrorCode::out_of_memory) << cause.what();
      }
      try {
        rig.manager.wait();
      } catch (...) {
        thrown = std::current_exception();
      }
    }
    EXPECT_TRUE(comes_true([&] { return rig.token.use_count() == 1; }));
    EXPECT_NO_THROW({
      rig.manager.fill(rig.values, 5);
      rig.by_kernel(rig.values);
      rig.by_callable(rig.values);
      EXPECT_EQ(common_value(rig.values), 7);
    });
    return outcome;
  }
};

TEST_P(Exhaustion, Tasks) {
  sweep(3, [](Rig& rig) {
    rig.by_callable(rig.values);
    rig.by_kernel(rig.values.slice(0, 128));
    rig.by_kernel(rig.values.slice(128, length - 128));
    rig.by_callable(rig.values).wait();
  });
}

TEST_P(Exhaustion, Options) {
  sweep(3, [](Rig& rig) {
    const Task first = rig.by_kernel(rig.values);
    for (const Target target : {Target::cpu, Target::io}) {
      insist([&] {
        return rig.manager.create_task([kept = rig.token](Ints v) { add_one(v); })
            .on(target)
            .priority(1)
            .wait_for(first)
            .on_skip([](const std::exception_ptr&) {})
            .spawn(inout(rig.values));
      });
    }
  });
}

TEST_P(Exhaustion, LoopsAndSplits) {
  sweep(2, [](Rig& rig) {
    const auto part = [kept = rig.token](Block block, Ints values) {
      add_one(values.subspan(block.begin[0], block.end[0] - block.begin[0]));
    };
    insist([&] {
      return rig.manager.create_task(part).priority(1).iterate(length, inout(rig.values));
    });
    insist([&] { return rig.manager.iterate(rig.increment, length, split(inout(rig.values))); });
  });
}

TEST_P(Exhaustion, Reductions) {
  sweep(2 * length, [](Rig& rig) {
    const auto total = insist([&] { return rig.manager.allocate<int>(1); });
    rig.by_kernel(rig.values);
    insist([&] {
      return rig.manager.iterate(rig.sum, length, in(rig.values), reduce(total, Reduction::sum));
    });
    insist(
        [&] { return rig.manager.spawn(&add_up, in(rig.values), reduce(total, Reduction::sum)); });
    const int value = common_value(total);
    insist([&] { return rig.manager.fill(rig.values, value); });
  });
}

TEST_P(Exhaustion, Lists) {
  const auto body = [](std::span<const Ints> parts) { std::ranges::for_each(parts, add_one); };
  sweep(1, [](Rig& rig) {
    insist([&] { return rig.manager.spawn(decltype(body)(), inout(rig.parts)); });
  });
}

TEST_P(Exhaustion, Children) {
  sweep(3, [](Rig& rig) {
    const auto parent = [&rig](Ints /*values*/) {
      rig.by_kernel(rig.values).wait();
      std::ranges::for_each(insist([&] { return rig.values.write(); }), [](int& v) { ++v; });
      rig.by_callable(rig.values);
    };
    insist([&] { return rig.manager.spawn(parent, inout(rig.values)); });
  });
}

TEST_P(Exhaustion, WrappedMemory) {
  sweep(3, [](Rig& rig) {
    const auto wrap = [&] { return insist([&] { return rig.manager.wrap(rig.own); }); };
    rig.by_kernel(wrap()).wait();
    rig.by_kernel(insist([&] { return rig.manager.borrow(rig.own); }));
    const Buffer<int> kept = wrap();
    rig.by_kernel(kept);
    insist([&] { kept.prefetch(); });
    kept.release();
    std::ranges::copy(rig.own, insist([&] { return rig.values.write(); }).begin());
  });
}

TEST_P(Exhaustion, Eviction) {
  sweep(2, [](Rig& rig) {
    rig.by_kernel(rig.values);
    rig.by_kernel(insist([&] { return rig.manager.allocate<int>(3 * length); }));
    rig.by_kernel(rig.values);
  });
}

TEST_P(Exhaustion, AFailureAndItsSkippedReader) {
  sweep(4, [](Rig& rig) {
    insist([&] {
      return rig.manager.spawn([](Ints /*values*/) { throw std::bad_cast(); }, out(rig.values));
    });
    rig.by_kernel(rig.values);
    try {
      insist([&] { rig.manager.wait(); });
    } catch (const std::bad_cast&) {
      insist([&] { return rig.manager.fill(rig.values, 4); });
    }
  });
}

TEST_P(Exhaustion, Replays) {
  sweep(10, [](Rig& rig) {
    const Graph inner = insist([&] {
      return rig.manager.record([&] { rig.by_kernel(rig.values), rig.by_kernel(rig.values); });
    });
    const Graph outer = insist([&] {
      return rig.manager.record([&] {
        insist([&] { return inner.replay(2); });
        rig.by_callable(rig.values);
      });
    });
    insist([&] { return outer.replay(2); });
  });
}

TEST_P(Exhaustion, Tracing) {
  const std::string folder = testing::TempDir() + "ceria-exhaustion-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  trace_file = folder + "/trace.json";
  sweep(4, [](Rig& rig) {
    rig.by_callable(rig.values);
    rig.by_kernel(rig.values);
    const Graph graph =
        insist([&] { return rig.manager.record([&] { rig.by_kernel(rig.values); }); });
    insist([&] { return graph.replay(2); });
  });
  EXPECT_GT(std::filesystem::remove_all(folder), 1U);
}

TEST_P(Exhaustion, DeferringAndCancelling) {
  sweep(1, [](Rig& rig) {
    Completion completion;
    std::atomic<bool> deferred{false};
    const auto body = [&](Ints /*values*/) {
      completion = insist([] { return defer(); });
      deferred = true;
    };
    const Task first = insist([&] { return rig.manager.spawn(body, inout(rig.values)); });
    const Task second = insist([&] {
      return rig.manager.create_task([kept = rig.token] { ADD_FAILURE(); }).wait_for(first).spawn();
    });
    EXPECT_TRUE(insist([&] { return second.cancel(); }));
    EXPECT_TRUE(comes_true([&] { return deferred || insist([&] { return first.done(); }); }));
    completion.finish();
    try {
      insist([&] { second.wait(); });
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::cancelled);
    }
    rig.by_kernel(rig.values);
  });
}

TEST_P(Exhaustion, Registering) {
  sweep(1, [](Rig& rig) {
    rig.increment = insist([&] { return rig.make_kernel("add_one", &add_one); });
    rig.increment = insist([&] { return rig.manager.find_task("add_one"); });
    rig.by_kernel(rig.values);
  });
}

std::ptrdiff_t count_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

/// `make` either throws a clean error, or gives a manager that works.
void sweep_making(const std::function<TaskManager()>& make) {
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  const std::ptrdiff_t threads = count_threads();
  for (const std::int64_t times : {1, 3}) {
    bool reached = true;
    for (std::int64_t nth = 1; reached && !testing::Test::HasFailure(); ++nth) {
      SCOPED_TRACE(testing::Message() << times << " allocations fail from number " << nth);
      try {
        heap::fail(nth, times);
        TaskManager manager = make();
        reached = heap::fail(0);
        EXPECT_NO_THROW(manager.spawn([] {}).wait());
      } catch (const Error& error) {
        heap::fail(0);
        EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
      }
      EXPECT_TRUE(comes_true([&] { return count_threads() <= threads; }));
    }
  }
}

TEST(ExhaustionOfAManager, AtItsBeginning) {
  Config config = cpu_only();
  config.cache_dir = "a-relative-folder-with-a-long-name";
  sweep_making([&] { return TaskManager(config); });
}

TEST(ExhaustionOfAManager, AtItsBeginningWithBothApisOfACard) {
  const std::vector devices{fake::Device({.api = Api::opencl, .uuid = "card"}),
                            fake::Device({.api = Api::cuda, .uuid = "card"})};
  sweep_making([&] { return detail::public_call([&] { return fake::make_manager(devices); }); });
}

TEST(ExhaustionOfAManager, AtItsEnd) {
  bool reached = true;
  for (std::int64_t nth = 1; reached && !HasFailure(); ++nth) {
    std::array<int, 1> own{};
    try {
      TaskManager manager(cpu_only());
      heap::fail(nth);
      manager.spawn(&add_one, inout(manager.wrap(own)));
    } catch (const Error& error) {
      own[0] += error.code() == ErrorCode::out_of_memory ? 1 : 2;
    }
    reached = heap::fail(0);
    EXPECT_EQ(own[0], 1) << "allocation " << nth << " fails";
  }
}

TEST(ExhaustionOfATrace, AtAThreadsOnlyEntry) {
  bool reached = true;
  for (std::int64_t nth = 1; reached && !HasFailure(); ++nth) {
    const TemporaryFolder folder;
    detail::trace::Tracer tracer(folder / "run.json", 1, 1 << 16);
    heap::fail(nth);
    try {
      tracer.add(detail::trace::Relation{1, 2});
    } catch (const std::bad_alloc&) {  // the submission is refused
    }
    reached = heap::fail(0);
    tracer.write();
    const bool kept = read_file(folder / "run.json").find("[1,2]") != std::string::npos;
    EXPECT_NE(kept, reached) << "allocation " << nth << " fails";
  }
}

INSTANTIATE_TEST_SUITE_P(On, Exhaustion, testing::Values(std::nullopt, Api::opencl, Api::cuda),
                         [](const auto& machine) {
                           return !machine.param               ? "Cpu"
                                  : machine.param == Api::cuda ? "Cuda"
                                                               : "OpenCl";
                         });

}  // namespace
}  // namespace ceria::test
