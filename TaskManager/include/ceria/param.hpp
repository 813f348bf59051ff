#pragma once

#include <ceria/export.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>

namespace ceria {
namespace detail {
class ParamCell;

CERIA_API std::shared_ptr<ParamCell> make_param(const void* value, std::size_t bytes);
CERIA_API void store_param(ParamCell& cell, const void* value);
CERIA_API void load_param(const ParamCell& cell, void* value);
}  // namespace detail

/// A scalar argument whose value is read at each `Graph::replay` call, or at submission outside
/// a recording. Copies share one value.
template <class T>
requires std::is_trivially_copyable_v<T>
class Param {
 public:
  explicit Param(T value = T{}) : cell_(detail::make_param(&value, sizeof(T))) {}

  /// A task that calls this during a replay that uses the value gets an error, unless the replay is
  /// its own.
  void set(T value) { detail::store_param(*cell_, &value); }

  [[nodiscard]] T get() const {
    T value{};
    detail::load_param(*cell_, &value);
    return value;
  }

  /// For the library's own use.
  [[nodiscard]] detail::ParamCell* cell() const { return cell_.get(); }

 private:
  std::shared_ptr<detail::ParamCell> cell_;
};

}  // namespace ceria
