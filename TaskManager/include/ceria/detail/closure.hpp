#pragma once

#include <ceria/detail/argument.hpp>
#include <ceria/detail/call.hpp>
#include <ceria/detail/implementation.hpp>
#include <ceria/detail/public_call.hpp>
#include <ceria/export.hpp>

#include <array>
#include <cstddef>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace ceria::detail {

/// How to handle a callable that is stored together with its arguments.
struct ClosureType {
  std::size_t size;
  std::size_t alignment;
  Side side;
  bool takes_block;
  bool repeatable;  ///< false if a call moves an argument away
  Invoke invoke;
  void (*move_to)(void* place, void* closure);
  void (*destroy)(void* closure);  ///< null if there is nothing to do
  const std::type_info* identity;
};

/// Throws unless the number at `value` keeps its value as a `to`.
CERIA_API void check_number(std::size_t position, const Type& from, const void* value,
                            const Type& to);

/// An argument as a closure keeps it. `get` takes the slot that replaces it, if there is one.
template <class Convention, class T>
struct Bound {
  T value;

  template <class From>
  static Bound make(From&& from) {
    return {std::forward<From>(from)};
  }
  template <class From>
  static Argument describe(const From& /*value*/) {
    return {};
  }
  T& get(const Slot* /*slot*/) { return value; }
};

template <class Convention, class T, Role Mode>
struct Bound<Convention, Access<T, Mode>> {
  using Element = std::conditional_t<Mode == Role::in, const T, T>;
  using Passed = typename Convention::template BufferParameter<Element>;
  Slot own;

  static Bound make(const Access<T, Mode>& access) {
    return {{const_cast<std::remove_const_t<T>*>(BufferAccess::data(access.buffer)),
             access.buffer.size()}};
  }
  static Argument describe(const Access<T, Mode>& access) { return erase(access); }
  Passed get(const Slot* slot) {
    return Convention::template Parameter<Passed>::from(slot != nullptr ? *slot : own);
  }
};

template <class Convention, class T, Role Mode>
struct Bound<Convention, AccessList<T, Mode>> {
  using Member = Bound<Convention, Access<T, Mode>>;
  using Passed = std::vector<typename Member::Passed>;
  std::vector<Member> members;

  static Bound make(const AccessList<T, Mode>& list) {
    Bound bound;
    public_call([&] { bound.members.reserve(list.members.size()); });
    for (const Access<T, Mode>& access : list.members) {
      bound.members.push_back(Member::make(access));
    }
    return bound;
  }
  [[nodiscard]] std::size_t slots() const { return members.size(); }

  /// Calls run at once with different slots, so each has a `room`, which lasts to its end.
  std::span<const typename Member::Passed> get(const Slot* slot, Passed&& room = {}) {
    public_call([&] { room.reserve(members.size()); });
    for (Member& member : members) {
      room.push_back(member.get(slot != nullptr ? slot + room.size() : nullptr));
    }
    return room;
  }
};

template <class Convention, class T>
struct Bound<Convention, LazyIn<T>> {
  static_assert(Convention::side == Side::cpu,
                "lazy_in() is for a callable on the CPU; a native call takes in()");
  Buffer<const T> buffer;

  static Bound make(const LazyIn<T>& lazy) { return {BufferAccess::without_loan(lazy.buffer)}; }
  static Argument describe(const LazyIn<T>& lazy) {
    return erase(Access<const T, Role::lazy>{lazy.buffer});
  }
  const Buffer<const T>& get(const Slot* /*slot*/) { return buffer; }
};

template <class T>
struct Bound<CpuConvention, Local<T>> {
  static Bound make(const Local<T>& /*local*/) { return {}; }
  static Argument describe(const Local<T>& local) { return erase(local); }
  std::span<T> get(const Slot* slot) { return {static_cast<T*>(slot->data), slot->count}; }
};

/// A value that always comes from its slot.
template <class Source, class T>
struct BoundLate {
  static constexpr bool is_late = true;

  static Bound<void, Source> make(const Source& /*source*/) { return {}; }
  static Argument describe(const Source& source) { return erase(source); }
  T get(const Slot* slot) { return *static_cast<const T*>(slot->data); }
};
template <Role Which>
struct Bound<void, PieceValue<Which>> : BoundLate<PieceValue<Which>, std::size_t> {};
template <class T>
struct Bound<void, Param<T>> : BoundLate<Param<T>, T> {};
template <class T>
struct Bound<void, ValueOf<T>> : BoundLate<ValueOf<T>, T> {};

template <class T>
inline constexpr bool is_late = false;
template <Role Which>
inline constexpr bool is_late<PieceValue<Which>> = true;
template <class T>
inline constexpr bool is_late<Param<T>> = true;
template <class T>
inline constexpr bool is_late<ValueOf<T>> = true;

