// Factors a symmetric positive definite matrix, and checks the result.

#include "cholesky.hpp"
#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"
#include "test_matrix.hpp"

#include <chrono>
#include <cmath>
#include <iostream>

int main(int argc, char** argv) {
  constexpr std::size_t max_order = 1 << 20;
  std::size_t order = 2048;
  std::size_t tile = 0;
  double diagonal = 0;
  std::string where = "any";
  examples::CommandLine command("cholesky", "Factors a matrix tile by tile.");
  command.option("-n,--order", order, "Rows of the matrix", {1, max_order});
  command.option("--tile", tile, "Rows of a tile; 0 chooses", {0, max_order});
  command.option("--diagonal", diagonal, "The diagonal's value, in place of the order",
                 {-1e100, 1e100});
  command.choice("--on", where, "Where the tasks may run", {"any", "cpu", "device"});

  return command.run(argc, argv, [&](const ceria::Config& config) {
    using ceria::Target;
    const int n = static_cast<int>(order);
    ceria::TaskManager manager{config};
    const cholesky::Cholesky solver(
        manager, where == "any" ? Target::any : (where == "cpu" ? Target::cpu : Target::device));
    const cholesky::Tiling tiling{n, tile == 0 ? solver.tile_for(n) : static_cast<int>(tile)};
    examples::require_memory("--order " + std::to_string(n), tiling.elements(), sizeof(double));
    const cholesky::TiledMatrix a{tiling, manager.allocate<double>(tiling.elements())};
    const cholesky::TestMatrix matrix{command.given("--diagonal") ? diagonal : n};
    matrix.write(manager, a);
    manager.wait();

    const auto start = std::chrono::steady_clock::now();
    solver.factor(a);
    const ceria::View<const double> on_the_host = a.data.read();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    examples::report_processors(manager.stats());

    const double residual = matrix.residual(manager, a);
    std::cout << "order " << n << " in tiles of " << a.tile << ": " << time.count() << " s, "
              << std::pow(n, 3) / 3e9 / time.count() << " GFLOP/s, residual " << residual << '\n';
    if (!(residual <= cholesky::TestMatrix::tolerance(n))) {
      command.complain("the residual is too large");
    }
  });
}
