#pragma once

#include "TaskManager/region/interval_map.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace ceria::detail {

/// A few words of each stretch of wrapped memory that a device has a copy of, as Ceria left them on
/// the host. If they differ, the program has changed memory that it has not got back.
/// The directory's lock guards all but `any`.
class Samples {
 public:
  [[nodiscard]] bool any() const { return any_.load(std::memory_order_relaxed); }

  /// Nothing may be writing to `span`, here and in `refresh` and `differ`.
  void take(Span span);
  void drop(Span span);
  /// After Ceria itself has written to `span`.
  void refresh(Span span);

  enum class Finding { same, changed, changed_and_known };
  /// A change is known to all later calls.
  Finding compare(Span span);

 private:
  static constexpr std::size_t words = 16;

  struct Sample {
    Span span;   ///< what is left of `whole`
    Span whole;  ///< decides where the words lie
    std::array<std::array<std::byte, sizeof(std::uint64_t)>, words> values{};
    bool known_to_differ = false;
  };

  /// Calls `visit(Sample&, Span bytes, std::byte* value)` for what `span` has of each word.
  template <class Visit>
  void for_each_word(Span span, Visit visit);

  IntervalMap<Sample> samples_;
  std::atomic<bool> any_{false};
};

/// What the program is told of such a change.
std::string touched_message(Span span);

}  // namespace ceria::detail
