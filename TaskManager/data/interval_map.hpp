#pragma once

#include "TaskManager/data/span.hpp"

#include <cstdint>
#include <iterator>
#include <map>

namespace ceria::detail {

/// Values whose members `span` do not overlap, by where those begin.
template <class Value>
class IntervalMap : public std::map<std::uintptr_t, Value> {
 public:
  using Iterator = typename std::map<std::uintptr_t, Value>::iterator;

  /// The first value that ends after `address`.
  Iterator first_overlap(std::uintptr_t address) {
    const auto next = this->upper_bound(address);
    if (next != this->begin() && std::prev(next)->second.span.end > address) {
      return std::prev(next);
    }
    return next;
  }

  /// Whether `first`, which is `first_overlap(address)`, has bytes on both sides of the address.
  [[nodiscard]] bool straddles(Iterator first, std::uintptr_t address) const {
    return first != this->end() && first->first < address;
  }

  /// Gives the bytes of `front` from `address` on to a copy of it, and returns that.
  Iterator cut(Iterator front, std::uintptr_t address) {
    const auto back = this->emplace_hint(std::next(front), address, front->second);
    front->second.span.end = back->second.span.begin = address;
    return back;
  }

  /// Calls `visit(Value&)` for each value that overlaps `span`, which is not empty.
  template <class Visit>
  void for_each(Span span, Visit visit) {
    for (auto at = first_overlap(span.begin); at != this->end() && at->first < span.end; ++at) {
      visit(at->second);
    }
  }
};

}  // namespace ceria::detail
