#pragma once

#include <ceria/buffer.hpp>
#include <ceria/detail/public_call.hpp>
#include <ceria/range.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace ceria {

/// How `reduce` combines its copies.
enum class Reduction : std::uint8_t { sum, minimum, maximum };
inline constexpr Reduction sum = Reduction::sum;
inline constexpr Reduction minimum = Reduction::minimum;
inline constexpr Reduction maximum = Reduction::maximum;

/// How `split` maps the indices of a range's last dimension to a buffer's elements.
struct SplitOptions {
  Size stride = 0;  ///< elements for each index; 0 means the product of the other dimensions
  Size halo = 0;    ///< extra indices on both sides, for `in` only
};

namespace detail {

/// What an argument is to its task. Those up to `reduce` are buffers.
enum class Role : std::uint8_t {
  in,
  out,
  discard,
  inout,
  lazy,  ///< ordered like `in`, but the task itself does not touch the bytes
  reduce,
  value,     ///< bytes that the library copies
  param,     ///< a `Param`
  captured,  ///< a value that lives in a callable's closure
  local,
  piece_size,
  piece_offset,
  piece_halo_front,
  piece_halo_back,
};

template <Role Which>
struct PieceValue {};

template <class T>
concept Reducible =
    std::is_arithmetic_v<T> && !std::is_const_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

}  // namespace detail

/// A buffer and what a task does with it.
template <class T, detail::Role Mode>
struct Access {
  Buffer<T> buffer;
  Reduction reduction = Reduction::sum;
  bool split = false;
  SplitOptions options{};
};

/// The task reads the buffer.
template <class T>
Access<T, detail::Role::in> in(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// The task writes the buffer and does not read it. Elements that it leaves unwritten keep their
/// values; spoiled ones become 0.
template <class T>
requires(!std::is_const_v<T>) Access<T, detail::Role::out> out(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// Like `out`, but the old values do not matter: they are not moved to where the task runs, and
/// elements that it leaves unwritten become unspecified.
template <class T>
requires(!std::is_const_v<T>) Access<T, detail::Role::discard> discard(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// The task reads and writes the buffer.
template <class T>
requires(!std::is_const_v<T>) Access<T, detail::Role::inout> inout(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// Each CPU call or device launch gets a copy that starts at the identity; the copies are
/// combined into the buffer's previous contents.
template <detail::Reducible T>
Access<T, detail::Role::reduce> reduce(Buffer<T> buffer, Reduction reduction) {
  return {std::move(buffer), reduction};
}

/// Asks Ceria to cut the range into pieces, and says which part of this buffer each touches. With a
/// `piece_*` argument, a piece sees only that part; without, it sees the whole problem.
template <class T, detail::Role Mode>
requires(Mode != detail::Role::reduce) Access<T, Mode> split(Access<T, Mode> access,
                                                             SplitOptions options = {}) {
  access.split = true;
  access.options = options;
  return access;
}

/// Any number of buffers, and what a task does with them. A callable gets a span with an element
/// for each, and a kernel gets them as consecutive parameters.
template <class T, detail::Role Mode>
struct AccessList {
  std::vector<Access<T, Mode>> members;
};

namespace detail {
template <Role Mode, class T>
AccessList<T, Mode> list_of(const std::vector<Buffer<T>>& buffers,
                            Reduction reduction = Reduction::sum) {
  AccessList<T, Mode> list;
  public_call([&] { list.members.reserve(buffers.size()); });
  for (const Buffer<T>& buffer : buffers) {
    list.members.push_back({buffer, reduction});
  }
  return list;
}
}  // namespace detail

/// The same modes for each buffer of a list.
template <class T>
AccessList<T, detail::Role::in> in(const std::vector<Buffer<T>>& buffers) {
  return detail::list_of<detail::Role::in>(buffers);
}
template <class T>
requires(!std::is_const_v<T>)
    AccessList<T, detail::Role::out> out(const std::vector<Buffer<T>>& buffers) {
  return detail::list_of<detail::Role::out>(buffers);
}
template <class T>
requires(!std::is_const_v<T>)
    AccessList<T, detail::Role::discard> discard(const std::vector<Buffer<T>>& buffers) {
  return detail::list_of<detail::Role::discard>(buffers);
}
template <class T>
requires(!std::is_const_v<T>)
    AccessList<T, detail::Role::inout> inout(const std::vector<Buffer<T>>& buffers) {
  return detail::list_of<detail::Role::inout>(buffers);
}
template <detail::Reducible T>
AccessList<T, detail::Role::reduce> reduce(const std::vector<Buffer<T>>& buffers,
                                           Reduction reduction) {
  return detail::list_of<detail::Role::reduce>(buffers, reduction);
}
template <class T, detail::Role Mode>
requires(Mode != detail::Role::reduce) AccessList<T, Mode> split(AccessList<T, Mode> list,
                                                                 SplitOptions options = {}) {
  for (Access<T, Mode>& member : list.members) {
    member = split(std::move(member), options);
  }
  return list;
}

/// What `lazy_in` returns.
template <class T>
struct LazyIn {
  Buffer<const T> buffer;
};

/// Orders a CPU callable like `in`, but moves nothing. The callable gets the `Buffer<const T>`,
/// and reads the parts that it wants through child tasks or views, which take its place.
template <class T>
LazyIn<std::remove_const_t<T>> lazy_in(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// Scratch memory for each group: `__local`, dynamic shared memory, or a span on the CPU.
template <class T>
struct Local {
  std::size_t count;
};

template <class T>
requires std::is_trivially_copyable_v<T> Local<T> local(Size count) { return {count}; }

/// Scalar arguments that take each piece's values, in indices of the range's last dimension.
inline constexpr detail::PieceValue<detail::Role::piece_size> piece_size{};
inline constexpr detail::PieceValue<detail::Role::piece_offset> piece_offset{};
inline constexpr detail::PieceValue<detail::Role::piece_halo_front> piece_halo_front{};
inline constexpr detail::PieceValue<detail::Role::piece_halo_back> piece_halo_back{};

}  // namespace ceria
