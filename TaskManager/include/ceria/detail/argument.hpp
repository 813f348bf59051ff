#pragma once

#include <ceria/access.hpp>
#include <ceria/detail/public_call.hpp>
#include <ceria/detail/type.hpp>
#include <ceria/late.hpp>
#include <ceria/param.hpp>
#include <ceria/symbol.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace ceria::detail {

/// What the one element of an `in` buffer stands for, if the task does not get the buffer itself.
enum class Late : std::uint8_t { no, value, count };

/// A task's argument with its type erased. It points into the caller's own arguments.
struct Argument {
  Role role = Role::captured;
  Reduction reduction = Reduction::sum;
  bool split = false;
  bool bare = false;  ///< a buffer whose `role` is the most that its kernel may need
  Late late = Late::no;
  bool read_only = false;      ///< a bare buffer that is refused if its kernel may write it
  const Type* type = nullptr;  ///< of one element, or of the value
  const void* data = nullptr;  ///< the elements, the value, or the `ParamCell`
  std::size_t count = 0;
  Storage* storage = nullptr;
  std::size_t stride = 0;
  std::size_t halo = 0;
};

template <class T, Role Mode>
Argument erase(const Access<T, Mode>& access) {
  return {Mode,
          access.reduction,
          access.split,
          false,
          Late::no,
          false,
          &type_of<std::remove_const_t<T>>,
          BufferAccess::data(access.buffer),
          access.buffer.size(),
          BufferAccess::storage(access.buffer),
          access.options.stride,
          access.options.halo};
}

template <class T, Role Mode>
Argument erase(const Symbol<T, Mode>& symbol) {
  return erase(Access<T, Mode>{symbol.buffer});
}

template <class T>
Argument erase(const Buffer<T>& buffer) {
  return {.role = std::is_const_v<T> ? Role::in : Role::inout,
          .bare = true,
          .type = &type_of<std::remove_const_t<T>>,
          .data = BufferAccess::data(buffer),
          .count = buffer.size(),
          .storage = BufferAccess::storage(buffer)};
}

template <class T>
Argument erase_late(const Buffer<T>& buffer, Late late) {
  Argument argument = erase(buffer);
  argument.role = Role::in;
  argument.bare = false;
  argument.late = late;
  return argument;
}

template <class T>
Argument erase(const ValueOf<T>& value) {
  return erase_late(value.buffer, Late::value);
}

template <class T>
Argument erase(const Local<T>& local) {
  return {.role = Role::local, .type = &type_of<T>, .count = local.count};
}

template <Role Which>
Argument erase(const PieceValue<Which>& /*tag*/) {
  return {.role = Which, .type = &type_of<std::size_t>};
}

template <class T>
Argument erase(const Param<T>& param) {
  return {.role = Role::param, .type = &type_of<T>, .data = param.cell()};
}

template <class T>
Argument erase(const LazyIn<T>& /*lazy*/) {
  static_assert(sizeof(T) == 0, "lazy_in() is for a callable on the CPU; a kernel takes in()");
  return {};
}

template <class T>
Argument erase(const T& value) {
  static_assert(
      std::is_trivially_copyable_v<T>,
      "a kernel takes a buffer, in(), out(), discard(), inout() or reduce() of one, "
      "local<T>(), or a trivially copyable value; for an array, pass manager.wrap(array)");
  return {.role = Role::value, .type = &type_of<T>, .data = &value};
}

template <class T>
inline constexpr bool is_list = false;
template <class T, Role Mode>
inline constexpr bool is_list<AccessList<T, Mode>> = true;

/// One `Argument` for each buffer of a list, and `describe(argument)` for each other argument.
template <class Describe, class... A>
auto erase_all([[maybe_unused]] Describe describe, const A&... arguments) {
  if constexpr ((is_list<A> || ...)) {
    std::vector<Argument> erased;
    const auto append = [&]<class Given>(const Given& argument) {
      if constexpr (is_list<Given>) {
        for (const auto& member : argument.members) {
          erased.push_back(erase(member));
        }
      } else {
        erased.push_back(describe(argument));
      }
    };
    public_call([&] { (append(arguments), ...); });
    return erased;
  } else {
    return std::array<Argument, sizeof...(A)>{describe(arguments)...};
  }
}

}  // namespace ceria::detail
