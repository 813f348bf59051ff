#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ceria::detail {

/// Bytes of the host's address space. All data is named this way, wherever it lies, so that
/// overlapping handles need no knowledge of each other.
struct Span {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Span of(const void* data, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    return {address, address + bytes};
  }

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::byte* data() const {
    return reinterpret_cast<std::byte*>(begin);  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  /// The common bytes; possibly `empty()`.
  [[nodiscard]] Span common(Span other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] bool overlaps(Span other) const { return !common(other).empty(); }
  friend bool operator==(Span, Span) = default;
};

/// Appends the parts of `span` that are not covered. `intervals.for_each(span, visit)` visits
/// values in the order of their members `span`, and each covers that if `covers(value)` says so.
void find_gaps(Span span, auto& intervals, auto covers, std::vector<Span>& gaps) {
  const auto add_up_to = [&](std::uintptr_t end) {
    if (span.begin < end) {
      gaps.push_back({span.begin, end});
    }
  };
  intervals.for_each(span, [&](const auto& value) {
    if (covers(value)) {
      add_up_to(value.span.begin);
      span.begin = value.span.end;
    }
  });
  add_up_to(span.end);
}

/// Sorts spans, and joins those that overlap or touch.
void merge_spans(std::vector<Span>& spans);

}  // namespace ceria::detail
