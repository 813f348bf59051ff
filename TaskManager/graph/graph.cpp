#include "TaskManager/core.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/graph/replay.hpp"
#include "TaskManager/support/text.hpp"

#include <ceria/graph.hpp>

namespace ceria {
namespace {

/// A DOT string that shows `name` as it is.
std::string quoted(const std::string& name) {
  std::string result = "\"";
  for (const char letter : name) {
    if (letter == '"' || letter == '\\') {
      result += {'\\', letter};
    } else if (letter == '&') {
      result += "&amp;";
    } else {
      result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result + '"';
}

}  // namespace

Task Graph::replay(Size count) const {
  if (!recording_) {
    throw Error(ErrorCode::invalid_state, "this Graph is empty; get one from TaskManager::record");
  }
  detail::Core& core = recording_->core;
  core.check_usable();
  if (count == 0 || recording_->tasks().empty()) {
    return {};
  }
  if (const auto* frame = detail::Frame::find(detail::Frame::Activity::recording, &core)) {
    return frame->recording->add(*recording_, count);
  }
  return detail::submit_replay(*recording_, count);
}

std::size_t Graph::size() const {
  std::size_t count = 0;
  for (std::size_t index = 0; recording_ && index < recording_->tasks().size(); ++index) {
    const detail::Kind kind = recording_->tasks()[index]->kind;
    count += kind != detail::Kind::tail && kind != detail::Kind::join ? 1 : 0;
  }
  return count;
}

std::string Graph::to_dot() const {
  std::string dot = "digraph ceria {\n";
  if (recording_) {
    recording_->core.check_usable();
    for (const detail::Node* task : recording_->tasks()) {
      const bool tail = task->kind == detail::Kind::tail;
      dot += detail::text("  t", task->details.slot,
                          " [label=", quoted(task->label() + (tail ? " (combine)" : "")), "];\n");
    }
    for (const auto* edges : {&recording_->data_edges(), &recording_->explicit_edges()}) {
      for (const detail::Edge& edge : *edges) {
        if (!edge.back) {
          dot += detail::text("  t", edge.from, " -> t", edge.to,
                              edge.strict ? " [style=dashed]" : "", ";\n");
        }
      }
    }
  }
  return dot + "}\n";
}

}  // namespace ceria
