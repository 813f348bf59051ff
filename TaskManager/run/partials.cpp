#include "TaskManager/run/partials.hpp"

#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/reduction.hpp"

namespace ceria::detail {

void Partials::reset(const Work& work) {
  const auto totals = totals_.lock();
  totals->resize(work.count_reductions());
  auto total = totals->begin();
  for (const Argument& argument : work.arguments) {
    if (argument.role == Role::reduce) {
      total->argument = &argument;
      total->bytes.resize(bytes_of(argument));
      fill_identity(argument, (total++)->bytes.data(), argument.count);
    }
  }
}

void Partials::merge(std::size_t reduction, const std::byte* copy) {
  const auto totals = totals_.lock();
  combine(*(*totals)[reduction].argument, (*totals)[reduction].bytes.data(), copy);
}

void Partials::apply() {
  const auto totals = totals_.lock();
  for (Total& total : *totals) {
    combine(*total.argument, span_of(*total.argument).data(), total.bytes.data());
    // A pooled node would otherwise keep a large histogram for ever.
    if (total.bytes.capacity() > tuning::counted_block) {
      total.bytes = std::vector<std::byte>();
    }
  }
}

}  // namespace ceria::detail
