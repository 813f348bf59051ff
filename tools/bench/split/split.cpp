#include "split/split.hpp"

namespace bench::split {
namespace {

void run(Session& session) {
  Machine machine(session, ceria::Api::opencl);
  together(session, machine);
  pipelining(session, machine);
  placement(session, machine);
  words(session, machine);
}

const Suite suite{"split", "one loop on the CPU and a device", run};

}  // namespace
}  // namespace bench::split
