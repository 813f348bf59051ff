#pragma once

#include "Cpu/workers.hpp"

#include <cstdint>

namespace ceria::detail {

/// A thread's part as a worker.
struct Workers::Seat {
  const Workers* workers;
  Lane* lane;      ///< null from when it blocks until it gets another
  Lane* children;  ///< where it puts its task's children
  bool on_arena;
  CoreMap::Presence presence;
  Job* next = nullptr;       ///< runs in place of the job that is ending
  std::int64_t claimed = 0;  ///< the submitters' need for a core, as it last saw it
  std::int64_t looked = 0;
};

}  // namespace ceria::detail
