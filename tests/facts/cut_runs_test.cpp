// Random kernels, cut between the workers and OpenCL devices, against their interpreter.
//
//     facts_test --gtest_filter='CutRuns.*' [--seed S] [--cut N]
#include "tests/facts/cases.hpp"
#include "tests/facts/flags.hpp"
#include "tests/workers/drivers.hpp"

#include <iostream>

namespace ceria::generated {
namespace {

class CutRuns : public test::WithDrivers {
 protected:
  /// Returns whether the task was cut. Every buffer asks for it; the facts say what that means.
  bool run(const Case& launch, const Kernel& kernel, Target target) {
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
      argument.split = argument.count >= launch.range.at(launch.dimensions - 1);
      if (!argument.split && argument.role != detail::Role::in) {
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
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const Bytes& wanted = launch.buffers[index].final;
      EXPECT_EQ(std::memcmp(buffers[index].read().data(), wanted.data(), wanted.size()), 0)
          << "p" << index << " of " << describe(launch);
    }
    return after.cpu_tasks + after.device_tasks > before.cpu_tasks + before.device_tasks + 1;
  }
};

TEST_F(CutRuns, GiveTheResultOfWholeOnes) {
  const std::uint64_t first = flag("--seed", 1);
  const std::uint64_t kernels = flag("--cut", 16);
  std::size_t cut = 0;
  for (std::uint64_t seed = first; seed < first + kernels && !HasFailure(); ++seed) {
    // A new manager has no costs, and so shares its first task between all processors.
    const Case launch = make_cases(seed, {.apart = true, .launches = 1}).at(0);
    machine.reset();
    std::filesystem::remove(folder / "cache/cost-model");
    start("opencl");
    cut += run(launch, machine->register_source(launch.source, launch.entry), Target::any) ? 1 : 0;
  }
  std::cout << kernels << " kernels, " << cut << " cut\n";
  EXPECT_GE(cut, kernels / 8);
}

}  // namespace
}  // namespace ceria::generated
