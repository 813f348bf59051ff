#include "python/src/arguments.hpp"

#include "python/src/errors.hpp"

#include <numpy/arrayscalars.h>

#include <cstring>

namespace ceria::python {

using detail::Argument;
using detail::Late;
using detail::Role;

namespace {

/// The classes of ceria/_arguments.py are named tuples, which are quicker to read by position.
nb::handle field(nb::handle tuple, Py_ssize_t index) {
  return PyTuple_GET_ITEM(tuple.ptr(), index);
}

/// "sum", "minimum" or "maximum".
Reduction reduction_named(nb::handle name) {
  const auto is = [&](const char* text) {
    return PyUnicode_CompareWithASCIIString(name.ptr(), text) == 0;
  };
  return is("sum") ? sum : is("minimum") ? minimum : maximum;
}

}  // namespace

std::size_t size_from(nb::handle object, const char* what) {
  if (PyIndex_Check(object.ptr()) == 0 || is_ndarray(object)) {
    refuse(what + (" must be an integer, not a " + class_of(object)));
  }
  const nb::object index = checked(PyNumber_Index(object.ptr()));
  const std::size_t size = PyLong_AsSize_t(index.ptr());
  if (size == SIZE_MAX && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse(what + (" must be from 0 to 2**64 - 1, not " + text_of(index)));
  }
  return size;
}

Argument argument_for(const Region& region, Role role) {
  const Bytes& all = region.memory->handle();
  return {.role = role,
          .type = region.type,
          .data = detail::BufferAccess::data(all) + region.offset,
          .count = region.count,
          .storage = detail::BufferAccess::storage(all)};
}

Argument Arguments::late_integer(const Region& region, Submission& submission, Late late,
                                 const char* what) {
  const char kind = as_descriptor(region.dtype)->kind;
  if (kind != 'i' && kind != 'u' && kind != 'b') {
    refuse(what + (" must hold an integer, not a " + text_of(region.dtype)));
  }
  submission.use(region);
  Argument argument = argument_for(region, Role::in);
  argument.late = late;
  return argument;
}

Arguments::Arguments(const Session& session, Submission& submission, const nb::tuple& given,
                     Body body)
    : session_(session), submission_(submission), body_(body) {
  erased_.reserve(given.size());
  sources_.reserve(given.size());
  for (const nb::handle object : given) {
    const std::size_t before = erased_.size();
    try {
      add(object);
    } catch (const Error& error) {
      throw Error(error.code(), "argument " + std::to_string(before + 1) + ": " + error.what());
    }
  }
}

Argument& Arguments::add_region(Region region, Role role) {
  region.is_written = region.writable && role != Role::in && role != Role::lazy;
  submission_.use(region);
  erased_.push_back(argument_for(region, role));
  if (body_ == Body::kernel && region.shape.size() > 1 && region.shape.back() == 3 &&
      region.type->scalar != Scalar::none && region.type->lanes == 1) {
    erased_.back().type = &in_rows_of_three(*region.type);
  }
  sources_.push_back({nb::none(), std::move(region)});
  return erased_.back();
}

void Arguments::add_access(nb::handle access) {
  const nb::handle data = field(access, 0);
  const auto role = nb::cast<Role>(field(access, 1));
  const nb::handle reduction = field(access, 2);
  const nb::handle split = field(access, 3);
  if (role == Role::lazy && body_ != Body::function) {
    refuse("lazy_in() is for a Python function; a kernel takes in_()");
  }
  const auto add_member = [&](nb::handle member) {
    Region region = session_.region_of(member);
    if (!region.writable && role != Role::in && role != Role::lazy) {
      refuse(
          "the task would write an array that is read-only; give it a writable one, such as a "
          "copy from a.copy()");
    }
    if (role == Role::reduce &&
        (!is_plain_number(*region.type) || region.type->scalar == Scalar::boolean)) {
      refuse("reduce() takes integers, float32 or float64, not " + text_of(region.dtype));
    }
    Argument& argument = add_region(std::move(region), role);
    argument.reduction = role == Role::reduce ? reduction_named(reduction) : sum;
    if (!split.is_none()) {
      argument.split = true;
      argument.stride = size_from(field(split, 0), "the stride");
      argument.halo = size_from(field(split, 1), "the halo");
    }
  };
  if (PyTuple_CheckExact(data.ptr())) {
    lists_.push_back({erased_.size(), nb::len(data)});
    for (const nb::handle member : data) {
      add_member(member);
    }
  } else {
    add_member(data);
  }
}

void Arguments::add_bytes(nb::handle object, const Type& type, const void* bytes) {
  void* const copy = arena_.allocate(type.size, alignof(std::max_align_t));
  std::memcpy(copy, bytes, type.size);
  erased_.push_back({.role = Role::value, .type = &type, .data = copy});
  sources_.push_back({object});
}

template <class Number>
void Arguments::add_number(nb::handle object, Number number) {
  add_bytes(object, detail::type_of<Number>, &number);
}

void Arguments::add_value(nb::handle object) {
  PyObject* const given = object.ptr();
  if (body_ == Body::function) {
    erased_.emplace_back();
    sources_.push_back({object});
  } else if (PyBool_Check(given)) {
    add_number(object, given == Py_True);
  } else if (PyLong_Check(given)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(given, &overflow);
    if (overflow == 0) {
      add_number(object, number);
    } else if (std::uint64_t large = 0; nb::try_cast(object, large)) {
      add_number(object, large);
    } else {
      refuse("the integer has more than 64 bits; for a floating-point parameter, give a float");
    }
  } else if (PyFloat_Check(given) || PyArray_IsScalar(given, Half)) {
    add_number(object, PyFloat_AsDouble(given));
  } else if (PyComplex_Check(given) || is_ndarray(object) ||
             (PyArray_IsScalar(given, Generic) && !PyArray_IsScalar(given, Character))) {
    refuse_masked(object);
    // An array comes from `ceria.value`, and is a vector or a struct.
    const nb::object array =
        checked(PyArray_FromAny(given, nullptr, 0, 0, NPY_ARRAY_CARRAY_RO, nullptr));
    const Type& element = type_of_dtype(dtype_of(array));
    const auto count = static_cast<std::uint32_t>(PyArray_SIZE(as_ndarray(array)));
    if (count == 0) {
      refuse("the value has no elements");
    }
    const std::uint32_t lanes = element.scalar == Scalar::none ? 1 : element.lanes * count;
    const bool is_half = element.scalar == Scalar::f16 && lanes == 1;
    if (is_half) {
      add_number(object, PyFloat_AsDouble(array.attr("item")().ptr()));
    } else {
      add_bytes(object,
                count == 1 ? element : lasting_type(element.scalar, lanes, element.size * count),
                PyArray_DATA(as_ndarray(array)));
    }
  } else if (erased_.empty() && (PyTuple_Check(given) || object.is_none())) {
    refuse("a kernel takes no " + class_of(object) +
           "; the size of a work-group is the keyword group_size=, which may be left out, and a "
           "vector is ceria.value() of an array");
  } else {
    refuse("a kernel takes no " + class_of(object) +
           "; give it a number, an array, a Buffer, or ceria.value() of an array for a vector");
  }
}

void Arguments::add(nb::handle object) {
  const Classes& known = classes();
  if (object.type().is(known.symbol)) {
    if (body_ != Body::kernel) {
      refuse("symbol() is for a kernel from a CUDA file");
    }
    add_access(field(object, 1));
    symbols_.emplace_back(nb::cast<const char*>(field(object, 0)));
    return;
  }
  if (!symbols_.empty()) {
    refuse("symbol() comes after the kernel's arguments");
  }
  if (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr()) ||
      (body_ == Body::function && PyBytes_Check(object.ptr()))) {
    add_value(object);
    return;
  }
  if (object.type().is(known.access)) {
    add_access(object);
  } else if (object.type().is(known.value)) {
    add_value(field(object, 0));
  } else if (object.type().is(known.value_of)) {
    Region region = session_.region_of(field(object, 0));
    if (region.type->scalar == Scalar::f16) {
      refuse("value_of() takes no float16; keep the number as a float32");
    }
    add_region(std::move(region), Role::in).late = Late::value;
  } else if (object.type().is(known.local)) {
    erased_.push_back({.role = Role::local,
                       .type = &type_of_dtype(field(object, 0)),
                       .count = size_from(field(object, 1), "the count of local()")});
    sources_.push_back({field(object, 0)});
  } else if (object.type().is(known.piece)) {
    erased_.push_back(
        {.role = nb::cast<Role>(field(object, 0)), .type = &detail::type_of<std::size_t>});
    sources_.push_back({nb::none()});
  } else if (is_a(object, known.param)) {
    const auto& param = inner_of<ParamHandle>(object);
    erased_.push_back({.role = Role::param, .type = param.type, .data = param.cell.get()});
    sources_.push_back({param.dtype});
  } else if (std::optional<Region> region = session_.find_region(object)) {
    // Ceria narrows the mode by what a kernel does. A Python function cannot write what it reads.
    const bool read_only = !region->writable;
    if (read_only && body_ == Body::cfunc) {
      refuse("a cfunc may write the array, which is read-only; pass it with in_() if it does not");
    }
    const bool only_reads = read_only && body_ != Body::kernel;
    Argument& argument = add_region(std::move(*region), only_reads ? Role::in : Role::inout);
    argument.bare = body_ == Body::kernel;
    argument.read_only = read_only;
  } else {
    add_value(object);
  }
}

}  // namespace ceria::python
