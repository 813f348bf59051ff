// The problem of the TeaLeaf benchmark: heat flows along a crooked pipe in a dense square.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"
#include "examples/implicit_heat/conduction.hpp"

#include <iomanip>
#include <iostream>

int main(int argc, char** argv) {
  std::size_t cells = 250;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command(
      "implicit_heat",
      "Conducts heat by implicit steps, and prints the sum of u x density x area.");
  command.option("--cells", cells, "Cells along each side", {1, 1'000'000});
  command.target_option(target);
  return command.run(argc, argv, [&](const ceria::Config& config) {
    examples::require_memory("--cells " + std::to_string(cells), cells * cells, 7 * sizeof(double));
    ceria::TaskManager manager{config};
    const implicit_heat::Conduction problem(manager, cells, target);
    problem.whole.replay().wait();
    if (problem.going.read()[0] != 0) {
      throw std::runtime_error("conjugate gradients did not converge");
    }
    examples::report_processors(manager.stats());
    std::cerr << implicit_heat::steps << " steps took " << problem.iterations.read()[0]
              << " iterations\n";
    std::cout << std::setprecision(15) << std::showpoint << problem.total.read()[0] << '\n';
  });
}
