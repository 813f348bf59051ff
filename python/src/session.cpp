#include "python/src/session.hpp"

#include "python/src/bindings.hpp"
#include "python/src/config.hpp"
#include "python/src/errors.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstdio>
#include <cstdlib>

namespace ceria::python {
namespace {

Classes known_classes;

void find_classes() {
  const nb::module_ arguments = nb::module_::import_("ceria._arguments");
  const nb::module_ package = nb::module_::import_("ceria");
  const auto take = [](nb::handle module, const char* name) {
    return nb::getattr(module, name).release();
  };
  known_classes = {.access = take(arguments, "Access"),
                   .block = take(package, "Block"),
                   .buffer = take(package, "Buffer"),
                   .device = take(package, "DeviceInfo"),
                   .local = take(arguments, "Local"),
                   .param = take(package, "Param"),
                   .piece = take(arguments, "Piece"),
                   .symbol = take(arguments, "Symbol"),
                   .task = take(package, "Task"),
                   .up_to = take(arguments, "UpTo"),
                   .value = take(arguments, "Value"),
                   .value_of = take(arguments, "ValueOf"),
                   .inner = PyUnicode_InternFromString("_inner")};
}

int visit_holdings(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) {
    for (const auto& [key, object] : *nb::inst_ptr<Session>(self)->holdings) {
      Py_VISIT(object.ptr());
    }
  }
  return 0;
}

int clear_holdings(PyObject* self) {
  if (nb::inst_ready(self)) {
    nb::inst_ptr<Session>(self)->drop_holdings();
  }
  return 0;
}

/// Hands the arrays back even if a task has failed.
void wait_for_all(const Session& session) {
  const std::exception_ptr failure =
      failure_of([&] { session.loans->call([&] { session.loans->manager().wait(); }); });
  session.loans->hand_back_all_idle();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

bool await_tasks(const Session& session, std::optional<double> seconds) {
  using Clock = Waiting::Clock;
  const auto patience = std::chrono::duration<double>(seconds.value_or(0));
  detail::Core& core = session.loans->manager().core();
  try {
    const Waiting scope(seconds
                            ? Clock::now() + std::chrono::duration_cast<Clock::duration>(patience)
                            : Clock::time_point::max());
    detail::call_while_open(core, [&] { detail::await_tasks(core); });
  } catch (const Impatient&) {
    return false;
  }
  return true;
}

/// Returns a function for each unheard failure, which raises it.
nb::list shut_down(const Session& session) {
  if (Waiting::is_in_signal_handler()) {
    throw Error(ErrorCode::deadlock,
                "a signal handler that has interrupted a wait cannot close a TaskManager; raise an "
                "exception in it, and close the manager where that is caught");
  }
  std::vector<std::exception_ptr> unheard;
  {
    const Unlocked unlocked;
    const detail::Interruptible never(nullptr);
    unheard = detail::shut_down(session.loans->manager().core());
  }
  nb::list raisers;
  for (const std::exception_ptr& failure : unheard) {
    raisers.append(nb::cpp_function([failure] { std::rethrow_exception(failure); }));
  }
  return raisers;
}

/// Has the main thread raise `exception` between two of its instructions, as a signal's handler
/// would.
void raise_in_main_thread(nb::handle exception) {
  const auto raise = [](void* given) {
    const nb::object raised = nb::steal(static_cast<PyObject*>(given));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    return -1;
  };
  while (Py_AddPendingCall(raise, exception.inc_ref().ptr()) != 0) {
    exception.dec_ref();
    const Unlocked unlocked;  // so that the main thread empties the queue
  }
}

/// Once the interpreter has ended, interrupts the library's wait for its devices, and ends the
/// process before `exit` takes their drivers away from under the tasks.
void skip_exit_handlers() {
  Py_AtExit([] {
    static const std::function<void()> poll = [] { throw Impatient(); };
    static const detail::Interruptible for_good(&poll);
    on_exit(
        [](int status, void* /*nothing*/) {
          static_cast<void>(std::fflush(nullptr));
          std::_Exit(status);
        },
        nullptr);
  });
}

}  // namespace

const Classes& classes() { return known_classes; }

Session::Session(const Config& config) {
  if (!known_classes.inner) {
    find_classes();
  }
  const Unlocked unlocked;
  loans = std::make_shared<Loans>(config);
}

std::optional<Region> Session::find_region(nb::handle object) const {
  if (!is_a(object, classes().buffer)) {
    return region_of_array(*loans, object);
  }
  const auto& region = inner_of<Region>(object);
  if (&region.memory->loans() != loans.get()) {
    refuse("the buffer belongs to another TaskManager");
  }
  return region;
}

Region Session::region_of(nb::handle object) const {
  std::optional<Region> region = find_region(object);
  if (!region) {
    refuse("a " + class_of(object) +
           " is no Buffer and no array; make an array of it with numpy.array()");
  }
  return std::move(*region);
}

nb::class_<Session> bind_session(nb::module_& module) {
  static std::array slots{PyType_Slot{Py_tp_traverse, reinterpret_cast<void*>(visit_holdings)},
                          PyType_Slot{Py_tp_clear, reinterpret_cast<void*>(clear_holdings)},
                          PyType_Slot{}};
  nb::class_<Session> session(module, "Session", nb::type_slots(slots.data()));
  session
      .def("__init__",
           [](Session* self, const nb::dict& config) { new (self) Session(config_from(config)); })
      .def("region_of", &Session::region_of, nb::arg().none())
      .def("wait", wait_for_all)
      .def("await_tasks", await_tasks, nb::arg().none())
      .def("shut_down", shut_down)
      .def("close_loans", [](const Session& self) { self.loans->close(); })
      .def_prop_ro("submissions", [](const Session& self) { return self.loans->submissions(); })
      .def("end_loans", [](const Session& self) { self.loans->end_all(); });
  module.def("is_in_callback", Locked::is_in_callback);
  module.def("raise_in_main_thread", raise_in_main_thread);
  module.def("skip_exit_handlers", skip_exit_handlers);
  module.def("keep_forever", [](nb::handle object) { object.inc_ref(); });
  return session;
}

}  // namespace ceria::python
