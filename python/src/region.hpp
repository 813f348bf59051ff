#pragma once

#include "python/src/loans.hpp"
#include "python/src/types.hpp"

#include <memory>
#include <optional>

/// Elements of some memory, and the ways between them and arrays.
namespace ceria::python {

/// What a `ceria.Buffer` stands for, or an array that is given in its place.
struct Region {
  std::shared_ptr<Memory> memory;
  std::shared_ptr<Memory::Hold> hold{};
  std::size_t offset = 0;  ///< in bytes
  std::size_t count = 0;
  const Type* type = nullptr;
  nb::object dtype{};
  Shape shape{};
  bool writable = true;
  bool is_array = false;    ///< the program reads it without a view
  bool is_written = false;  ///< by the task that it is given to

  [[nodiscard]] std::size_t size() const { return count * type->size; }
  /// While the memory has its handle.
  [[nodiscard]] Bytes bytes() const { return memory->handle().slice(offset, size()); }
  /// The elements of another type and shape that start `start` bytes into these.
  [[nodiscard]] Region part(std::size_t start, nb::handle new_dtype, Shape new_shape) const;
};

/// The base of each array that Ceria makes. It keeps the memory alive, and leads a task that is
/// given the array, or a view of it, back to that memory.
struct ArrayBase {
  std::shared_ptr<Memory> memory;
  std::byte* origin;  ///< where the memory starts on the host
  Bytes stand_in{};   ///< owns those bytes, if the memory is a CUDA array's
  std::shared_ptr<Memory::Hold> hold{};

  ArrayBase(std::shared_ptr<Memory> of, std::shared_ptr<Memory::Hold> held = nullptr);
  ArrayBase(ArrayBase&&) = default;
  ~ArrayBase();
};

Region allocate_region(Loans& loans, nb::handle dtype, Shape shape, Usage usage);

/// For an ndarray, an object with DLPack or one with the buffer protocol; nothing for any other.
/// Throws if a kernel could not use the array's memory as it is.
std::optional<Region> region_of_array(Loans& loans, nb::handle object);

/// Throws for a masked array, whose mask no task would see.
void refuse_masked(nb::handle array);

/// Waits for the region's tasks, and hands its memory back unless other tasks still use that.
void release_region(const Region& region);

/// An array of `count` of the region's elements, at `data` on the host.
nb::object array_of(const Region& region, void* data, std::size_t count, bool writable);

}  // namespace ceria::python
