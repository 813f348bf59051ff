#include "TaskManager/data/foreign.hpp"

#include "TaskManager/order/device_node.hpp"
#include "TaskManager/order/waiting.hpp"

namespace ceria::detail {
namespace {

/// Brings bytes into the program's own device memory.
class Touch final : public DeviceNode {
 public:
  explicit Touch(Data& owner)
      : DeviceNode(owner.context, {.joinable = true, .proxy = true}), data_(owner) {
    operation = Operation::touch;
  }
  [[nodiscard]] std::string label() const override { return "hand-over"; }
  void abandon() noexcept override { stream_end.reset(); }
  void on_failure(const FailurePtr& cause) override {
    context.failures.add(cause, root);
    fail(cause);
  }
  void on_refused(const FailurePtr& cause) override {
    on_failure(cause);
    pass_through();
  }

  DataAccess access;
  std::shared_ptr<void> stream_end;

 private:
  void dispatch(Handover /*handover*/) override {
    spoiled_ = data_.directory.spoiled_input(accesses());  // its write is about to clear the mark
    mark = stream_end.get();
    send_to_device();
  }
  void wind_up() noexcept override {
    abandon();
    if (spoiled_) {
      fail(std::exchange(spoiled_, nullptr));
    }
  }

  Data& data_;
  FailurePtr spoiled_;
};
static_assert(sizeof(Touch) <= 512);

Accelerator& device_of(const Storage& storage) {
  return static_cast<Accelerator&>(*storage.foreign->replica->device);
}

Task enter_touch(Admission& admission, Data& data, const DataAccess& access,
                 std::shared_ptr<void> stream_end) {
  auto& touch = admission.make<Touch>(data);
  touch.access = access;
  touch.set_accesses({&touch.access, 1});
  touch.stream_end = std::move(stream_end);
  touch.device = &device_of(*access.storage);
  touch.need_links().after = access.storage->foreign->earlier;
  admission.enter(touch, Place::neither);
  return handle_to(touch);
}

}  // namespace

void take_storage(Admission& admission, Data& data, Storage& storage, void* stream, bool anew) {
  std::shared_ptr<void> stream_end;
  admission.unlocked([&] { stream_end = device_of(storage).mark_stream(stream); });
  Storage::Foreign& foreign = *storage.foreign;
  if (foreign.taken && !anew) {
    admission.unlocked([&] { stream_end.reset(); });  // another thread was quicker
    return;
  }
  hand_back_foreign(admission, data, storage);
  for (const Admission::Part& part : admission.divide(storage.span())) {
    if (!Admission::is_held(part)) {
      enter_touch(admission, data, {part.span, &storage, Role::discard}, stream_end);
    }
  }
  foreign.stream = stream;
  foreign.taken = true;
  foreign.earlier.clear();
}

void take_foreign(Admission& admission, Data& data, const Node& node,
                  const Admission::Parts& parts) {
  const auto is_due = [&](const DataAccess& access) {
    return access.storage->foreign && !access.storage->foreign->taken &&
           !std::ranges::all_of(admission.divide(span_of(access)), Admission::is_held);
  };
  // While one is taken, another thread may hand another back, or enter a node for this to follow.
  const DataAccesses accesses = node.accesses();
  for (auto due = std::ranges::find_if(accesses, is_due); due != accesses.end();
       due = std::ranges::find_if(accesses, is_due)) {
    take_storage(admission, data, *due->storage, due->storage->foreign->stream, false);
    admission.check_cycles(node, parts);
  }
}

void make_foreign(Data& data, Storage& storage, Accelerator& device) {
  constexpr const char* call = "sharing a buffer on a device";
  check_may_wait(data.context, call);
  device.open();
  auto [replica, address] = device.allocate_foreign(storage.span());
  auto foreign = std::make_unique<Storage::Foreign>();
  foreign->device_span = Span::of(address, storage.span().size());
  foreign->replica = std::move(replica);
  foreign->taken = true;
  // A task that is under way must not see the storage change.
  for (std::vector<Task> users;; await_each(data.order, users, call)) {
    Admission admission(data.order, false);
    users = admission.users_of(storage.span(), true, true);
    std::erase_if(users, [](const Task& user) { return user.node()->done(); });
    if (users.empty()) {
      if (!storage.foreign) {
        admission->foreign.push_back(&storage);
        storage.foreign = std::move(foreign);
      }
      return;
    }
  }
}

Task make_foreign_current(Admission& admission, Data& data, Storage& storage, Span span) {
  return enter_touch(admission, data, {span, &storage, Role::inout}, nullptr);
}

Task hand_back_foreign(Admission& admission, Data& data, Storage& storage) {
  Storage::Foreign& foreign = *storage.foreign;
  if (foreign.taken) {
    foreign.hand_back = make_foreign_current(admission, data, storage, storage.span());
    foreign.taken = false;
  } else if (foreign.hand_back.node() != nullptr && foreign.hand_back.node()->done()) {
    foreign.hand_back = {};
  }
  return foreign.hand_back;
}

}  // namespace ceria::detail
