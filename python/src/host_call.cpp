#include "python/src/host_call.hpp"

#include "python/src/errors.hpp"

#include <cstring>

namespace ceria::python {

using detail::Argument;
using detail::Role;
using detail::Slot;

namespace {

nb::object block_object(const Block& block, unsigned dimensions) {
  const auto tuple_of = [](const std::array<std::size_t, 3>& at) {
    return nb::make_tuple(at[0], at[1], at[2]);
  };
  return call_back(classes().block,
                   nb::make_tuple(tuple_of(block.begin), tuple_of(block.end), dimensions));
}

/// A Python number, or else a NumPy scalar that has its own bytes.
nb::object value_at(const void* data, nb::handle dtype) {
  const nb::object copy = new_array(dtype, {});
  PyArrayObject* const array = as_ndarray(copy);
  std::memcpy(PyArray_DATA(array), data, PyArray_NBYTES(array));
  return PyArray_ISNUMBER(array) ? copy.attr("item")() : copy[nb::tuple()];
}

/// Ends what a task has left undone on its thread, which goes on to other tasks.
class TaskScope {
 public:
  TaskScope() = default;
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() {
    while (Recording::innermost() != outer_recording_ && Recording::innermost() != nullptr) {
      Recording::drop();
    }
    for (const nb::object& array : arrays) {
      PyArray_CLEARFLAGS(as_ndarray(array), NPY_ARRAY_WRITEABLE);
    }
  }

  std::vector<nb::object> arrays;  ///< that it may have kept, but must write no more

 private:
  const Recording* const outer_recording_ = Recording::innermost();
};

}  // namespace

HostBody::HostBody(nb::handle given, std::shared_ptr<Holdings> holdings) {
  if (nb::isinstance<CfuncHandle>(given)) {
    cfunc = nb::cast<const CfuncHandle&>(given).cfunc;
  } else {
    function.emplace(nb::borrow(given), std::move(holdings));
  }
}

HostCall::HostCall(nb::handle session, const Submission& submission, const Arguments& arguments,
                   unsigned dimensions, bool for_python)
    : arguments_(arguments.erased().begin(), arguments.erased().end()),
      lists_(arguments.lists().begin(), arguments.lists().end()),
      dimensions_(dimensions),
      holdings_(nb::cast<const Session&>(session).holdings),
      is_recorded_(submission.is_recorded()) {
  for (Argument& argument : arguments_) {
    argument.data = argument.role <= Role::reduce ? argument.data : nullptr;
  }
  if (!for_python) {
    return;
  }
  nb::list sources;
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    const Source& source = arguments.sources()[index];
    if (!source.region) {
      sources.append(source.object);
      continue;
    }
    Region region = *source.region;
    region.hold.reset();  // a task is no handle
    const bool is_lazy = arguments_[index].role == Role::lazy;
    region.writable &= !is_lazy;
    region.is_array = region.is_written = false;
    const nb::object object = nb::cast(std::move(region));
    sources.append(is_lazy ? call_back(classes().buffer, nb::make_tuple(session, object)) : object);
  }
  sources_.emplace(nb::tuple(sources), is_recorded_ ? holdings_ : nullptr);
}

// Ceria learns for each type of closure how finely to cut its loops, so functions get different
// ones.
const detail::ClosureType& HostCall::closure_type(bool takes_block, const void* code) {
  constexpr std::size_t loop_types = 251;
  static const auto types = [] {
    std::array<detail::ClosureType, loop_types + 1> all{};
    all.fill({sizeof(Pointer), alignof(Pointer), detail::Side::cpu, true, true,
              [](void* closure, const detail::Call& call) {
                const HostCall& self = **static_cast<Pointer*>(closure);
                self.run(*self.body_, call);
              },
              [](void* place, void* closure) {
                ::new (place) Pointer(std::move(*static_cast<Pointer*>(closure)));
              },
              [](void* closure) { std::destroy_at(static_cast<Pointer*>(closure)); },
              &typeid(HostCall)});
    all.back().takes_block = false;
    return all;
  }();
  return takes_block ? types.at(reinterpret_cast<std::uintptr_t>(code) % loop_types) : types.back();
}

const detail::ClosureType& HostCall::set_body(nb::handle given) {
  body_.emplace(given, is_recorded_ ? holdings_ : nullptr);
  const void* code = body_->cfunc                    ? static_cast<const void*>(body_->cfunc.get())
                     : PyFunction_Check(given.ptr()) ? PyFunction_GetCode(given.ptr())
                                                     : given.ptr();
  return closure_type(dimensions_ != 0, code);
}

