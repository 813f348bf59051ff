#pragma once

#include "python/src/session.hpp"
#include "python/src/submission.hpp"

#include <ceria/detail/argument.hpp>

#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

/// A task's Python arguments, as the library takes them.
namespace ceria::python {

/// The C++ half of a `ceria.Param`.
struct ParamHandle {
  std::shared_ptr<detail::ParamCell> cell;
  const Type* type;
  nb::object dtype;
};

/// What one of the library's arguments was made of.
struct Source {
  nb::handle object;  ///< a value as it was given, or the dtype of one that comes later
  std::optional<Region> region{};
};

/// A list of buffers among the arguments, which a callable gets as one.
struct ListPlace {
  std::size_t first;
  std::size_t size;
};

/// The Python objects must outlive it.
class Arguments {
 public:
  /// A Python function takes any object as it is, and other bodies take values of plain bytes.
  enum class Body { kernel, cfunc, function };

  Arguments(const Session& session, Submission& submission, const nb::tuple& given, Body body);

  [[nodiscard]] std::span<const detail::Argument> erased() const { return erased_; }
  [[nodiscard]] std::span<const Source> sources() const { return sources_; }
  [[nodiscard]] std::span<const ListPlace> lists() const { return lists_; }
  [[nodiscard]] std::span<const std::string_view> symbols() const { return symbols_; }

  /// For the count of `up_to`, or the flag of `replay_while`.
  static detail::Argument late_integer(const Region& region, Submission& submission,
                                       detail::Late late, const char* what);

 private:
  void add(nb::handle object);
  void add_access(nb::handle access);
  detail::Argument& add_region(Region region, detail::Role role);
  void add_value(nb::handle object);
  void add_bytes(nb::handle object, const Type& type, const void* bytes);
  template <class Number>
  void add_number(nb::handle object, Number number);

  const Session& session_;
  Submission& submission_;
  const Body body_;
  /// Enough for most tasks, which then take nothing from the heap.
  std::array<std::byte, 4096> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::vector<detail::Argument> erased_{&arena_};
  std::pmr::vector<Source> sources_{&arena_};
  std::vector<ListPlace> lists_;
  std::vector<std::string_view> symbols_;
};

/// The region must be in use.
detail::Argument argument_for(const Region& region, detail::Role role);

/// An integer that is not negative. `what` names it in the error.
std::size_t size_from(nb::handle object, const char* what);

}  // namespace ceria::python
