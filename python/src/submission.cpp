#include "python/src/submission.hpp"

namespace ceria::python {
namespace {

thread_local Recording* latest_recording = nullptr;

}  // namespace

TaskHandle::TaskHandle(Task task, std::shared_ptr<Loans> loans,
                       std::vector<std::weak_ptr<Memory>> arrays)
    : task_(std::move(task)),
      loans_(std::move(loans)),
      serial_(loans_->serial()),
      arrays_(std::move(arrays)) {}

void TaskHandle::bring_arrays_home() const {
  if (Recording::of(*loans_) != nullptr) {
    return;
  }
  for (const std::weak_ptr<Memory>& array : arrays_) {
    if (const std::shared_ptr<Memory> memory = array.lock()) {
      memory->bring_home();
      if (!memory->is_held()) {
        memory->await_moves();
        memory->hand_back_when_idle();
      }
    }
  }
  // The arrays of the tasks that it has followed.
  loans_->hand_back_unheld(serial_);
}

void TaskHandle::wait() const {
  // Pieces then come home while later ones are computed.
  for (const std::weak_ptr<Memory>& array : arrays_) {
    if (const std::shared_ptr<Memory> memory = array.lock()) {
      loans_->prefetch(*memory, serial_);
    }
  }
  const std::exception_ptr failure = failure_of([this] { waiting([this] { task_.wait(); }); });
  if (!failure || waiting([this] { return task_.done(); })) {
    bring_arrays_home();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

bool TaskHandle::done() const {
  const bool is_done = waiting([this] { return task_.done(); });
  if (is_done) {
    bring_arrays_home();
  }
  return is_done;
}

Recording::Recording(Loans& loans) : loans_(loans.shared_from_this()), outer_(latest_recording) {
  loans.call([&] { recorder_.emplace(loans.manager().core()); });
}

Recording& Recording::begin(Loans& loans) { return *(latest_recording = new Recording(loans)); }

Recording* Recording::innermost() { return latest_recording; }

Recording* Recording::of(const Loans& loans) {
  Recording* recording = latest_recording;
  while (recording != nullptr && recording->loans_.get() != &loans) {
    recording = recording->outer_;
  }
  return recording;
}

Graph Recording::finish() {
  const std::unique_ptr<Recording> own(std::exchange(latest_recording, latest_recording->outer_));
  Graph graph;
  own->loans_->call([&] { graph = own->recorder_->finish(); });
  return graph;
}

void Recording::drop() { delete std::exchange(latest_recording, latest_recording->outer_); }

Submission::Submission(Loans& loans) : loans_(loans) {
  if (const Recording* recording = Recording::of(loans)) {
    recorded_ = recording->memory;
  }
}

void Submission::use(const std::shared_ptr<Memory>& memory, MemoryUse how) {
  using enum Memory::Access;
  if (memory->needs_lending()) {
    uses_.emplace_back(memory, is_recorded() ? none : how.is_written ? write : read);
  }
  if (is_recorded()) {
    MemoryUse& all = (*recorded_)[memory];
    all.is_array |= how.is_array;
    all.is_written |= how.is_written;
  } else if (how.is_array) {
    arrays_.push_back(memory);
  }
}

TaskHandle Submission::finish(Task task) {
  TaskHandle handle(std::move(task), loans_.shared_from_this(), std::move(arrays_));
  loans_.count_submission();
  // A recorded task borrows nothing until it is replayed.
  if (!is_recorded() && !uses_.empty()) {
    for (Memory::Use& use : uses_) {
      use.keep();
    }
    loans_.trim();
  }
  return handle;
}

}  // namespace ceria::python
