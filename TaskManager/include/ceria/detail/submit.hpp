#pragma once

#include <ceria/detail/closure.hpp>
#include <ceria/export.hpp>
#include <ceria/kernel.hpp>
#include <ceria/task.hpp>
#include <ceria/task_options.hpp>

#include <span>
#include <type_traits>
#include <utility>

namespace ceria::detail {

class Core;

/// One task as the library receives it: a kernel or a closure, and its erased arguments.
struct Submission {
  const TaskOptions* options = nullptr;  ///< null: the defaults
  const Range* range = nullptr;          ///< null: `spawn`
  std::span<const Argument> arguments{};
  const Kernel* kernel = nullptr;
  const ClosureType* closure_type = nullptr;
  void* closure = nullptr;                      ///< moved from
  const Argument* count = nullptr;              ///< of `up_to`, whose capacity is the range
  std::span<const std::string_view> symbols{};  ///< the variables that the last arguments are for
};

/// The indices of a task; none for `spawn`.
struct Indices {
  const Range* range = nullptr;
  const Argument* count = nullptr;
};

CERIA_API Task submit(Core& core, const Submission& submission);

template <class Convention, class Leading, class F, class... A>
Task submit_closure(Core& core, const TaskOptions* options, Indices indices, F&& function,
                    A&&... arguments) {
  static_assert(!(is_symbol<std::decay_t<A>> || ...), "symbol() is for a kernel from a CUDA file");
  using Function = std::decay_t<F>;
  using C = Closure<Convention, Leading, Function, BoundFor<Convention, A>...>;
  if constexpr (HasSignature<Function>) {
    check_numbers<std::is_void_v<Leading> ? 0 : 1>(typename Parameters<Function>::List{},
                                                   arguments...);
  }
  const auto erased = erase_all(Describe<Convention>{}, arguments...);
  C closure{std::forward<F>(function),
            {BoundFor<Convention, A>::make(std::forward<A>(arguments))...}};
  return submit(core,
                {options, indices.range, erased, nullptr,
                 &closure_type<C, Convention, Leading, sizeof...(A)>, &closure, indices.count});
}

template <class Body>
struct Native : std::false_type {};
template <class C, class F>
struct Native<NativeCall<C, F>> : std::true_type {
  using Convention = C;
};

/// Submits a kernel, a native call or a callable. `Loop` is true for `iterate`.
template <bool Loop, class Body, class... A>
Task submit_body(Core& core, const TaskOptions* options, Indices indices, Body&& body,
                 A&&... arguments) {
  using Plain = std::decay_t<Body>;
  if constexpr (std::is_same_v<Plain, Kernel>) {
    const auto erased = erase_all([](const auto& given) { return erase(given); }, arguments...);
    return submit(core, {options, indices.range, erased, &body, nullptr, nullptr, indices.count,
                         symbols_among(arguments...)});
  } else if constexpr (Native<Plain>::value) {
    using Convention = typename Native<Plain>::Convention;
    return submit_closure<Convention, typename Convention::Context>(
        core, options, indices, std::forward<Body>(body).function, std::forward<A>(arguments)...);
  } else {
    return submit_closure<CpuConvention, std::conditional_t<Loop, Block, void>>(
        core, options, indices, std::forward<Body>(body), std::forward<A>(arguments)...);
  }
}

}  // namespace ceria::detail
