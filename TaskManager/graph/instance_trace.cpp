// What a trace learns of a replay. A run has a number, and each step of each round one after it.

#include "TaskManager/graph/instance.hpp"

namespace ceria::detail {

using trace::Relation;

std::uint64_t Instance::number_of(std::size_t round, std::size_t slot) const {
  return trace_number_ + 1 + round * width_ + slot % width_;
}

std::uint64_t Instance::trace_number(const Node& node) {
  return number_of(steps_[node.slot].round, node.slot);
}

void Instance::trace_run(trace::Tracer& tracer) {
  if (tracer.full()) {
    return;
  }
  // No trace has room for more steps than this.
  const std::uint64_t steps = std::min<std::uint64_t>(run_.rounds, tuning::trace_bytes) * width_;
  trace_number_ = tracer.take_numbers(1 + std::min<std::uint64_t>(steps, tuning::trace_bytes));
  const std::uint64_t owner = run_.owner->trace_number();
  tracer.add(Relation{owner, trace_number_, Relation::Kind::opens});
  tracer.add(Relation{owner, trace_number_, Relation::Kind::awaits});
  if (const auto earlier =
          run_.traced != nullptr ? std::exchange(*run_.traced, trace_number_) : 0) {
    tracer.add(Relation{earlier, trace_number_});
  }
}

void Instance::trace_step(trace::Tracer& tracer, const Step& step) const {
  if (tracer.full()) {
    return;
  }
  const std::size_t round = step.round;
  const auto slot = [&](const Step* of) { return static_cast<std::size_t>(of - steps_.data()); };
  const std::uint64_t own = number_of(round, slot(&step));
  if (round == 0 && step.first_gate == 0) {
    tracer.add(Relation{trace_number_, own, Relation::Kind::opens});
  }
  const bool last_round = round + 1 == run_.rounds;
  if (last_round) {
    tracer.add(Relation{trace_number_, own, Relation::Kind::awaits});
  } else if (copies == 1) {
    tracer.add(Relation{own, number_of(round + 1, slot(&step))});
  }
  for (std::uint32_t index = step.first; index < (last_round ? step.back : step.end); ++index) {
    tracer.add(Relation{
        own, number_of(index < step.back ? round : round + 1, slot(successors_[index].step))});
  }
}

}  // namespace ceria::detail
