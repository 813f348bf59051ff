#pragma once

#include "TaskManager/region/span.hpp"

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

  /// Cuts the values that lie partly in `span`.
  void cut_around(Span span) {
    for (const std::uintptr_t edge : {span.begin, span.end}) {
      if (const Iterator front = first_overlap(edge); straddles(front, edge)) {
        cut(front, edge);
      }
    }
  }

  /// Gives each gap in `span`, around which all is cut, a blank value. Calls
  /// `visit(Value&, bool is_new)` for each value in `span`.
  template <class Visit>
  void fill(Span span, Visit visit) {
    for (auto at = this->lower_bound(span.begin); !span.empty(); ++at) {
      const Span gap = at == this->end() ? span : span.common({span.begin, at->first});
      if (!gap.empty()) {
        at = this->emplace_hint(at, gap.begin, Value{});
        at->second.span = gap;
      }
      visit(at->second, !gap.empty());
      span.begin = at->second.span.end;
    }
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
