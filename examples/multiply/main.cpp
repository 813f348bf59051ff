// One loop on every processor: `split` shares it out, and views reach buffers from the host.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"

#include <ceria/ceria.hpp>

#include <iostream>
#include <stdexcept>

namespace {

/// A buffer that counts from 1 to `period` over and over.
ceria::Buffer<float> sawtooth(ceria::TaskManager& manager, std::size_t length, std::size_t period) {
  ceria::Buffer<float> buffer = manager.allocate<float>(length);
  const ceria::View<float> view = buffer.write();
  for (std::size_t i = 0; i < length; ++i) {
    view[i] = static_cast<float>(1 + i % period);
  }
  return buffer;
}

void run(const ceria::Config& config, std::size_t length, ceria::Target target) {
  examples::require_memory("--length " + std::to_string(length), length, 3 * sizeof(float));
  ceria::TaskManager manager{config};
  const ceria::Kernel multiply = manager.register_task("multiply.cl", "multiply");

  const ceria::Buffer<float> a = sawtooth(manager, length, 1009);
  const ceria::Buffer<float> b = sawtooth(manager, length, 1013);
  const ceria::Buffer<float> product = manager.allocate<float>(length);
  // Without `split`, Ceria would share only a loop with much more data.
  manager.create_task(multiply).on(target).iterate(length, in(a), in(b), split(out(product)));

  const ceria::View<const float> result = product.read();  // waits for the task
  examples::report_processors(manager.stats());
  for (std::size_t i = 0; i < length; ++i) {
    if (result[i] != static_cast<float>((1 + i % 1009) * (1 + i % 1013))) {
      throw std::runtime_error("wrong product at element " + std::to_string(i));
    }
  }
  std::cout << "multiplied " << length << " pairs\n";
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t length = 1 << 22;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("multiply", "Multiplies two arrays element by element.");
  command.option("--length", length, "Number of elements in each");
  command.target_option(target);
  return command.run(argc, argv, [&](const ceria::Config& config) { run(config, length, target); });
}
