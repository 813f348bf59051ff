#pragma once

#include "TaskManager/region/span.hpp"

#include <vector>

namespace ceria::detail {

/// A few spans that repeat at a stride, as the rows of a block in a matrix do.
struct Pattern {
  std::vector<Span> spans;  ///< of the first repeat: in order, apart, and within one stride
  std::size_t stride = 0;
  std::size_t repeats = 1;
};

/// A set of bytes: one span as the fast case, or a pattern, which must outlive the region.
class Region {
 public:
  Region() = default;
  Region(Span span) : bounds_(span) {}
  explicit Region(const Pattern& pattern)
      : bounds_{pattern.spans.front().begin,
                pattern.spans.back().end + (pattern.repeats - 1) * pattern.stride},
        pattern_(&pattern) {}
  /// With wider bounds, which a device makes room for.
  Region(const Pattern& pattern, Span bounds) : bounds_(bounds), pattern_(&pattern) {}

  /// From the first byte to the last, at least.
  [[nodiscard]] Span bounds() const { return bounds_; }

  /// Calls `visit(Span)` for each of the spans, in order.
  template <class Visit>
  void for_each(Visit visit) const {
    if (pattern_ == nullptr) [[likely]] {
      visit(bounds_);
      return;
    }
    for (std::size_t repeat = 0; repeat < pattern_->repeats; ++repeat) {
      const std::size_t shift = repeat * pattern_->stride;
      for (const Span span : pattern_->spans) {
        visit(Span{span.begin + shift, span.end + shift});
      }
    }
  }

 private:
  Span bounds_;
  const Pattern* pattern_ = nullptr;
};

}  // namespace ceria::detail
