#include "python/src/errors.hpp"

#include <cstring>

namespace ceria::python {
namespace {

nb::object errors_function(const char* name) {
  return nb::module_::import_("ceria._errors").attr(name);
}

void restore_error(const Error& error) {
  // A compiler's message may quote a file in any encoding.
  const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "replace"));
  const nb::object raised = errors_function("from_core")(to_string(error.code()), message);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

}  // namespace

TaskException::TaskException(const nb::python_error& error, std::shared_ptr<Holdings> holdings)
    : std::runtime_error(text_of(errors_function("summary")(error.value()))),
      exception_and_traceback_(std::make_shared<const Held>(
          nb::make_tuple(error.value(), error.traceback() ? error.traceback() : nb::none()),
          std::move(holdings))) {}

void TaskException::restore() const {
  const nb::object both = exception_and_traceback_->get();
  nb::object exception = both[0];
  nb::object traceback = both[1];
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
