#include "TaskManager/exec/context.hpp"

#include "TaskManager/base/tuning.hpp"

namespace ceria::detail {

Context::Context(Settings resolved, std::unique_ptr<Executor> workers)
    : settings(std::move(resolved)),
      executor(std::move(workers)),
      tracer(settings.trace.empty()
                 ? nullptr
                 : std::make_shared<trace::Tracer>(settings.trace, executor->workers(),
                                                   tuning::trace_bytes)) {
  if (tracer) {
    add_resident(tracer);
  }
}

void Context::throw_forked() {
  throw Error(ErrorCode::invalid_state,
              "this TaskManager was made before fork(), and its threads are in the parent process; "
              "fork first, and make the manager in the child");
}

void Context::throw_stopped() {
  throw Error(ErrorCode::invalid_state, "the TaskManager that this handle came from is gone");
}

}  // namespace ceria::detail
