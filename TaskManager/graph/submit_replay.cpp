// The node by which a replay enters the order.

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/data/wrapping.hpp"
#include "TaskManager/graph/replay.hpp"
#include "TaskManager/order/disposal.hpp"
#include "TaskManager/run/submit.hpp"

namespace ceria::detail {
namespace {

class SubmittedReplay final : public Replay {
 public:
  using Replay::Replay;

  /// Reads the `Param`s, and throws if a value does not suit its parameter.
  void take(Recording& recording, const Rounds& rounds) {
    std::byte* bytes = values_.take(recording.params.bytes(), recording.params.alignment());
    aim(recording, rounds, 1, {&recording.params, bytes});
    submitter_ = recording.params.bytes() != 0 ? Frame::running(nullptr) : nullptr;
    tickets_.resize(recording.turns.size());
    recording.hold();
    holds_recording_ = true;
    recording.params.count_replay(submitter_, 1);
    recording.params.load(bytes);
    recording.check_params({&recording.params, bytes});
    if (!recording.outside.empty()) {
      need_links().after = recording.outside;
    }
    for (std::size_t index = 0; index < tickets_.size(); ++index) {
      turn(index).seek(*this, tickets_[index]);
    }
  }

  [[nodiscard]] Node* turn_holder() const override {
    Node* holder = nullptr;
    for (std::size_t index = 0; holder == nullptr && index < tickets_.size(); ++index) {
      holder = turn(index).holder();
    }
    return holder;
  }
  void list_turn_seekers(std::vector<Node*>& seekers) const override {
    for (const Recording* recording : recording_->turns) {
      recording->turn.list_seekers(*this, seekers);
    }
  }

  void declare_data(const Rounds& rounds) {
    recording_->list_accesses(rounds, own_);
    set_accesses(own_);
  }

  void abandon() noexcept override {
    if (holds_recording_) {
      end_rounds();
      let_recording_go().reset();
    }
  }

 private:
  [[nodiscard]] Turn& turn(std::size_t index) const { return recording_->turns[index]->turn; }
  std::unique_ptr<Recording> let_recording_go() noexcept {
    return std::exchange(holds_recording_, false) ? recording_->let_go() : nullptr;
  }

  void dispatch(Handover handover) override {
    for (std::size_t index = 0; index < tickets_.size(); ++index) {
      if (!turn(index).take(tickets_[index])) {
        return;
      }
    }
    Replay::dispatch(handover);
  }
  /// A failure is left to the recorded tasks that asked for it.
  void on_passed(Node& earlier) override {
    follow_hand_backs(recording_->scheduler, *this, earlier);
  }
  void end_rounds() noexcept override {
    recording_->params.count_replay(submitter_, -1);
    for (std::size_t index = 0; index < tickets_.size(); ++index) {
      turn(index).leave(tickets_[index]);
    }
  }
  void wind_up() noexcept override {
    if (!has(withdrawn) && (last_ = let_recording_go())) {
      clean_up_after(last_->scheduler.data.order, *this,
                     [](Node& replay) { static_cast<SubmittedReplay&>(replay).last_.reset(); });
    }
  }

  bool holds_recording_ = false;
  std::unique_ptr<Recording> last_;
  const Node* submitter_ = nullptr;  ///< the task that asked for it, if one did
  std::vector<Turn::Ticket> tickets_;
  std::vector<DataAccess> own_;
  Scratch<64> values_;
};
static_assert(sizeof(SubmittedReplay) <= 576);

/// Enters a replay of many buffers without them, if nothing is pending. Empty otherwise.
Task enter_unlisted(const Recording& recording, Draft& draft) {
  Data& data = recording.scheduler.data;
  if (recording.data->size() <= 64 || recording.uses_devices || !Frame::is_outsider() ||
      data.directory.has_wrapped_copies()) {
    return {};
  }
  Admission admission(data.order);
  if (admission->pool.live().size() <= 256) {
    admission->pool.sweep();
  }
  if (!admission->pool.live().empty() || !admission->foreign.empty()) {
    return {};
  }
  admission.enter(draft, Place::host, {});
  admission->unlisted = {&draft.node(), draft.node().id};
  admission->unlisted_data = recording.data;
  return admission.commit(draft);
}

}  // namespace

Task submit_replay(Recording& recording, const Rounds& rounds) {
  Data& data = recording.scheduler.data;
  Draft draft(data.order, std::in_place_type<SubmittedReplay>, data.context);
  auto& node = draft.node<SubmittedReplay>();
  node.take(recording, rounds);
  renew_unheld(data, recording.wrapped);
  Task replay = rounds.flag ? Task() : enter_unlisted(recording, draft);
  if (replay.node() == nullptr) {
    node.declare_data(rounds);
    replay = enter_task(recording.scheduler, draft,
                        recording.uses_devices ? Place::anywhere : Place::host);
  }
  orphan_unheld(data, recording.wrapped);
  return replay;
}

}  // namespace ceria::detail
