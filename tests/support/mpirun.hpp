#pragma once

#include "tests/support/run_program.hpp"

namespace ceria::test {

/// Runs `command` as ranks of Open MPI on this machine, over shared memory, and ends them after
/// `seconds`. No rank is bound to cores, and there may be more ranks than cores.
inline RunResult run_ranks(int ranks, const std::vector<std::string>& command, int seconds = 90,
                           RunOptions options = {}) {
  std::vector<std::string> words{"mpirun", "--allow-run-as-root", "--oversubscribe"};
  words.insert(words.end(), {"-n", std::to_string(ranks), "--bind-to", "none"});
  words.insert(words.end(), {"--timeout", std::to_string(seconds)});
  words.push_back(find_program(command.at(0)));
  words.insert(words.end(), command.begin() + 1, command.end());
  options.environment.insert({{"OMPI_MCA_pml", "ob1"},
                              {"OMPI_MCA_btl", "self,vader"},
                              {"OMPI_MCA_oob_tcp_if_include", "lo"},
                              // A machine without ssh can still start its own ranks.
                              {"OMPI_MCA_plm", "isolated"}});
  return run_program(words, options);
}

}  // namespace ceria::test
