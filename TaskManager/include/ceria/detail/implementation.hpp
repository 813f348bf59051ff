#pragma once

#include <ceria/detail/call.hpp>
#include <ceria/detail/type.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace ceria::detail {

template <class... T>
struct TypeList {};

/// `Parameters<F>::List` names the parameters of a function that has exactly one signature.
template <class F>
struct Parameters {};
template <class F>
requires requires { &F::operator(); }
struct Parameters<F> : Parameters<decltype(&F::operator())> {};
template <class R, class... P, bool Noexcept>
struct Parameters<R (*)(P...) noexcept(Noexcept)> {
  using List = TypeList<std::remove_cvref_t<P>...>;
};
template <class R, class C, class... P, bool Noexcept>
struct Parameters<R (C::*)(P...) noexcept(Noexcept)> : Parameters<R (*)(P...)> {};
template <class R, class C, class... P, bool Noexcept>
struct Parameters<R (C::*)(P...) const noexcept(Noexcept)> : Parameters<R (*)(P...)> {};
template <class Convention, class F>
struct Parameters<NativeCall<Convention, F>> : Parameters<F> {};

template <class F>
concept HasSignature = requires {
  typename Parameters<F>::List;
};

struct HostParameter {
  Type type;  ///< of an element, for a buffer; size 0 takes any
  bool buffer = false;
  bool is_const = false;
};

/// A kernel's implementation that is a function on the host, with its type erased.
struct HostImplementation {
  Side side = Side::cpu;
  bool takes_block = false;
  std::vector<HostParameter> parameters;
  std::shared_ptr<void> function;
  Invoke invoke = nullptr;
  bool takes_anything = false;  ///< it has no `parameters`, and gets the arguments as they are
};

/// Describes a parameter of type `P` and makes its argument from a slot.
template <class P>
struct ValueParameter {
  static_assert(std::is_trivially_copyable_v<P>,
                "a kernel's parameters are spans and trivially copyable values");
  static constexpr HostParameter description{type_of<P>};
  static const P& from(const Slot& slot) { return *static_cast<const P*>(slot.data); }
};

struct CpuConvention {
  static constexpr Side side = Side::cpu;

  template <class P>
  struct Parameter : ValueParameter<P> {};
  template <class T>
  struct Parameter<std::span<T>> {
    static constexpr HostParameter description{type_of<std::remove_const_t<T>>, true,
                                               std::is_const_v<T>};
    static std::span<T> from(const Slot& slot) { return {static_cast<T*>(slot.data), slot.count}; }
  };

  template <class T>
  using BufferParameter = std::span<T>;
};

template <class Convention, class... P, class F, class... Leading>
void call_with_slots(F& function, [[maybe_unused]] const Slot* slots, Leading&&... leading) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    function(std::forward<Leading>(leading)...,
             Convention::template Parameter<P>::from(slots[I])...);
  }
  (std::index_sequence_for<P...>{});
}

template <class Convention, class... P, class F>
HostImplementation describe(F function, bool takes_block, Invoke invoke) {
  return {Convention::side,
          takes_block,
          {Convention::template Parameter<P>::description...},
          std::make_shared<F>(std::move(function)),
          invoke};
}

template <class F, class... P>
HostImplementation make_implementation(F function, TypeList<P...> /*parameters*/) {
  return describe<CpuConvention, P...>(std::move(function), false, [](void* f, const Call& call) {
    call_with_slots<CpuConvention, P...>(*static_cast<F*>(f), call.slots);
  });
}

template <class F, class... P>
HostImplementation make_implementation(F function, TypeList<Block, P...> /*parameters*/) {
  return describe<CpuConvention, P...>(std::move(function), true, [](void* f, const Call& call) {
    call_with_slots<CpuConvention, P...>(*static_cast<F*>(f), call.slots, call.block);
  });
}

template <class Convention, class F, class... P>
HostImplementation make_implementation(NativeCall<Convention, F> native,
                                       TypeList<typename Convention::Context, P...> /*list*/) {
  return describe<Convention, P...>(
      std::move(native.function), false, [](void* f, const Call& call) {
        call_with_slots<Convention, P...>(
            *static_cast<F*>(f), call.slots,
            *static_cast<typename Convention::Context*>(call.context));
      });
}

template <HasSignature F>
HostImplementation make_implementation(F function) {
  return make_implementation(std::move(function), typename Parameters<F>::List{});
}

}  // namespace ceria::detail
