#include "simulation/ranks.hpp"

#include <sstream>

#include "tests/support/mpirun.hpp"

namespace bench::simulation {
namespace {

/// The standard output of a job.
std::string run_job(int ranks, const std::vector<std::string>& command) {
  for (const std::string& program :
       {std::string("mpirun"), std::string("ceria-bench-messages"), command[0]}) {
    if (ceria::test::find_program(program).empty()) {
      throw Missing("there is no " + program + "; this needs Open MPI, and Ceria built with it");
    }
  }
  const ceria::test::RunResult result = ceria::test::run_ranks(ranks, command, 60);
  require(result.status == 0, command[0] + " under mpirun: " + result.err);
  return result.out;
}

void four_against_one(Session& session) {
  const int workers = std::clamp(cpu_cores() / 4, 1, 4);
  if (workers < 4 && !session.quick()) {
    throw Missing("this needs 16 cores");
  }
  const std::string side = session.size("8192", "256");
  std::string first_result;
  const auto step_time = [&](int ranks) {
    const std::string out = run_job(
        ranks, {"heat", "--width", side, "--height", side, "--steps", "150", "--every", "50",
                "--time", "--devices", "none", "--cpu", std::to_string(4 * workers / ranks)});
    const std::string result = out.substr(0, out.find('\n'));
    first_result = first_result.empty() ? result : first_result;
    require(result == first_result, "heat's result depends on the number of ranks");
    return std::stod(out.substr(out.rfind(' ')));
  };
  std::vector<double> four;
  std::vector<double> one;
  for (int round = 0; round < session.size(2, 1); ++round) {
    four.push_back(step_time(4));
    one.push_back(step_time(1));
  }
  session.report({.ceria = median(four),
                  .baseline_name = "1 rank of " + std::to_string(4 * workers),
                  .baseline = median(one),
                  .bar = faster_by(0.85),
                  .note = "a step of heat " + side + "^2, on the CPU"});
}

void message_costs(Session& session) {
  std::istringstream lines(run_job(4, {"ceria-bench-messages"}));
  Comparison row{.baseline_name = "plain MPI", .note = "replayed; over shared memory"};
  while (std::getline(lines >> row.ceria >> row.baseline >> std::ws, row.detail)) {
    session.report(row);
  }
}

}  // namespace

void measure_ranks(Session& session) {
  session.work("4 ranks of 4 workers", [&] { four_against_one(session); });
  session.work("messages among 4 ranks", [&] { message_costs(session); });
}

}  // namespace bench::simulation
