#include "TaskManager/run/partials.hpp"

#include "TaskManager/base/tuning.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/reduction.hpp"

namespace ceria::detail {

void Partials::reset(const Work& work) {
  work_ = &work;
  const auto totals = totals_.lock();
  totals->resize(work.count_reductions());
  for (std::size_t index = 0; index < totals->size(); ++index) {
    auto& [argument, bytes] = (*totals)[index];
    argument = &work.reduction(index);
    if (is_exact(*argument)) {
      bytes.assign(exact_bytes(*argument), std::byte{});
    } else {
      bytes.resize(bytes_of(*argument));
      fill_identity(*argument, bytes.data(), argument->count);
    }
  }
}

void Partials::merge(std::size_t reduction, const std::byte* copy, const Variant* maker) {
  const auto totals = totals_.lock();
  auto& [argument, bytes] = (*totals)[reduction];
  (!is_exact(*argument)                     ? combine
   : sums_exactly(*work_, maker, *argument) ? add_words
                                            : add_exactly)(*argument, bytes.data(), copy);
}

void Partials::merge(Partials& other) {
  const std::vector<Total> parts = std::move(*other.totals_.lock());
  const auto totals = totals_.lock();
  for (std::size_t index = 0; index < parts.size(); ++index) {
    auto& [argument, bytes] = (*totals)[index];
    (is_exact(*argument) ? add_words : combine)(*argument, bytes.data(), parts[index].bytes.data());
  }
}

void Partials::apply() {
  const auto totals = totals_.lock();
  for (Total& total : *totals) {
    if (is_exact(*total.argument)) {
      round_into(*total.argument, span_of(*total.argument).data(), total.bytes.data());
    } else {
      combine(*total.argument, span_of(*total.argument).data(), total.bytes.data());
    }
    // A pooled node would otherwise keep a large histogram for ever.
    if (total.bytes.capacity() > tuning::counted_block) {
      total.bytes = std::vector<std::byte>();
    }
  }
}

}  // namespace ceria::detail
