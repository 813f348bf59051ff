// What the bindings of an interpreted language need beyond the public interface.

#include "TaskManager/api/core.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/last_users.hpp"
#include "TaskManager/data/view.hpp"
#include "TaskManager/graph/recording.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::detail {

struct __attribute__((visibility("hidden"))) Recorder::State {
  std::shared_ptr<Recording> recording;
  std::optional<Frame> frame;
};

Recorder::Recorder(Core& core) {
  core.check_usable();
  if (Frame::recording(core) != nullptr) {
    throw Error(ErrorCode::invalid_state, "record() cannot be called inside record()");
  }
  state_ = std::make_unique<State>();
  state_->recording = Recording::make(core.scheduler);
  state_->frame.emplace(core, *state_->recording);
}

Recorder::~Recorder() = default;

Graph Recorder::finish() {
  state_->frame.reset();
  state_->recording->finish();
  return Graph(std::move(state_->recording));
}

ThreadView::ThreadView(const Buffer<std::byte>& bytes, bool write)
    : storage_(BufferAccess::handle(bytes)),
      node_(open_view(storage_.get(), BufferAccess::data(bytes), bytes.size(), write,
                      reinterpret_cast<const void*>(Sleeper(nullptr).stack.end - 1))) {}

ThreadView::~ThreadView() {
  if (node_ != nullptr) {
    close_view(std::move(storage_), node_);
  }
}

void bring_home(const Buffer<std::byte>& bytes) {
  Storage* const storage = BufferAccess::storage(bytes);
  if (storage == nullptr || core_of(storage->context).processors.accelerators.empty()) {
    return;
  }
  public_call([&, &data = core_of(storage->context).data] {
    FailurePtr spoiled;
    const Span span = Span::of(BufferAccess::data(bytes), bytes.size());
    if (Node* view = open_view(data, *storage, span, false, &spoiled, spoiled)) {
      close_view(data, *view, nullptr);
    }
  });
}

void* keep_on_device(const Buffer<std::byte>& all, const std::string& device) {
  Storage& storage = *BufferAccess::storage(all);
  Core& core = core_of(storage.context);
  public_call([&] { make_foreign(core.data, storage, core.processors.find(device)); });
  return storage.foreign->device_span.data();
}

void call_while_open(Core& core, const std::function<void()>& call) {
  const Core::Use use(core);
  call();
}

Pending pending_on(const Buffer<std::byte>& bytes) {
  Storage* const storage = BufferAccess::storage(bytes);
  if (storage == nullptr || bytes.empty() || storage->context.fork_guard.forked()) {
    return Pending::nothing;
  }
  const Span span =
      storage->foreign ? storage->span() : Span::of(BufferAccess::data(bytes), bytes.size());
  // Only an admission lists in the history a replay that began with nothing else pending.
  Admission admission(core_of(storage->context).order, false);
  const auto has_users = [&](bool readers_too) {
    std::vector<Node*> users;
    admission->history.collect_conflicts(span, readers_too, users);
    return std::ranges::any_of(users, [](Node* user) {
      return user->traits.view ? !user->finished_with_data() : find_unended(*user, 0) != nullptr;
    });
  };
  return admission->closed || !has_users(true) ? Pending::nothing
         : has_users(false)                    ? Pending::writes
                                               : Pending::reads;
}

}  // namespace ceria::detail
