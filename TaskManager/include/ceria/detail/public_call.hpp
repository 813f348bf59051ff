#pragma once

#include <ceria/export.hpp>

#include <new>

namespace ceria::detail {

CERIA_API void before_throw() noexcept;

[[noreturn]] CERIA_API void throw_out_of_memory();

/// The body of a public call. It must not rethrow a task's exception, which might be a `bad_alloc`.
template <class Call>
decltype(auto) public_call(Call call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    before_throw();
    throw_out_of_memory();
  } catch (...) {
    before_throw();
    throw;
  }
}

}  // namespace ceria::detail
