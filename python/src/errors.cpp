#include "python/src/errors.hpp"

#include <cstring>
#include <deque>

namespace ceria::python {
namespace {

void restore_error(const Error& error) {
  // A compiler's message may quote a file in any encoding.
  const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "replace"));
  const nb::object raised =
      call_back("ceria._errors", "from_core", to_string(error.code()), message);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

/// The exception and its traceback. Before Python 3.12, it may be only a class and a text so far.
nb::tuple take_exception(nb::python_error& error) {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  error.restore();
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  Py_DECREF(type);
  return nb::make_tuple(nb::steal(value), traceback != nullptr ? nb::steal(traceback) : nb::none());
}

/// Exceptions that have been raised, and that the program may still have.
std::deque<std::weak_ptr<const Held>>& raised() {
  static auto& all = *new std::deque<std::weak_ptr<const Held>>;
  return all;
}

/// Looks at this many of those. Their frames hold the very handles and arrays for whose sake Ceria
/// keeps the failure, so one that the program has let go loses all but the task's lines.
void strip_heard_exceptions(std::size_t most) {
  for (most = std::min(most, raised().size()); most != 0 && !raised().empty(); --most) {
    const std::shared_ptr<const Held> held = raised().front().lock();
    raised().pop_front();
    const nb::object both = held ? held->find() : nb::object();
    if (!both) {
      continue;
    }
    const nb::handle exception = PyTuple_GET_ITEM(both.ptr(), 0);
    const nb::handle traceback = PyTuple_GET_ITEM(both.ptr(), 1);
    if (Py_REFCNT(exception.ptr()) > 1) {
      raised().push_back(held);
    } else {
      PyException_SetTraceback(exception.ptr(), traceback.ptr());
      call_back("traceback", "clear_frames", traceback);
    }
  }
}

}  // namespace

TaskException::TaskException(nb::python_error& error, std::shared_ptr<Holdings> holdings)
    : TaskException(take_exception(error), std::move(holdings)) {}

TaskException::TaskException(const nb::tuple& both, std::shared_ptr<Holdings> holdings)
    : std::runtime_error(text_of(call_back("ceria._errors", "summary", nb::object(both[0])))),
      exception_and_traceback_(std::make_shared<const Held>(both, std::move(holdings))) {}

void TaskException::restore() const {
  const nb::object both = exception_and_traceback_->get();
  nb::object exception = both[0];
  nb::object traceback = both[1];
  strip_heard_exceptions(4);  // more than are added, so that none stays for long
  raised().push_back(exception_and_traceback_);
  PyException_SetTraceback(exception.ptr(), traceback.ptr());
  nb::object type = nb::borrow(exception.type());
  PyErr_Restore(type.release().ptr(), exception.release().ptr(),
                traceback.is_none() ? nullptr : traceback.release().ptr());
}

void register_exceptions() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      restore_error(error);
    } catch (const TaskException& exception) {
      exception.restore();
    }
  });
}

}  // namespace ceria::python
