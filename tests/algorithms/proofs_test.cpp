// Ceria's compiler must make PTX of each kernel, and prove that it needs no checks: one that has
// them holds up the next step. This takes no GPU.
#include "Compiler/client/messages.hpp"
#include "TaskManager/algorithms/tuning.hpp"
#include "TaskManager/facts/verdict.hpp"
#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/algorithms.hpp>

#include <map>

namespace ceria::test {
namespace {

namespace shapes = algorithms::tuning;

/// By a parameter's name, a buffer's bytes or a scalar's value.
using Sizes = std::map<std::string, std::uint64_t>;

constexpr std::array proved_lengths{std::size_t{1}, std::size_t{50'000'003},
                                    most_algorithm_elements};

std::string define(const std::string& name, std::size_t value) {
  return name + "=" + std::to_string(value);
}

std::vector<compiler::Kernel> for_cuda(const std::string& file, std::vector<std::string> defines) {
  defines.insert(defines.end(), {define("GROUP", shapes::group), define("BAND", shapes::band)});
  const compiler::Request request{
      .file = "k.cl",
      .embedded = {{"k.cl", "#include \"group.cl\"\n#include \"" + file + "\"\n"}},
      .defines = defines,
      .include_dirs = {ALGORITHMS_FOLDER},
      .compute_capability = 90};
  const compiler::Result result =
      compiler::decode_result(run_program({"ceria-compiler"}, {.input = encode(request)}).out);
  EXPECT_EQ(result.status, compiler::Result::Status::compiled) << result.log << result.reason;
  return result.kernels;
}

void expect_proved(const std::vector<compiler::Kernel>& kernels, std::size_t groups,
                   const Sizes& sizes) {
  for (const compiler::Kernel& kernel : kernels) {
    SCOPED_TRACE(kernel.name + " of " + std::to_string(sizes.at("size")));
    EXPECT_EQ(kernel.ptx.not_taken, "");
    EXPECT_EQ(kernel.facts.untraced, "");
    detail::Setting setting{{groups * shapes::group, 1, 1}, {shapes::group, 1, 1}, 1, {}, {}};
    for (const detail::Facts::Scalar& scalar : kernel.facts.scalars) {
      setting.scalars.push_back({sizes.at(kernel.parameters.at(scalar.parameter).name), 1});
    }
    for (const detail::Facts::Array& array : kernel.facts.arrays) {
      const bool is_own = array.kind == detail::Facts::Array::Kind::declared;
      const std::uint64_t bytes = is_own ? array.bytes : sizes.at(array.name);
      setting.sizes.push_back({bytes, bytes});
    }
    EXPECT_EQ(judge(kernel.facts, setting).checks, detail::Checks::none);
    EXPECT_LE(kernel.static_local_memory, 32U << 10U);
  }
}

TEST(AlgorithmProofs, CoverTheScan) {
  for (const std::size_t bytes : {4, 8}) {
    const std::size_t run = shapes::scan_run(bytes);
    const auto kernels = for_cuda("scan.cl", {bytes == 4 ? "SUM=uint" : "SUM=ulong",
                                              define("PIECES", bytes / 2), define("RUN", run)});
    for (const std::size_t n : proved_lengths) {
      const std::size_t tiles = (n - 1) / (shapes::group * run) + 1;
      expect_proved(
          kernels, tiles,
          {{"from", n * bytes}, {"to", n * bytes}, {"words", 4 * tiles * bytes + 4}, {"size", n}});
    }
  }
}

TEST(AlgorithmProofs, CoverCompaction) {
  for (const std::size_t words : {1, 3, 250}) {
    const auto kernels = for_cuda("compact.cl", {"SUM=uint", "WORD=uint", define("WORDS", words)});
    for (const std::size_t n : proved_lengths) {
      const std::size_t tiles = (n - 1) / (shapes::group * 32) + 1;
      expect_proved(kernels, tiles,
                    {{"from", 4 * n * words},
                     {"to", 4 * n * words},
                     {"flags", 4 * n},
                     {"masks", 4 * tiles * shapes::group},
                     {"counts", 4 * tiles},
                     {"starts", 4 * tiles},
                     {"count", 4},
                     {"size", n}});
    }
  }
}

TEST(AlgorithmProofs, CoverTheSort) {
  for (const auto& [bytes, words] : {std::pair(4U, 0U), {4, 1}, {8, 1}, {4, 3}}) {
    const std::string key = bytes == 4 ? "uint" : "ulong";
    const std::size_t run = shapes::sort_run(bytes);
    const auto kernels =
        for_cuda("sort.cl", {"SUM=uint", "KEY=" + key, "STAGED=" + key, "WORD=uint",
                             define("WORDS", words), define("RUN", run)});
    for (const std::size_t n : proved_lengths) {
      const std::size_t tiles = (n - 1) / (shapes::group * run) + 1;
      expect_proved(kernels, tiles,
                    {{"keys", n * bytes},
                     {"sorted_keys", n * bytes},
                     {"values", 4 * n * words},
                     {"sorted_values", 4 * n * words},
                     {"table", 4 * tiles * shapes::group},
                     {"size", n},
                     {"shift", 8}});
    }
  }
}

}  // namespace
}  // namespace ceria::test
