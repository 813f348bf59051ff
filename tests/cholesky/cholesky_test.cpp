#include "examples/cholesky/test_matrix.hpp"
#include "tests/cuda/support.hpp"
#include "tests/support/run_program.hpp"

#include <cmath>

namespace ceria::test {
namespace {

/// Runs the example on tilings of every kind, and on a matrix that has no factor.
void expect_factors(const std::string& devices, const std::string& where, const char* processor) {
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"cholesky", "--cpu", "2", "--devices", devices, "--on", where});
    return run_program(words);
  };
  for (const auto& [order, tile] : {std::pair{"1", "0"}, {"256", "64"}, {"301", "37"}}) {
    const RunResult result = run({"-n", order, "--tile", tile});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_NE(result.err.find(processor), std::string::npos) << result;
  }
  // The first rows are still dominated by this diagonal, so the failure is in a later tile.
  const RunResult result = run({"-n", "200", "--tile", "16", "--diagonal", "4"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_NE(result.err.find("not positive definite: its leading minor of order 57 "),
            std::string::npos)
      << result;
}

TEST(Cholesky, FactorsOnTheCpu) { expect_factors("none", "any", "CPU"); }

TEST_F(CudaGpu, CholeskyFactors) { expect_factors("cuda:0", "device", "cuda:0"); }

TEST(Cholesky, TheResidualTellsAFactorFromANearMiss) {
  constexpr int order = 7;
  TaskManager manager{{.cpu_workers = 2, .devices = "none"}};
  const cholesky::Tiling tiling{order, 3};
  const cholesky::TiledMatrix a{tiling, manager.allocate<double>(tiling.elements())};
  const cholesky::TestMatrix matrix{order};
  matrix.write(manager, a);
  {
    const View<double> view = a.data.write();
    const auto at = [&](int r, int c) -> double& {
      return view[a.offset(r / 3, c / 3) + c % 3 * a.size(r / 3) + r % 3];
    };
    for (int c = 0; c < order; ++c) {
      for (int r = c; r < order; ++r) {
        for (int k = 0; k < c; ++k) {
          at(r, c) -= at(r, k) * at(c, k);
        }
        at(r, c) = r == c ? std::sqrt(at(c, c)) : at(r, c) / at(c, c);
      }
    }
  }
  EXPECT_LE(matrix.residual(manager, a), cholesky::TestMatrix::tolerance(order));
  a(2, 1).write()[1] += 1e-9;
  EXPECT_GT(matrix.residual(manager, a), cholesky::TestMatrix::tolerance(order));
}

}  // namespace
}  // namespace ceria::test
