#include "python/src/dlpack.hpp"

#include "python/src/errors.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

namespace ceria::python {
namespace {

using Code = nb::dlpack::dtype_code;
using AnyTensor = nb::ndarray<nb::ro>;

struct ElementKind {
  Code code;
  char letter;  ///< NumPy's
};
constexpr std::array element_kinds{ElementKind{Code::Int, 'i'}, ElementKind{Code::UInt, 'u'},
                                   ElementKind{Code::Float, 'f'}, ElementKind{Code::Complex, 'c'},
                                   ElementKind{Code::Bool, 'b'}};

nb::object capsule_of(nb::handle object) {
  return call_back("ceria._dlpack", "capsule_of", object);
}

nb::object dtype_for(nb::dlpack::dtype given, nb::handle object) {
  const auto* kind = std::ranges::find(element_kinds, Code{given.code}, &ElementKind::code);
  if (kind == element_kinds.end() || given.lanes != 1 || given.bits % 8 != 0 ||
      (kind->code == Code::Complex && given.bits < 64)) {
    refuse("NumPy has no dtype for the elements of this " + class_of(object) +
           "; view them as integers of the same size");
  }
  return nb::module_::import_("numpy").attr("dtype")(
      nb::str("{}{}").format(nb::str(&kind->letter, 1), given.bits / 8));
}

nb::dlpack::dtype element_for(const Region& region) {
  const auto* kind =
      std::ranges::find(element_kinds, as_descriptor(region.dtype)->kind, &ElementKind::letter);
  if (kind == element_kinds.end() || region.type->scalar == Scalar::none) {
    throw nb::buffer_error(("DLPack has no type for dtype " + text_of(region.dtype) +
                            "; export buffer.as_() of a number's dtype")
                               .c_str());
  }
  return {static_cast<std::uint8_t>(kind->code), static_cast<std::uint8_t>(region.type->size * 8),
          1};
}

template <class... Constness>
nb::object make_export(const Region& region, void* data, nb::handle owner, int device_type,
                       int device) {
  const std::vector<std::size_t> shape(region.shape.begin(), region.shape.end());
  return nb::ndarray<nb::array_api, Constness...>(data, shape.size(), shape.data(), owner, nullptr,
                                                  element_for(region), device_type, device)
      .cast(nb::rv_policy::reference);
}

}  // namespace

void order_before_default_stream(nb::handle object) { capsule_of(object); }

Tensor import_tensor(nb::handle object) {
  const nb::object capsule = capsule_of(object);
  auto tensor = std::make_unique<AnyTensor>();
  nb::ndarray<> changeable;
  const bool writable = nb::try_cast(capsule, changeable, false);
  if (writable) {
    *tensor = AnyTensor(changeable);
  } else if (!nb::try_cast(capsule, *tensor, false)) {
    refuse("the __dlpack__ of this " + class_of(object) + " gave no capsule of DLPack 0 or 1");
  }
  const nb::object dtype = dtype_for(tensor->dtype(), object);
  Shape shape;
  Shape strides;
  for (std::size_t dimension = 0; dimension < tensor->ndim(); ++dimension) {
    shape.push_back(static_cast<npy_intp>(tensor->shape(dimension)));
    strides.push_back(tensor->stride(dimension) * static_cast<npy_intp>(tensor->itemsize()));
  }
  std::optional<Memory::OnDevice> on_device;
  auto* const data = static_cast<std::byte*>(const_cast<void*>(tensor->data()));
  if (tensor->device_type() == nb::device::cuda::value) {
    on_device = {tensor->device_id(), data, nb::borrow(object)};
  }
  nb::capsule owner(tensor.release(),
                    [](void* kept) noexcept { delete static_cast<AnyTensor*>(kept); });
  return {array_over(data, dtype, shape, writable, std::move(owner), strides.data()),
          std::move(on_device)};
}

nb::object export_region(const Region& region, std::optional<int> cuda_device) {
  element_for(region);
  Memory& memory = *region.memory;
  if (cuda_device && memory.can_move()) {
    memory.keep_on_device(*cuda_device);
  }
  auto hold = std::make_shared<Memory::Hold>(region.memory);
  release_region(region);
  const std::optional<Memory::OnDevice>& on_device = memory.on_device();
  if (memory.kind() == Memory::Kind::allocated && !on_device) {
    // The consumer may write it, so a device must no longer take it to hold its first zeros.
    const Bytes none = region.bytes().slice(0, 0);
    waiting([&] { static_cast<void>(none.write()); });
  }
  const nb::object owner = nb::cast(ArrayBase(region.memory, std::move(hold)));
  const auto make = region.writable ? make_export<> : make_export<nb::ro>;
  return on_device
             ? make(region, on_device->address + region.offset, owner, nb::device::cuda::value,
                    on_device->index)
             : make(region, memory.address() + region.offset, owner, nb::device::cpu::value, 0);
}

}  // namespace ceria::python
