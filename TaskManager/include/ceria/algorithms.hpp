#pragma once

// Scans, compaction and sorts of up to `most_algorithm_elements` elements.
//
// Each call submits a few ordinary tasks to `target`, and so can be recorded. The `Task` that it
// returns is the last of them, which ends after the others and reports their failure; with nothing
// to do, it is empty. Buffers that do not suit each other are an `invalid_argument` error.

#include <ceria/buffer.hpp>
#include <ceria/detail/type.hpp>
#include <ceria/export.hpp>
#include <ceria/task.hpp>
#include <ceria/task_manager.hpp>
#include <ceria/task_options.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ceria {

/// A longer buffer is a `limit_exceeded` error.
inline constexpr std::size_t most_algorithm_elements = std::size_t{1} << 31U;

namespace algorithms {

template <class T>
concept Number =
    std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// A buffer with its type erased.
template <class Byte>
struct Elements {
  Buffer<Byte> bytes;
  const detail::Type* type;

  [[nodiscard]] std::size_t size() const { return bytes.size() / type->size; }
};
using Input = Elements<const std::byte>;
using Output = Elements<std::byte>;

template <class T>
Input input(const Buffer<T>& buffer) {
  return {buffer.template as<const std::byte>(), &detail::type_of<std::remove_const_t<T>>};
}
template <class T>
Output output(const Buffer<T>& buffer) {
  return {buffer.template as<std::byte>(), &detail::type_of<T>};
}

/// For the library's own use: the functions below, for types that are known only at run time.
CERIA_API Task submit_scan(TaskManager& manager, const Input& from, const Output& to,
                           Target target);
CERIA_API Task submit_compact(TaskManager& manager, const Input& from, const Input& flags,
                              const Output& to, const Output& count, Target target);
CERIA_API Task submit_sort(TaskManager& manager, const Output& keys, Target target);
CERIA_API Task submit_sort_by_key(TaskManager& manager, const Output& keys, const Output& values,
                                  Target target);

}  // namespace algorithms

/// Sets each element of `to` to the sum of the elements of `from` before it. The two have the same
/// size, and are identical or apart. Integers wrap around. Floating-point sums are made in an order
/// that depends only on the index, and round to the nearest; none is -0, and every NaN among them
/// is `quiet_NaN()`.
template <class From, algorithms::Number T>
requires std::is_same_v<std::remove_const_t<From>, T> Task
exclusive_scan(TaskManager& manager, const Buffer<From>& from, const Buffer<T>& to,
               Target target = Target::any) {
  return algorithms::submit_scan(manager, algorithms::input(from), algorithms::output(to), target);
}

/// Copies the elements of `from` whose flag is not 0 to the front of `to`, in order, and sets the
/// one element of `count` to their number. The rest of `to` keeps its values. `from`, `flags` and
/// `to` have the same size, and neither `to` nor `count` overlaps another argument.
template <class From, class T>
requires std::is_same_v<std::remove_const_t<From>, T> Task
compact(TaskManager& manager, const Buffer<From>& from, const Buffer<const std::uint32_t>& flags,
        const Buffer<T>& to, const Buffer<std::uint32_t>& count, Target target = Target::any) {
  return algorithms::submit_compact(manager, algorithms::input(from), algorithms::input(flags),
                                    algorithms::output(to), algorithms::output(count), target);
}

/// Sorts in ascending order. -0 equals +0, and all NaNs are equal and come last. Equal keys keep
/// their order, and every key its bits.
template <algorithms::Number Key>
Task sort(TaskManager& manager, const Buffer<Key>& keys, Target target = Target::any) {
  return algorithms::submit_sort(manager, algorithms::output(keys), target);
}

/// Like `sort`, and moves each value with its key. The two have the same size, and do not overlap.
template <algorithms::Number Key, class Value>
requires(!std::is_const_v<Value>) Task
    sort_by_key(TaskManager& manager, const Buffer<Key>& keys, const Buffer<Value>& values,
                Target target = Target::any) {
  return algorithms::submit_sort_by_key(manager, algorithms::output(keys),
                                        algorithms::output(values), target);
}

}  // namespace ceria
