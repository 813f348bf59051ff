#include "TaskManager/api/core.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/graph/replay.hpp"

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

std::string label_of(const detail::Sequence& sequence, std::size_t index) {
  const detail::Item& item = sequence.items[index];
  if (const auto* repeat = item.as<detail::Repeat>()) {
    return detail::text(repeat->rounds.flag ? "replay_while(" : "replay(", repeat->rounds.most,
                        ")");
  }
  return item.is_tail()           ? label_of(sequence, index - 1) + " (combine)"
         : item.work() != nullptr ? item.work()->label()
                                  : "join";
}

detail::DataAccess checked_flag(const detail::Argument& flag, const detail::Context& manager) {
  const std::string why = flag.storage == nullptr ? "a Buffer that was never given memory"
                          : &flag.storage->context != &manager ? "a buffer of another TaskManager"
                          : flag.count != 1
                              ? detail::text("a buffer of ", flag.count,
                                             " elements; give it one, as by slice(index, 1)")
                              : "";
  if (!why.empty()) {
    throw Error(ErrorCode::invalid_argument, "the flag of replay_while is " + why);
  }
  return access_of(flag);
}

}  // namespace

Task Graph::replay(Size count) const { return replay_rounds(count, nullptr); }

Task Graph::replay_rounds(std::size_t most, const detail::Argument* flag) const {
  return detail::public_call([&]() -> Task {
    if (!recording_) {
      throw Error(ErrorCode::invalid_state,
                  "this Graph is empty; get one from TaskManager::record");
    }
    detail::Core& core = core_of(recording_->scheduler.data.context);
    const detail::Core::Use use(core);
    const detail::Rounds rounds{
        most, flag != nullptr ? std::optional(checked_flag(*flag, core)) : std::nullopt};
    if (most == 0 || recording_->sequence.items.empty()) {
      return {};
    }
    detail::Recording* outer = detail::Frame::recording(core);
    return outer != nullptr ? outer->add(*recording_, rounds) : submit_replay(*recording_, rounds);
  });
}

std::size_t Graph::size() const { return recording_ ? recording_->tasks : 0; }

std::string Graph::to_dot() const {
  std::string dot = "digraph ceria {\n";
  if (recording_) {
    const detail::Core::Use use(core_of(recording_->scheduler.data.context));
    const detail::Sequence& sequence = recording_->sequence;
    const std::size_t items = sequence.items.size();
    for (std::size_t index = 0; index < items + sequence.wiring.joins; ++index) {
      dot += detail::text(
          "  t", index, " [",
          index < items ? detail::text("label=", quoted(label_of(sequence, index))) : "shape=point",
          "];\n");
    }
    for (const auto* edges : {&sequence.wiring.edges, &sequence.explicit_edges}) {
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
