// Recording and replay.

#include "python/src/arguments.hpp"
#include "python/src/bindings.hpp"
#include "python/src/errors.hpp"

#include <nanobind/stl/string.h>

namespace ceria::python {
namespace {

/// The base of `ceria.Graph`. Python runs no signal's handler between a `with` statement and the
/// calls of native code that begin and end it, so Ctrl-C cannot leave a recording open.
class GraphHandle {
 public:
  explicit GraphHandle(const Session& session) : loans_(session.loans) {}
  GraphHandle(const GraphHandle&) = delete;
  GraphHandle& operator=(const GraphHandle&) = delete;
  ~GraphHandle() {
    if (can_end_here()) {
      Recording::drop();
    }
    const Unlocked unlocked;
    graph_.reset();
  }

  void begin() {
    if (memory_) {
      throw Error(ErrorCode::invalid_state, "a Graph is recorded once; call record() again");
    }
    memory_ = Recording::begin(*loans_).memory;
  }

  void end(bool keep) {
    if (!can_end_here()) {
      throw Error(ErrorCode::invalid_state,
                  "a record() block must end on the thread and in the task that began it, and "
                  "after those that began inside it");
    }
    if (keep) {
      graph_ = Recording::finish();
    } else {
      Recording::drop();
      RecordedMemory().swap(*memory_);
    }
  }

  [[nodiscard]] bool is_recorded() const { return graph_.has_value(); }

  [[nodiscard]] const Graph& graph() const {
    if (!graph_) {
      throw Error(ErrorCode::invalid_state,
                  "the Graph has no tasks until `with manager.record() as graph:` has ended well");
    }
    return *graph_;
  }

  /// `flag` may be null.
  TaskHandle replay(nb::handle rounds, const Region* flag) const {
    const Graph& recorded = graph();
    const std::size_t most = size_from(rounds, "the number of rounds");
    Submission submission(*loans_);
    std::optional<detail::Argument> late;
    if (flag != nullptr) {
      late = Arguments::late_integer(*flag, submission, detail::Late::value,
                                     "the flag of replay_while");
    }
    for (const auto& [memory, how] : *memory_) {
      submission.use(memory, how);
    }
    return submission.run([&] { return recorded.replay_rounds(most, late ? &*late : nullptr); });
  }

 private:
  [[nodiscard]] bool can_end_here() const {
    const Recording* const latest = Recording::innermost();
    return latest != nullptr && latest->memory == memory_ &&
           latest->callback_depth == Locked::depth();
  }

  std::shared_ptr<Loans> loans_;
  std::shared_ptr<RecordedMemory> memory_;  ///< null until the recording begins
  std::optional<Graph> graph_;
};

}  // namespace

void bind_graphs(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<GraphHandle>(module, "Graph")
      .def(nb::init<const Session&>())
      .def("__enter__",
           [](nb::pointer_and_handle<GraphHandle> self) {
             self.p->begin();
             return nb::borrow(self.h);
           })
      .def(
          "__exit__",
          [](GraphHandle& self, nb::handle kind, nb::handle /*value*/, nb::handle /*traceback*/) {
            self.end(kind.is_none());
          },
          any, any, any)
      .def("_replay", &GraphHandle::replay, any, any)
      .def_prop_ro("_is_recorded", &GraphHandle::is_recorded)
      .def_prop_ro("_size", [](const GraphHandle& self) { return self.graph().size(); })
      .def(
          "_to_dot", [](const GraphHandle& self) { return self.graph().to_dot(); },
          nb::call_guard<Unlocked>());
}

}  // namespace ceria::python
