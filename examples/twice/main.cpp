// The smallest whole program: one kernel, changing the program's own array in place.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"

#include <ceria/ceria.hpp>

#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

void run(const ceria::Config& config, std::size_t length, ceria::Target target) {
  examples::require_memory("--length " + std::to_string(length), length, sizeof(float));
  std::vector<float> values(length);
  for (std::size_t i = 0; i < length; ++i) {
    values[i] = static_cast<float>(i);
  }

  ceria::TaskManager manager{config};
  const ceria::Kernel twice = manager.register_task("twice.cl", "twice");
  manager.create_task(twice).on(target).iterate(length, manager.wrap(values));
  manager.wait();
  examples::report_processors(manager.stats());

  for (std::size_t i = 0; i < length; ++i) {
    if (values[i] != 2 * static_cast<float>(i)) {
      throw std::runtime_error("wrong result at element " + std::to_string(i));
    }
  }
  std::cout << "doubled " << length << " elements\n";
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t length = 1 << 20;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("twice", "Doubles every element of an array.");
  command.option("--length", length, "Number of elements");
  command.target_option(target);
  return command.run(argc, argv, [&](const ceria::Config& config) { run(config, length, target); });
}
