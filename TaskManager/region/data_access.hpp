#pragma once

#include "TaskManager/region/region.hpp"

#include <ceria/detail/argument.hpp>

#include <span>

namespace ceria::detail {

/// What a node does with some bytes. It is all that the order and the directory know of a task.
struct DataAccess {
  Region region;
  Storage* storage = nullptr;
  Role role = Role::in;
  bool split = false;
  std::uint16_t reuse = 1;  ///< set by the order: uses that may share one transfer
};
using DataAccesses = std::span<const DataAccess>;

inline Span span_of(const DataAccess& access) { return access.region.bounds(); }
inline std::size_t bytes_of(const DataAccess& access) { return span_of(access).size(); }

inline bool is_buffer(const Argument& argument) { return argument.role <= Role::reduce; }
/// Whether the task's body gets it as a buffer, too.
inline bool is_array(const Argument& argument) {
  return is_buffer(argument) && argument.late == Late::no;
}
inline std::size_t bytes_of(const Argument& argument) {
  return argument.count * argument.type->size;
}
inline Span span_of(const Argument& argument) {
  return Span::of(argument.data, bytes_of(argument));
}
inline DataAccess access_of(const Argument& buffer) {
  return {span_of(buffer), buffer.storage, buffer.role, buffer.split};
}

/// An alignment that suits any type of this size: the greatest power of two that divides it.
inline std::size_t alignment_of(const Type& type) { return type.size & (~type.size + 1); }

// These take a `DataAccess` or an `Argument`.

/// Whether the task itself touches these bytes. It works on a copy of a reduction.
bool is_data(const auto& use) { return use.role < Role::reduce && bytes_of(use) != 0; }
/// Whether the task's result depends on the bytes, so that it is skipped if they are spoiled.
bool reads(const auto& use) { return use.role == Role::in || use.role == Role::inout; }
/// Whether the bytes must be brought to where the task runs. It may write only some of an `out`.
bool needs_contents(const auto& use) { return reads(use) || use.role == Role::out; }
bool writes(const auto& use) {
  return use.role == Role::out || use.role == Role::discard || use.role == Role::inout;
}
/// Whether a buffer is left as it is, by the task and by its reductions.
bool only_reads(const auto& use) { return use.role == Role::in || use.role == Role::lazy; }

/// Calls `visit(Span)` for the bytes that the task itself touches.
template <class Visit>
void for_each_span(const DataAccess& access, Visit visit) {
  if (is_data(access)) {
    access.region.for_each(visit);
  }
}

}  // namespace ceria::detail
