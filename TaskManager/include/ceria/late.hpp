#pragma once

#include <ceria/buffer.hpp>
#include <ceria/range.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

/// Arguments and ranges that earlier tasks work out, where those tasks have left them.
namespace ceria {

/// What `value_of` returns.
template <class T>
struct ValueOf {
  Buffer<const T> buffer;
};

/// A scalar argument, taken from a buffer of one element in the task's place in the order.
template <class T>
ValueOf<std::remove_const_t<T>> value_of(Buffer<T> buffer) {
  return {std::move(buffer)};
}

/// What `up_to` returns.
template <class T>
struct UpTo {
  Range capacity;
  Buffer<const T> count;
};

/// A range of one dimension, whose size is taken likewise. A count that is negative or above
/// `capacity` fails the task as `ErrorCode::out_of_bounds`.
template <std::integral T>
UpTo<std::remove_const_t<T>> up_to(Size capacity, Buffer<T> count) {
  return {std::size_t{capacity}, std::move(count)};
}

}  // namespace ceria
