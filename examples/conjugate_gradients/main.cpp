// Solves Ax = b for a sparse, symmetric, positive definite A. solver.cpp has all the tasks.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/output_file.hpp"
#include "examples/common/report.hpp"
#include "examples/conjugate_gradients/matrix_market.hpp"
#include "examples/conjugate_gradients/solver.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <optional>
#include <sstream>

namespace {

struct Options {
  std::string matrix;
  std::string right_side;
  std::string output;
  std::size_t side = 64;
  double tolerance = 1e-8;
  std::size_t iterations = 10000;
  std::size_t every = 25;
  ceria::Target target = ceria::Target::any;
  bool time = false;
};

/// Iterates until the stop, and returns the median time of an iteration.
double iterate(const cg::Solver& solver, const Options& options) {
  examples::Progress progress("iterating", 0);
  std::vector<double> times;
  for (CgState state = solver.state(); state.outcome == cg_running;) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t count = std::min(options.every, options.iterations - state.iterations);
    solver.replay(count);
    state = solver.state();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count() / static_cast<double>(count));
    progress.advance(count);
  }
  std::ranges::sort(times);
  return times.empty() ? 0 : times[times.size() / 2];
}

/// Throws unless the iterations have converged, and the true residual bears that out.
void check_outcome(const CgState& state, double residual, double tolerance) {
  std::ostringstream why;
  if (state.outcome == cg_indefinite) {
    why << "the matrix is not positive definite: iteration " << state.iterations
        << " found a direction p for which p'Ap is not above 0";
  } else if (state.outcome == cg_overflowed || !std::isfinite(residual)) {
    why << "the numbers overflowed by iteration " << state.iterations
        << "; the matrix is singular or badly scaled";
  } else if (state.outcome == cg_exhausted) {
    why << "no convergence in " << state.iterations << " iterations: the relative residual is "
        << residual << "; raise --iterations or --tolerance";
  } else if (residual > 10 * tolerance) {
    why << "rounding holds the true relative residual at " << residual << "; raise --tolerance";
  } else {
    return;
  }
  throw std::runtime_error(why.str());
}

/// Reads or builds the matrix, if memory holds it and all that solving takes.
cg::Matrix make_matrix(const Options& options, bool from_file) {
  // The seven vectors, and the solution's text, which doubles as it grows.
  const double row_bytes = 7 * sizeof(double) + (options.output.empty() ? 0 : 2 * 20);
  if (!from_file) {
    examples::require_memory("--side " + std::to_string(options.side),
                             options.side * options.side * options.side,
                             row_bytes + cg::poisson_row_bytes);
    return cg::poisson(options.side);
  }
  cg::Matrix matrix = cg::read_matrix(options.matrix);
  examples::require_memory("solving " + options.matrix, matrix.rows(), row_bytes);
  cg::check_suitable(matrix);
  return matrix;
}

void run(const ceria::Config& config, const Options& options, bool from_file) {
  std::optional<examples::OutputFile> output;
  if (!options.output.empty()) {
    output.emplace(options.output);
  }
  const cg::Matrix matrix = make_matrix(options, from_file);
  const std::vector<double> b = options.right_side.empty()
                                    ? std::vector<double>(matrix.rows(), 1)
                                    : cg::read_vector(options.right_side, matrix.rows());
  cg::Variables variables =
      cg::start(matrix, b, options.tolerance, static_cast<unsigned>(options.iterations));

  ceria::TaskManager manager{config};
  const cg::Solver solver(manager, matrix, variables, options.target);
  const double time = iterate(solver, options);
  manager.wait();
  examples::report_processors(manager.stats());

  const std::vector<double> x = variables.solution();
  const double residual = cg::relative_residual(matrix, x, b);
  check_outcome(variables.state[0], residual, options.tolerance);
  if (output) {
    const std::string text = cg::vector_text(x);
    output->write(std::as_bytes(std::span(text)));
    output->commit();
  }
  // The solution may be going to standard output.
  std::ostream& summary = output ? std::cerr : std::cout;
  summary << "solved " << matrix.rows() << " unknowns in " << variables.state[0].iterations
          << " iterations: relative residual " << residual << '\n';
  if (options.time) {
    summary << "seconds for an iteration: " << time << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  examples::CommandLine command("conjugate_gradients",
                                "Solves Ax = b for a sparse, symmetric, positive definite A.");
  command.option("matrix", options.matrix, "A as a Matrix Market file");
  command.option("--side", options.side, "Without a file: Poisson's equation on a cube this wide",
                 {1, cg::largest_side});
  command.exclude("--side", "matrix");
  command.option("--rhs", options.right_side, "b as a Matrix Market file; by default all ones");
  command.option("-o,--output", options.output, "A Matrix Market file for x");
  command.option("--tolerance", options.tolerance, "Stop when |b - Ax| / |b| is this small",
                 {1e-16, 1});
  command.option("--iterations", options.iterations, "The most iterations", {1, UINT32_MAX});
  command.option("--every", options.every, "Iterations between the host's looks", {1, 100000});
  command.flag("--time", options.time, "Print the median time of an iteration");
  command.target_option(options.target);
  return command.run(argc, argv, [&](const ceria::Config& config) {
    run(config, options, command.given("matrix"));
  });
}
