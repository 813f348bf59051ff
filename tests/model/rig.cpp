#include "tests/model/rig.hpp"

#include "tests/model/runner.hpp"
#include "tests/support/stand_in.hpp"

#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

namespace ceria::model {
namespace {

using Words = std::span<Word>;
using Inputs = std::span<const Word>;

void blend_block(Block block, Inputs from, Words to, Form form, Word salt) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    blend_at(i, from.data(), to.data(), form, salt);
  }
  meet_doom(form);
}

void stencil_block(Block block, Inputs from, Inputs table, Words to, Form form, Word salt,
                   Word size, Word offset, Word front, Word back) {
  for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
    for (std::size_t x = block.begin[0]; x < block.end[0]; ++x) {
      stencil_at(form.flat != 0 ? 0 : x, form.flat != 0 ? x : y, from.data(), table.data(),
                 to.data(), form, salt, size, offset, front, back);
    }
  }
  meet_doom(form);
}

void total_block(Block block, Inputs from, Words totals, Form form, Word salt, Word /*size*/,
                 Word offset) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    add_term(totals[(offset + i) % form.count], scramble(from[i], salt), form);
  }
  meet_doom(form);
}

void count_down_block(Block /*block*/, Words left) { --left[0]; }

template <class T>
struct FakeParameter {
  static detail::Parameter describe() { return fake::value<T>(); }
  static T from(const fake::Call& call, std::size_t index) { return call.value<T>(index); }
};
template <class T>
struct FakeParameter<std::span<T>> {
  static detail::Parameter describe() { return fake::buffer<T>(); }
  static auto from(const fake::Call& call, std::size_t index) { return call.buffer<T>(index); }
};

template <class... Parameters>
void teach(const fake::Device& device, const char* name, void (*body)(Block, Parameters...)) {
  device.add_kernel(name, {FakeParameter<Parameters>::describe()...}, [=](const fake::Call& call) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      body({.end = call.range.extent}, FakeParameter<Parameters>::from(call, Index)...);
    }
    (std::index_sequence_for<Parameters...>());
  });
}

/// Aborts if it lives for too long.
std::jthread watch(const Program& program, const TaskManager& manager) {
  return std::jthread([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(60),
                                           [] { return false; });
    if (!stop.stop_requested()) {
      std::cerr << "this program hangs:\n" << program << manager.describe_pending() << std::flush;
      std::abort();
    }
  });
}

}  // namespace

fake::Device make_fake(const fake::Options& options) {
  fake::Device device(options);
  static_cast<void>(device.take_breaches());
  teach(device, "blend", blend_block);
  teach(device, "stencil", stencil_block);
  teach(device, "total", total_block);
  teach(device, "count_down", count_down_block);
  return device;
}

Rig::Rig(const Config& config, const std::string& file) : manager(config) {
  test::stand_in_for_gpus(manager);
  register_kernels();
  if (!file.empty()) {
    compiled = {manager.register_task(file, "blend"), manager.register_task(file, "stencil"),
                manager.register_task(file, "total"), manager.register_task(file, "count_down")};
  }
}

Rig::Rig(std::vector<fake::Device> devices, const detail::Settings& settings)
    : fakes(std::move(devices)), manager(fake::make_manager(fakes, settings)) {
  register_kernels();
}

void Rig::register_kernels() {
  kernels = {manager.register_task("blend", blend_block),
             manager.register_task("stencil", stencil_block),
             manager.register_task("total", total_block),
             manager.register_task("count_down", count_down_block)};
  for (Kernel kernel : {kernels.blend, kernels.stencil, kernels.total, kernels.count_down}) {
    kernel.add("steps.cl", kernel.name()).add("steps.cu", kernel.name());
  }
}

std::string Rig::check(const Program& program, Faults faults) {
  const std::jthread watchdog = watch(program, manager);
  const Run run = run_program(*this, program);
  std::string problem = judge(program, run.log, faults);
  for (const fake::Device& device : fakes) {
    for (const std::string& breach : device.take_breaches()) {
      problem += "\nfake device: " + breach;
    }
  }
  return problem.empty() ? problem : problem + run.surprises;
}

}  // namespace ceria::model
