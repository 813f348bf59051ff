// Random kernels, as tasks of the workers and of devices, against their interpreter.
//
//     facts_test --gtest_filter='CutRuns.*' [--seed S] [--cut N] [--gpu N]
#include "tests/facts/cases.hpp"
#include "tests/facts/flags.hpp"
#include "tests/workers/drivers.hpp"

#include <iostream>

namespace ceria::generated {
namespace {

class CutRuns : public test::WithEitherApi {
 protected:
  /// Returns whether the task was cut. With `splits`, every buffer asks for it; the facts say what
  /// that means.
  bool run(const Case& launch, const Kernel& kernel, Target target, bool splits = true) {
    const auto& parameters =
        detail::implementations_of(kernel, machine->core())->cpu.signature->parameters;
    Range range;
    range.extent = launch.range;
    range.dimensions = launch.dimensions;
    detail::TaskOptions options{.target = target};
    if (launch.group) {
      options.group_size.emplace(range).extent = *launch.group;
    }
    std::vector<Buffer<std::byte>> buffers;
    std::vector<detail::Argument> arguments;
    for (const Case::Buffer& given : launch.buffers) {
      const auto& buffer = buffers.emplace_back(machine->allocate<std::byte>(given.initial.size()));
      std::memcpy(buffer.write().data(), given.initial.data(), given.initial.size());
      detail::Argument argument = detail::erase(buffer);
      argument.role = given.writable && !given.is_const ? detail::Role::inout : detail::Role::in;
      argument.type = &parameters.at(arguments.size()).type;
      argument.count = given.initial.size() / argument.type->size;
      argument.stride = 1;
      argument.split = splits && argument.count >= launch.range.at(launch.dimensions - 1);
      if (splits && !argument.split && argument.role != detail::Role::in) {
        return false;
      }
      arguments.push_back(argument);
    }
    for (const Case::Scalar& scalar : launch.scalars) {
      arguments.push_back({.role = detail::Role::value,
                           .type = &parameters.at(arguments.size()).type,
                           .data = &scalar.value});
    }
    const Stats before = machine->stats();
    detail::submit(machine->core(), {&options, &range, arguments, &kernel}).wait();
    const Stats after = machine->stats();
    for (std::size_t index = 0; !launch.racy && !launch.out_of_bounds && index < buffers.size();
         ++index) {
      const Bytes& wanted = launch.buffers[index].final;
      EXPECT_EQ(std::memcmp(buffers[index].read().data(), wanted.data(), wanted.size()), 0)
          << "p" << index << " of " << describe(launch);
    }
    return after.cpu_tasks + after.device_tasks > before.cpu_tasks + before.device_tasks + 1;
  }
};

TEST_P(CutRuns, GiveTheResultOfWholeOnes) {
  const std::uint64_t first = flag("--seed", 1);
  const std::uint64_t kernels = flag("--cut", 16);
  std::size_t cut = 0;
  for (std::uint64_t seed = first; seed < first + kernels && !HasFailure(); ++seed) {
    // A new manager has no costs, and so shares its first task between all processors.
    const Case launch =
        make_cases(seed, {.is_cuda = on_cuda() && seed % 3 == 0, .apart = true, .launches = 1})
            .at(0);
    machine.reset();
    std::filesystem::remove(folder / "cache/cost-model");
    start(GetParam());
    cut += run(launch, machine->register_source(launch.source, launch.entry), Target::any) ? 1 : 0;
  }
  std::cout << kernels << " kernels, " << cut << " cut\n";
  EXPECT_GE(cut, kernels / 8);
}

TEST_P(CutRuns, GiveTheOraclesResultOrAFaultOnCuda) {
  if (!on_cuda()) {
    GTEST_SKIP() << "a driver's code has no checks";
  }
  start("cuda:0");
  std::size_t faults = 0;
  std::size_t results = 0;
  for (std::uint64_t first = flag("--seed", 1), end = first + flag("--gpu", 100); first < end;
       first += 25) {
    std::vector<Case> all;
    std::string text;
    for (std::uint64_t seed = first; seed < first + 25; ++seed) {
      std::ranges::move(make_cases(seed, {.is_cuda = first / 25 % 4 == 0}),
                        std::back_inserter(all));
      text += all.back().source;
    }
    std::erase_if(all, [](const Case& launch) { return launch.undefined; });
    for (const Case& launch : all) {
      const auto is_wrong = [](const Touch& t) { return t.needed && !t.inside && !t.wraps; };
      try {
        run(launch, machine->register_source(text, launch.entry), Target::device, false);
        EXPECT_TRUE(launch.racy || std::ranges::none_of(launch.touches, is_wrong))
            << describe(launch);
        ++results;
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::out_of_bounds) << error.what() << describe(launch);
        EXPECT_TRUE(launch.out_of_bounds || launch.racy) << error.what() << describe(launch);
        ++faults;
      }
    }
  }
  std::cout << results << " results, " << faults << " faults\n";
  EXPECT_GT(faults * results, 0U);
}

CERIA_WITH_BOTH_APIS(CutRuns);

}  // namespace
}  // namespace ceria::generated
