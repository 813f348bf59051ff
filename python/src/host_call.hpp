#pragma once

#include "python/src/arguments.hpp"
#include "python/src/cfunc.hpp"
#include "python/src/held.hpp"

#include <ceria/detail/closure.hpp>
#include <ceria/detail/implementation.hpp>

#include <memory>
#include <optional>
#include <vector>

/// Python functions and cfuncs as the bodies of tasks.
namespace ceria::python {

/// What Python has of a `Cfunc`. A task's share in that ends without the interpreter's lock.
struct CfuncHandle {
  std::shared_ptr<const Cfunc> cfunc;
};

/// A function that the workers call.
struct HostBody {
  std::shared_ptr<const Cfunc> cfunc;  ///< or else:
  std::optional<Held> function;

  /// `given` is a Python function, or a `CfuncHandle`.
  HostBody(nb::handle given, std::shared_ptr<Holdings> holdings);
};

/// What one task needs to call a `HostBody`. It is the task's closure, also beside a kernel that
/// has such an implementation.
class HostCall {
 public:
  using Pointer = std::unique_ptr<HostCall>;

  /// `dimensions` is 0 for `spawn`. Only `for_python` does it hold Python objects, and need the
  /// interpreter's lock at its end.
  HostCall(nb::handle session, const Submission& submission, const Arguments& arguments,
           unsigned dimensions, bool for_python);

  /// For a task without a kernel. Returns the type of the closure, which is a `Pointer`.
  const detail::ClosureType& set_body(nb::handle given);
  /// The same for a kernel's task.
  static const detail::ClosureType& type_beside_kernel();

  static detail::HostImplementation implementation_of(nb::handle given, const Session& session);

 private:
  static const detail::ClosureType& closure_type(bool takes_block, const void* code);

  void run(const HostBody& body, const detail::Call& call) const;
  void run_python(nb::handle function, const Block& block,
                  std::span<const detail::Slot> slots) const;
  nb::object python_argument(std::size_t index, nb::handle source, const detail::Slot& slot) const;

  std::vector<detail::Argument> arguments_;  ///< but without the addresses of values
  std::vector<ListPlace> lists_;
  unsigned dimensions_;
  std::shared_ptr<Holdings> holdings_;
  bool is_recorded_;
  std::optional<Held> sources_;  ///< a tuple with a `Region`, a dtype or a value for each argument
  std::optional<HostBody> body_;
};

}  // namespace ceria::python
