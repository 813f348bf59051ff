// What a trace learns of a node's place in the order.

#include "TaskManager/order/admission.hpp"

namespace ceria::detail {

void Admission::trace(trace::Tracer& tracer, const Node& node, const Parts& parts, bool as_reader) {
  using trace::Relation;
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
  for (const Part& part : parent_ != nullptr ? parts : divide(node)) {
    const DataAccess& access = node.accesses()[part.access];
    const bool write = writes(access) && part.writable && !as_reader;
    if (is_data(access)) {
      history_of(part).for_each(part.span, [&](const History::Segment& segment) {
        follow(segment.writer.id);
        for (std::size_t index = 0; write && index < segment.readers.size(); ++index) {
          follow(segment.readers[index].id);
        }
      });
    }
  }
  for (const Task& task : node.after()) {
    follow(&task.node()->context == &node.context ? task.node()->id : 0);
  }
  if (const Node* holder = node.turn_holder()) {
    follow(holder->id);
  }
  if (parent_ != nullptr) {
    tracer.add(Relation{parent_->trace_number(), node.id, Relation::Kind::opens});
  }
  for (const Node* holder : node.holders()) {
    tracer.add(Relation{holder->trace_number(), node.id, Relation::Kind::awaits});
  }
}

}  // namespace ceria::detail
