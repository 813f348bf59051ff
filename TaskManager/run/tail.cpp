#include "TaskManager/run/tail.hpp"

#include "TaskManager/data/host_allocator.hpp"

namespace ceria::detail {

std::vector<Memory> allocate_copies(HostAllocator& allocator, Work& work) {
  const auto unsuitable = [](const DataAccess& access) {
    return access.role == Role::reduce &&
           (bytes_of(access) == 0 || bytes_of(access) > tuning::largest_kept_copy);
  };
  std::vector<Memory> copies;
  work.combinable = work.reduces && work.kernel && !work.devices.empty() &&
                    std::ranges::none_of(work.accesses, unsuitable);
  for (const Argument& argument : work.combinable ? work.arguments : std::span<Argument>()) {
    if (argument.role == Role::reduce) {
      copies.push_back(
          allocator.allocate(work.copy_bytes(argument), sizeof(std::uint64_t), Usage::scratch));
    }
  }
  return copies;
}

void add_tail_accesses(const Work& work, std::span<const Memory> copies, Role copy_role,
                       std::vector<DataAccess>& accesses) {
  for (const DataAccess& access : work.accesses) {
    if (access.role == Role::reduce) {
      accesses.push_back({access.region, access.storage, Role::inout});
    }
  }
  for (const Memory& copy : copies) {
    accesses.push_back({copy.storage->span(), copy.storage.get(), copy_role});
  }
}

Tail::Tail(Scheduler& owner)
    : DeviceNode(owner.data.context, {.task = true, .joinable = true, .proxy = true}),
      scheduler_(owner) {
  operation = Operation::combine;
  is_brief = true;
}

void Tail::follow(const Node& origin, TaskNode* reducer, std::span<DataAccess> all) {
  name_ = origin.label();
  reducer_ = reducer;
  work = reducer != nullptr ? reducer->work : nullptr;
  reductions_ = reducer != nullptr ? work->count_reductions() : 0;
  set_accesses(all);
}

bool Tail::cancel() {
  Node& origin = *after().front().node();
  if (origin.done() ? origin.has(cancelled) : origin.cancel()) {
    fail(origin.failure());
    set(cancelled);
  }
  return has(cancelled);
}

void Tail::on_refused(const FailurePtr& /*cause*/) {
  refused_ = true;
  position = {};
  open(Handover::shared);
}

void Tail::dispatch(Handover /*handover*/) {
  const bool on_device =
      reducer_ != nullptr && reducer_->keeps_copies && !refused_ && !has(failing);
  device = on_device ? reducer_->device : nullptr;
  if (on_device) {
    send_to_device();
  } else if (scheduler_.data.directory
                 .acquire(accesses(), nullptr, *this, Directory::Spoiled::go_on)
                 .usable) {
    flatten([](Node& node) {
      static_cast<Tail&>(node).combine_on_host();
      node.drop_hold();
    });
  }
}

void Tail::combine_on_host() noexcept {
  const std::size_t kept = reducer_ != nullptr && reducer_->keeps_copies ? reductions_ : 0;
  if (const FailurePtr cause =
          scheduler_.data.directory.spoiled_input(accesses().first(reductions_ + kept))) {
    fail(cause);
  }
  if (start() && reducer_ != nullptr) {
    const FloatScope mode(float_mode);
    for (std::size_t index = 0; index < kept; ++index) {
      reducer_->partials->merge(index, span_of(accesses()[reductions_ + index]).data(),
                                work->variant(reducer_->device->index));
    }
    reducer_->partials->apply();
  }
}

void Tail::spoil_outputs() noexcept {
  scheduler_.data.directory.spoil(accesses().first(reductions_), failure());
}

void Tail::reset(bool all) noexcept {
  DeviceNode::reset(all);
  refused_ = false;
}

}  // namespace ceria::detail
