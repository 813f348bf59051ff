#pragma once

// NumPy's C interface. Only _core.cpp loads it, for all files.

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ceria_numpy_api
#ifndef CERIA_LOADS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <vector>

namespace ceria::python {

namespace nb = nanobind;

using Shape = std::vector<npy_intp>;

inline bool is_ndarray(nb::handle object) { return PyArray_Check(object.ptr()); }
inline PyArrayObject* as_ndarray(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}
inline PyArray_Descr* as_descriptor(nb::handle dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.ptr());
}
inline nb::handle dtype_of(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_ndarray(array)));
}

/// Takes the result of a call to Python or NumPy, which is null after an exception.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

/// An array with memory of its own, which is not initialised.
inline nb::object new_array(nb::handle dtype, const Shape& shape) {
  return checked(PyArray_Empty(static_cast<int>(shape.size()), shape.data(),
                               as_descriptor(dtype.inc_ref()), 0));
}

/// An array of the memory at `data`, which `base` keeps alive. Null `strides` are C's.
inline nb::object array_over(void* data, nb::handle dtype, const Shape& shape, bool writable,
                             nb::object base, const npy_intp* strides = nullptr) {
  static char nothing;  // for a null pointer, NumPy would allocate
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descriptor(dtype.inc_ref()), static_cast<int>(shape.size()), shape.data(),
      strides, data != nullptr ? data : &nothing, writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(as_ndarray(array), base.release().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

}  // namespace ceria::python