const detail::ClosureType& HostCall::type_beside_kernel() { return closure_type(false, nullptr); }

detail::HostImplementation HostCall::implementation_of(nb::handle given, const Session& session) {
  const auto invoke = [](void* body, const detail::Call& call) {
    if (call.context == nullptr) {
      throw Error(ErrorCode::invalid_state,
                  "the kernel got its function while this task was being submitted");
    }
    (*static_cast<Pointer*>(call.context))->run(*static_cast<const HostBody*>(body), call);
  };
  return {.takes_block = true,
          .parameters = {},
          .function = std::make_shared<HostBody>(given, session.holdings),
          .invoke = invoke,
          .takes_anything = true};
}

void HostCall::run(const HostBody& body, const detail::Call& call) const {
  std::vector<Slot> own;
  if (call.slots == nullptr) {
    for (const Argument& argument : arguments_) {
      own.push_back({const_cast<void*>(argument.data), argument.count});
    }
  }
  const std::span slots(call.slots != nullptr ? call.slots : own.data(), arguments_.size());
  if (body.cfunc) {
    body.cfunc->check(dimensions_, arguments_);
    body.cfunc->call(dimensions_, call.block, arguments_, slots);
    return;
  }
  if (!sources_) {
    throw Error(ErrorCode::invalid_state,
                "the kernel got its function while this task was being submitted");
  }
  const Locked locked;
  try {
    run_python(body.function->get(), call.block, slots);
  } catch (nb::python_error& error) {
    throw TaskException(error, holdings_);
  }
}

nb::object HostCall::python_argument(std::size_t index, nb::handle source, const Slot& slot) const {
  const Argument& argument = arguments_[index];
  switch (argument.role) {
    case Role::value:
    case Role::captured:
    case Role::lazy:
      return nb::borrow(source);
    case Role::param:
      return value_at(slot.data, source);
    // These two lie in memory that ends with the call, which an array might outlive.
    case Role::local:
      return new_array(source, {static_cast<npy_intp>(slot.count)});
    case Role::reduce: {
      const auto& region = nb::cast<const Region&>(source);
      nb::object copy = new_array(region.dtype, region.shape);
      std::memcpy(PyArray_DATA(as_ndarray(copy)), slot.data, region.size());
      return copy;
    }
    case Role::in:
    case Role::out:
    case Role::discard:
    case Role::inout: {
      const auto& region = nb::cast<const Region&>(source);
      return argument.late == detail::Late::value
                 ? value_at(slot.data, region.dtype)
                 : array_of(region, slot.data, slot.count, argument.role != Role::in);
    }
    default:
      return nb::int_(*static_cast<const std::size_t*>(slot.data));
  }
}

void HostCall::run_python(nb::handle function, const Block& block,
                          std::span<const Slot> slots) const {
  TaskScope scope;
  const nb::object sources = sources_->get();
  std::vector<nb::object> made;
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    made.push_back(python_argument(index, sources[index], slots[index]));
    if (arguments_[index].role <= Role::reduce && is_ndarray(made.back())) {
      scope.arrays.push_back(made.back());
    }
  }
  nb::list passed;
  if (dimensions_ != 0) {
    passed.append(block_object(block, dimensions_));
  }
  std::size_t next = 0;
  const auto take_until = [&](std::size_t end, nb::list& into) {
    for (; next < end; ++next) {
      into.append(made[next]);
    }
  };
  for (const ListPlace& list : lists_) {
    take_until(list.first, passed);
    nb::list members;
    take_until(list.first + list.size, members);
    passed.append(members);
  }
  take_until(made.size(), passed);

  const Owned all{nb::tuple(passed)};  // the function may add to its lists
  passed.clear();
  const Owned result(call_back(function, nb::borrow<nb::tuple>(all)));
  if (PyCoro_CheckExact(result.ptr()) || PyGen_Check(result.ptr())) {
    call_back(result.attr("close"), nb::tuple());
    refuse("the task's function gave a " + class_of(result) +
           ", whose body has not run; give a plain function");
  }
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    if (const Argument& argument = arguments_[index]; argument.role == Role::reduce) {
      PyArrayObject* const copy = as_ndarray(made[index]);
      std::memcpy(
          slots[index].data, PyArray_DATA(copy),
          std::min<std::size_t>(argument.count * argument.type->size, PyArray_NBYTES(copy)));
    }
  }
}

}  // namespace ceria::python
