#include "TaskManager/order/deferrals.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/coherence/storage.hpp"

namespace ceria::detail {

void Deferrals::add(Deferral& deferral) {
  const auto open = open_.lock();
  deferral.place = open->insert(open->end(), &deferral);
  deferral.task->add_hold();
  ++count_;
}

Node* Deferrals::take_task(std::list<Deferral*>& open, Deferral& deferral) {
  if (deferral.task != nullptr) {
    open.erase(deferral.place);
    --count_;
  }
  return std::exchange(deferral.task, nullptr);
}

Node* Deferrals::remove(Deferral& deferral) { return take_task(*open_.lock(), deferral); }

bool Deferrals::claim(Deferral& deferral) {
  const auto open = open_.lock();
  deferral.claimed = true;
  return deferral.task != nullptr;
}

void Deferrals::give_up(const Node& target, Guarded<Waits>& waits) {
  const auto is_awaited = [&](Node* task) {
    return target.context.ending || waits.lock()->held_up_by({&task, 1}).contains(&target);
  };
  std::vector<Node*> tasks;
  persist([&] {
    const auto open = open_.lock();
    tasks.reserve(tasks.size() + open->size());
    for (auto next = open->begin(); next != open->end();) {
      Deferral& deferral = **next++;
      if (!deferral.claimed && now() - deferral.begun >= tuning::stalled_wait &&
          is_awaited(deferral.task)) {
        for (const DataAccess& access : deferral.task->accesses()) {
          deferral.memory.push_back(bytes_of(access) != 0 ? access.storage->memory() : nullptr);
        }
        tasks.push_back(take_task(*open, deferral));
      }
    }
  });
  for (Node* task : tasks) {
    task->fail(make_failure(ErrorCode::cancelled, persist([&] {
                              return text(task->label(),
                                          " was cancelled: an exception or exit left its "
                                          "Completion unfinished");
                            })));
    task->drop_hold();
  }
}

}  // namespace ceria::detail