template <class Convention, class Given>
using BoundFor =
    Bound<std::conditional_t<is_late<std::decay_t<Given>>, void, Convention>, std::decay_t<Given>>;

/// Erases an argument of a closure.
template <class Convention>
struct Describe {
  template <class Given>
  Argument operator()(const Given& given) const {
    return BoundFor<Convention, const Given&>::describe(given);
  }
};

/// How many slots an argument has.
template <class B>
std::size_t slots_of([[maybe_unused]] const B& bound) {
  if constexpr (requires { bound.slots(); }) {
    return bound.slots();
  } else {
    return 1;
  }
}

/// `To` is the `std::type_identity` of a parameter.
template <class To, class From>
void check_if_converted([[maybe_unused]] std::size_t index, [[maybe_unused]] const From& value) {
  if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<typename To::type> &&
                scalar_of<From>() != scalar_of<typename To::type>()) {
    check_number(index, type_of<From>, &value, type_of<typename To::type>);
  }
}

/// Refuses numbers that a callable's parameters would change, as C++ alone would not.
template <std::size_t Skip, class... P, class... A>
void check_numbers(TypeList<P...> /*parameters*/, const A&... arguments) {
  if constexpr (sizeof...(P) == Skip + sizeof...(A)) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (check_if_converted<std::tuple_element_t<Skip + I, std::tuple<std::type_identity<P>...>>>(
           I, arguments),
       ...);
    }
    (std::index_sequence_for<A...>{});
  }
}

/// The value of a late argument, and no number for any other.
template <class B>
auto late_value([[maybe_unused]] B& bound, [[maybe_unused]] const Slot* slots,
                [[maybe_unused]] std::size_t index) {
  if constexpr (requires { B::is_late; }) {
    return bound.get(slots + index);
  } else {
    return nullptr;
  }
}

/// A callable with its arguments. `Leading` is `Block`, a native context, or `void`.
template <class Convention, class Leading, class F, class... B>
struct Closure {
  F function;
  std::tuple<B...> bound;

  template <class... A>
  static constexpr bool accepts =
      std::is_void_v<Leading> ? std::is_invocable_v<F&, A...>
                              : std::is_invocable_v<F&, std::add_lvalue_reference_t<Leading>, A...>;
  static constexpr bool repeatable = accepts<decltype(std::declval<B&>().get(nullptr))...>;
  static_assert(repeatable ||
                    accepts<std::remove_reference_t<decltype(std::declval<B&>().get(nullptr))>...>,
                "the callable does not take these arguments: in() arrives as std::span<const T>, "
                "other buffers as std::span<T>, a list as a std::span<const ...> of those, "
                "lazy_in() as a Buffer<const T>, and iterate() passes a ceria::Block first");

  template <class A>
  static decltype(auto) pass(A&& argument) {
    if constexpr (repeatable) {
      return std::forward<A>(argument);
    } else {
      return static_cast<std::remove_reference_t<A>&&>(argument);
    }
  }

  template <std::size_t... I>
  void call(const Call& call, std::index_sequence<I...> /*indices*/) {
    [[maybe_unused]] std::size_t next = 0;
    [[maybe_unused]] const std::array<std::size_t, sizeof...(I)> first{
        std::exchange(next, next + slots_of(std::get<I>(bound)))...};
    if constexpr (HasSignature<F>) {
      check_numbers<std::is_void_v<Leading> ? 0 : 1>(
          typename Parameters<F>::List{}, late_value(std::get<I>(bound), call.slots, first[I])...);
    }
    const auto with = [&](auto&... leading) {
      function(leading..., pass(std::get<I>(bound).get(call.slots != nullptr ? call.slots + first[I]
                                                                             : nullptr))...);
    };
    if constexpr (std::is_void_v<Leading>) {
      with();
    } else if constexpr (std::is_same_v<Leading, Block>) {
      Block block = call.block;
      with(block);
    } else {
      with(*static_cast<Leading*>(call.context));
    }
  }
};

template <class C, class Convention, class Leading, std::size_t Count>
inline constexpr ClosureType closure_type{
    sizeof(C),
    alignof(C),
    Convention::side,
    std::is_same_v<Leading, Block>,
    C::repeatable,
    [](void* closure, const Call& call) {
      static_cast<C*>(closure)->call(call, std::make_index_sequence<Count>{});
    },
    [](void* place, void* closure) { ::new (place) C(std::move(*static_cast<C*>(closure))); },
    std::is_trivially_destructible_v<C> ? nullptr
                                        : +[](void* closure) { static_cast<C*>(closure)->~C(); },
    &typeid(C)};

}  // namespace ceria::detail
