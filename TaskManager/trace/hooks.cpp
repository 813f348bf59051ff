#include "TaskManager/trace/hooks.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/instance.hpp"

namespace ceria::detail {

std::uint64_t trace::number_of(Node& node) {
  const Node& whole = node.whole();
  return whole.id != 0 ? whole.id : whole.details.trace_number;
}

void trace::note_admission(Tracer& tracer, Admission& admission, Node& node,
                           const Admission::Parts& parts, bool as_reader) {
  if (tracer.full()) {
    return;
  }
  std::uint64_t latest = 0;
  const auto follow = [&](std::uint64_t earlier) {
    if (earlier != 0 && std::exchange(latest, earlier) != earlier) {
      tracer.add(Relation{earlier, node.id});
    }
  };
  // Unlike the order itself, this counts users that have ended.
  const auto use = [&](History& history, const Argument& argument, Span span, bool writable) {
    if (!is_data(argument)) {
      return;
    }
    const bool write = writes(argument) && writable && !as_reader;
    history.for_each(span, [&](const History::Segment& segment) {
      follow(segment.writer.id);
      for (std::size_t index = 0; write && index < segment.readers.size(); ++index) {
        follow(segment.readers[index].id);
      }
    });
  };
  Node* parent = node.plain ? nullptr : node.details.parent;
  for (const Argument& argument : node.arguments) {
    if (parent == nullptr && is_data(argument)) {
      use(admission.order.history, argument, span_of(argument), true);
    }
  }
  for (const Admission::Part& part : parts) {
    use(admission.history_of(part), node.arguments[part.argument], part.span, part.writable);
  }
  if (node.plain) {
    return;
  }
  for (const Task& task : node.details.after) {
    follow(task.node()->core == node.core ? task.node()->id : 0);
  }
  if (const Turn* turn = node.details.turn; turn != nullptr && turn->holder != nullptr) {
    follow((turn->queue.empty() ? turn->holder : turn->queue.back())->id);
  }
  if (parent != nullptr) {
    tracer.add(Relation{number_of(*parent), node.id, Relation::Kind::opens});
  }
  for (Node* holder : node.details.holders) {
    tracer.add(Relation{number_of(*holder), node.id, Relation::Kind::awaits});
  }
}

void trace::note_call(Tracer& tracer, Node& node, std::int64_t begin) {
  const std::int64_t end = now();
  tracer.add_here({begin, end, tracer.keep(node.whole().label()), number_of(node)});
}

/// The run has a number, and each step of each round one of those after it.
void Instance::trace_run(trace::Tracer& tracer) {
  using trace::Relation;
  if (tracer.full()) {
    return;
  }
  // No trace has room for more steps than this.
  const std::uint64_t steps = std::min<std::uint64_t>(run_.rounds, tuning::trace_bytes) * width_;
  trace_number_ = tracer.take_numbers(1 + std::min<std::uint64_t>(steps, tuning::trace_bytes));
  const std::uint64_t owner = trace::number_of(*run_.owner);
  tracer.add(Relation{owner, trace_number_, Relation::Kind::opens});
  tracer.add(Relation{owner, trace_number_, Relation::Kind::awaits});
  if (const auto earlier = std::exchange(run_.owner->details.traced_run, trace_number_)) {
    tracer.add(Relation{earlier, trace_number_});
  }
}

void Instance::trace_step(trace::Tracer& tracer, const Step& step) const {
  using trace::Relation;
  if (tracer.full()) {
    return;
  }
  NodeDetails& details = step.node->details;
  const std::size_t round = step.round;
  const auto number = [&](std::size_t in_round, std::size_t slot) {
    return trace_number_ + 1 + in_round * width_ + slot % width_;
  };
  details.trace_number = number(round, details.slot);
  details.traced_run = 0;
  if (round == 0 && step.first_gate == 0) {
    tracer.add(Relation{trace_number_, details.trace_number, Relation::Kind::opens});
  }
  const bool last_round = round + 1 == run_.rounds;
  if (last_round) {
    tracer.add(Relation{trace_number_, details.trace_number, Relation::Kind::awaits});
  } else if (copies == 1) {
    tracer.add(Relation{details.trace_number, number(round + 1, details.slot)});
  }
  for (std::uint32_t index = step.first; index < (last_round ? step.back : step.end); ++index) {
    const auto slot = static_cast<std::size_t>(successors_[index].step - steps_.data());
    tracer.add(Relation{details.trace_number, number(index < step.back ? round : round + 1, slot)});
  }
}

}  // namespace ceria::detail
