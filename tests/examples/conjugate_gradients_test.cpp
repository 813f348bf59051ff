#include "tests/examples/example.hpp"

#include <sstream>

namespace ceria::test {
namespace {

const std::string symmetric_banner = "%%MatrixMarket matrix coordinate real symmetric\n";
const std::string general_banner = "%%MatrixMarket matrix coordinate real general\n";
const std::string array_banner = "%%MatrixMarket matrix array real general\n";

// With these, x is (1, 2, 3).
const std::string small_matrix = symmetric_banner + "3 3 5\n1 1 4\n2 1 -1\n2 2 3\n3 2 0.5\n3 3 2\n";
const std::string small_rhs = array_banner + "3 1\n2\n6.5\n7\n";

class ConjugateGradients : public Example {
 protected:
  [[nodiscard]] Words command(const std::string& matrix, const std::string& rhs = "") const {
    const Words words = Words{"conjugate_gradients", folder.write("a é.mtx", matrix)} + cpu_alone;
    return rhs.empty() ? words : words + Words{"--rhs", folder.write("b.mtx", rhs)};
  }

  void expect_solution(const std::string& matrix, const std::string& rhs, double unit = 1) const {
    const RunResult result = run(command(matrix, rhs) + Words{"-o", "/dev/stdout"});
    ASSERT_EQ(result.status, 0) << matrix << result;
    ASSERT_TRUE(result.out.starts_with(array_banner + "3 1\n")) << result;
    std::istringstream numbers(result.out.substr(array_banner.size() + 4));
    for (const double expected : {1, 2, 3}) {
      double value = -1;
      numbers >> value;
      EXPECT_NEAR(value, expected * unit, 1e-12 * unit) << matrix;
    }
  }
};

TEST_F(ConjugateGradients, ReadsFilesAsPeopleSaveThem) {
  NEEDS_COMPILER();
  std::string utf16 = "\xFF\xFE";
  for (const char letter : small_matrix) {
    utf16 += {letter, '\0'};
  }
  const std::string windows =
      "\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Real Symmetric \r\n% caf\xE9\r\n\r\n"
      "  3\t3  5\r\n3 3 +2.\r\n% upper\r\n1 2 -1.0D+00\r\n1 1 4 % first\r\n2 3 .5\r\n2 2 3E0";
  for (const std::string& matrix :
       Words{small_matrix, utf16, windows,
             general_banner + "3 3 9\r1 1 3\r2 1 -1\r1 2 -1\r2 2 3\r3 2 .5\r2 3 .5\r3 3 2\r1 1 1\r"
                              "1.0e+00 3.0e+00 0\r\r",
             "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-1\n0\n3\n0.5\n2\n"}) {
    expect_solution(matrix, small_rhs);
  }
  expect_solution(small_matrix, general_banner + "1 3 3\n1 3 7\n1 1 2\n1 2 6.5\n");
}

TEST_F(ConjugateGradients, TheUnitsOfTheRightSideDoNotMatter) {
  NEEDS_COMPILER();
  expect_solution(small_matrix, array_banner + "3 1\n2e200\n6.5e200\n7e200\n", 1e200);
  expect_solution(small_matrix, array_banner + "3 1\n2e-200\n6.5e-200\n7e-200\n", 1e-200);
  expect_solution(small_matrix, general_banner + "3 1 0\n", 0);
}

TEST_F(ConjugateGradients, ExplainsABadFile) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ".mtx:1: expected a first line"},
      {"\x1F\x8B\x08", "compressed"},
      {"%%MatrixMarket matrix coordinate pattern general\n1 1 1\n1 1\n", "not \"pattern\""},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n", "not \"skew-symmetric\""},
      {general_banner + "2 2\n", ":2: expected the numbers of rows, columns and entries"},
      {general_banner + "1 2 1\n1 1 1\n", "is 1 by 2, but the matrix must be square"},
      {general_banner + "2 2 2\n0 0 1\n1 1 1\n", ":3: a row must be a whole number from 1 to 2"},
      {general_banner + "1 1 1\n\n1 1 1,5\n", ":4: expected a finite number, not \"1,5\""},
      {general_banner + "1 1 1\n1 1 nan\n", "expected a finite number"},
      {general_banner + "1 1 1\n1 1\n", "expected a row, a column and a value"},
      {general_banner + "2 2 2\n1 1 1\n", "ends after 1 of its 2 entries"},
      {general_banner + "1 1 1\n1 1 1\n1 1 1\n", ":4: there are more entries"},
      {general_banner + "2000000000 2000000000 1\n1 1 1\n", "a row is empty"},
      {general_banner + "2 2 3\n1 1 2\n2 1 1\n2 2 2\n", "not symmetric: entry (2, 1) is 1"},
      {symmetric_banner + "2 2 4\n1 1 2\n2 1 1\n1 2 1\n2 2 2\n", "its mirror image"},
      {symmetric_banner + "2 2 2\n1 1 2\n2 2 -1\n", "diagonal entry (2, 2) is -1"}};
  for (const auto& [matrix, cause] : cases) {
    expect_failure(command(matrix), 1, cause);
  }
  expect_failure(command(small_matrix, array_banner + "1 1\n1\n"), 1, "one column of 3");
  expect_failure({"conjugate_gradients", "absent.mtx"}, 1, "cannot read absent.mtx");
  expect_failure(command(small_matrix) + Words{"--side", "3"}, 2, "--side");
}

TEST_F(ConjugateGradients, AFailureLeavesTheOutputAlone) {
  NEEDS_COMPILER();
  const Words poisson =
      Words{"conjugate_gradients", "--side", "20", "-o", folder.write("x.mtx", "old")} + cpu_alone;
  expect_failure(poisson + Words{"--iterations", "3"}, 1, "no convergence in 3 iterations");
  expect_failure(poisson + Words{"--tolerance", "1e-16"}, 1, "rounding holds the true");
  EXPECT_EQ(read_file(folder / "x.mtx"), "old");
}

TEST_P(Placed, ConjugateGradientsStopAtOnceHoweverRarelyTheHostLooks) {
  if (lacks_doubles()) {
    GTEST_SKIP() << "the device has no doubles";
  }
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  // By symmetry, b lies in the span of eigenvectors with 4 different eigenvalues.
  for (const char* every : {"1", "3", "50"}) {
    const RunResult result =
        run(Words{"conjugate_gradients", "--side", "3", "--every", every} + placement());
    EXPECT_PRED2(contains, result.out, "solved 27 unknowns in 4 iterations") << result;
  }
  expect_success(Words{"conjugate_gradients", "--side", "13", "--tolerance", "1e-12"} +
                 placement());
}

TEST_P(Placed, ConjugateGradientsFindThatAMatrixIsIndefinite) {
  if (lacks_doubles()) {
    GTEST_SKIP() << "the device has no doubles";
  }
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  const std::string file = folder.write("a.mtx", symmetric_banner + "2 2 3\n1 1 1\n2 1 3\n2 2 2\n");
  expect_failure(Words{"conjugate_gradients", file} + placement(), 1,
                 "not positive definite: iteration 2");
}

}  // namespace
}  // namespace ceria::test
