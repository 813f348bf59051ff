#include "python/src/region.hpp"

#include "python/src/dlpack.hpp"
#include "python/src/errors.hpp"

namespace ceria::python {
namespace {

std::size_t count_of(const Shape& shape, const Type& type) {
  std::size_t bytes = type.size;
  for (const npy_intp extent : shape) {
    if (extent < 0) {
      refuse("a shape cannot have the negative extent " + std::to_string(extent));
    }
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > PTRDIFF_MAX) {
      throw Error(ErrorCode::out_of_memory, "no memory has as many bytes as this shape");
    }
  }
  return bytes / type.size;
}

/// `copy` says how the array's library makes a contiguous copy.
void check_layout(PyArrayObject* array, const char* copy) {
  const auto or_else = [](const char* how) {
    return std::string("a copy from ") + how +
           ". If the task writes it, copy that back after the wait: a[...] = copy";
  };
  if (!PyArray_IS_C_CONTIGUOUS(array)) {
    refuse((PyArray_IS_F_CONTIGUOUS(array)
                ? "the array is contiguous in Fortran's order, not in C's; pass its transpose a.T, "
                  "which has the same memory, or "
                : "the array is strided; pass a contiguous one, such as ") +
           or_else(copy));
  }
  if (!PyArray_ISALIGNED(array)) {
    refuse("the array is not aligned for its dtype; pass " + or_else("a.copy()"));
  }
}

const ArrayBase* find_base(nb::handle array) {
  while (array && is_ndarray(array)) {
    array = PyArray_BASE(as_ndarray(array));
  }
  return array && nb::isinstance<ArrayBase>(array) ? nb::inst_ptr<ArrayBase>(array) : nullptr;
}

Region region_of_ndarray(Loans& loans, nb::handle object,
                         const char* copy = "np.ascontiguousarray(a)",
                         std::optional<Memory::OnDevice> on_device = {}) {
  PyArrayObject* const array = as_ndarray(object);
  const Type& type = type_of_dtype(dtype_of(object));
  refuse_masked(object);
  check_layout(array, copy);
  Region region{.memory = nullptr,
                .count = static_cast<std::size_t>(PyArray_SIZE(array)),
                .type = &type,
                .dtype = nb::borrow(dtype_of(object)),
                .shape = Shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)),
                .writable = is_writable_but_for_locks(object),
                .is_array = true};
  const ArrayBase* const base = find_base(object);
  if (base != nullptr && &base->memory->loans() == &loans && region.count != 0) {
    region.memory = base->memory;
    region.offset = static_cast<std::byte*>(PyArray_DATA(array)) - base->origin;
  } else {
    region.memory = loans.memory_of(object, std::move(on_device));
    region.memory->set_giver(base != nullptr ? &base->memory->loans() : nullptr);
  }
  return region;
}

/// The region's shape if `count` is all of it, or else as many of its rows, or one dimension.
Shape shape_for(const Region& region, std::size_t count) {
  if (count == region.count) {
    return region.shape;
  }
  const std::size_t row = region.shape.empty() ? 0 : region.count / region.shape[0];
  if (row == 0 || count % row != 0) {
    return {static_cast<npy_intp>(count)};
  }
  Shape shape = region.shape;
  shape[0] = static_cast<npy_intp>(count / row);
  return shape;
}

}  // namespace

void refuse_masked(nb::handle array) {
  if (PyArray_CheckExact(array.ptr()) || !is_ndarray(array)) {
    return;
  }
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  if (module && nb::isinstance(array, module.attr("MaskedArray"))) {
    refuse(
        "a task would not see the mask of a masked array; pass a.filled(value), which is a copy, "
        "or a.data for all of its elements");
  }
}

Region Region::part(std::size_t start, nb::handle new_dtype, Shape new_shape) const {
  Region result = *this;
  result.type = &type_of_dtype(new_dtype);
  result.count = count_of(new_shape, *result.type);
  if (start > size() || result.size() > size() - start) {
    refuse("the part does not lie inside the buffer");
  }
  result.offset += start;
  const auto alignment = static_cast<std::size_t>(PyDataType_ALIGNMENT(as_descriptor(new_dtype)));
  if ((reinterpret_cast<std::uintptr_t>(memory->address()) + result.offset) % alignment != 0) {
    refuse("the buffer is not aligned for dtype " + text_of(new_dtype) +
           "; slice it at a multiple of " + std::to_string(alignment) + " bytes");
  }
  result.dtype = nb::borrow(new_dtype);
  result.shape = std::move(new_shape);
  return result;
}

ArrayBase::ArrayBase(std::shared_ptr<Memory> of, std::shared_ptr<Memory::Hold> held)
    : memory(std::move(of)), origin(memory->address()), hold(std::move(held)) {
  if (memory->kind() == Memory::Kind::cuda_array) {
    stand_in = memory->handle();
    origin = detail::BufferAccess::data(stand_in);
  }
}

ArrayBase::~ArrayBase() {
  if (!stand_in.empty()) {
    const Unlocked unlocked;
    stand_in = {};
  }
}

Region allocate_region(Loans& loans, nb::handle dtype, Shape shape, Usage usage) {
  const Type& type = type_of_dtype(dtype);
  const std::size_t count = count_of(shape, type);
  Bytes bytes;
  // An allocation starts at a cache line, and so is aligned for any type.
  loans.call([&] { bytes = loans.manager().allocate<std::byte>(count * type.size, usage); });
  return {.memory = std::make_shared<Memory>(loans.shared_from_this(), std::move(bytes)),
          .count = count,
          .type = &type,
          .dtype = nb::borrow(dtype),
          .shape = std::move(shape)};
}

std::optional<Region> region_of_array(Loans& loans, nb::handle object) {
  if (is_ndarray(object)) {
    return region_of_ndarray(loans, object);
  }
  if (nb::hasattr(object.type(), "__dlpack__")) {
    auto [array, on_device] = import_tensor(object);
    return region_of_ndarray(loans, array,
                             "PyTorch's a.contiguous() or CuPy's ascontiguousarray(a)",
                             std::move(on_device));
  }
  if (PyObject_CheckBuffer(object.ptr()) != 0 && !PyArray_IsScalar(object.ptr(), Generic)) {
    const nb::object view = checked(PyMemoryView_FromObject(object.ptr()));
    return region_of_ndarray(loans, checked(PyArray_FromAny(view.ptr(), nullptr, 0, 0,
                                                            NPY_ARRAY_ENSURENOCOPY, nullptr)));
  }
  return std::nullopt;
}

nb::object array_of(const Region& region, void* data, std::size_t count, bool writable) {
  return array_over(data, region.dtype, shape_for(region, count), writable,
                    nb::cast(ArrayBase(region.memory)));
}

}  // namespace ceria::python
