// Recording and replay.

#include "python/src/arguments.hpp"
#include "python/src/bindings.hpp"
#include "python/src/errors.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

namespace ceria::python {
namespace {

/// The C++ half of a `ceria.Graph`.
class GraphHandle {
 public:
  explicit GraphHandle(std::pair<Graph, RecordedMemory> recorded)
      : graph_(std::move(recorded.first)), memory_(std::move(recorded.second)) {}
  GraphHandle(const GraphHandle&) = delete;
  GraphHandle& operator=(const GraphHandle&) = delete;
  ~GraphHandle() {
    const Unlocked unlocked;
    graph_ = {};
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }

  /// `flag` may be null.
  TaskHandle replay(const Session& session, nb::handle rounds, const Region* flag) const {
    const std::size_t most = size_from(rounds, "the number of rounds");
    Submission submission(*session.loans);
    std::optional<detail::Argument> late;
    if (flag != nullptr) {
      late = Arguments::late_integer(*flag, submission, detail::Late::value,
                                     "the flag of replay_while");
    }
    for (const auto& [memory, is_array] : memory_) {
      submission.use(memory, is_array);
    }
    return submission.run([&] { return graph_.replay_rounds(most, late ? &*late : nullptr); });
  }

 private:
  Graph graph_;
  RecordedMemory memory_;
};

std::uintptr_t begin_recording(const Session& session) {
  return reinterpret_cast<std::uintptr_t>(&Recording::begin(*session.loans));
}

std::unique_ptr<GraphHandle> end_recording(std::uintptr_t token, bool keep) {
  if (token != reinterpret_cast<std::uintptr_t>(Recording::innermost())) {
    throw Error(ErrorCode::invalid_state,
                "a record() block must end on the thread and in the task that began it, and after "
                "those that began inside it");
  }
  if (!keep) {
    Recording::drop();
    return nullptr;
  }
  return std::make_unique<GraphHandle>(Recording::finish());
}

}  // namespace

void bind_graphs(nb::module_& module, nb::class_<Session>& session) {
  nb::class_<GraphHandle>(module, "Graph")
      .def("replay", &GraphHandle::replay, nb::arg(), nb::arg().none(), nb::arg().none())
      .def_prop_ro("size", [](const GraphHandle& self) { return self.graph().size(); })
      .def(
          "to_dot", [](const GraphHandle& self) { return self.graph().to_dot(); },
          nb::call_guard<Unlocked>());
  module.def("end_recording", end_recording);
  session.def("begin_recording", begin_recording);
}

}  // namespace ceria::python
