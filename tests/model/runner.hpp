#pragma once

#include "tests/model/rig.hpp"

namespace ceria::model {

struct Run {
  Log log;
  std::string surprises;  ///< the messages of Ceria's own errors
};

/// Runs a program on Ceria, and logs what it sees.
Run run_program(Rig& rig, const Program& program);

}  // namespace ceria::model
