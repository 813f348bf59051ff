#pragma once

#include "TaskManager/data/data.hpp"
#include "TaskManager/order/admission.hpp"

#include <vector>

/// Hands wrapped memory back once its handles are gone and its tasks have ended. That happens as
/// late as it may, when the program is about to learn of their end: until then the data can stay
/// on its device, in case the same memory is wrapped again.
namespace ceria::detail {

/// Files the parts of `span` that no handle holds as orphans, as far as anything is left to do for
/// them. Those whose tasks have ended are handed back, if there is a list for that.
void add_orphans(Admission& admission, Data& data, Span span, std::vector<Task>* hand_backs);

/// Memory without a handle or a task may be another array by now, or have been mended. So this
/// drops what is known of it, before it is used again.
void renew(Admission& admission, Data& data, Span span);
inline bool may_be_outdated(Data& data) {
  return data.directory.in_use() ||
         data.order.state.atomics().loans.any_orphans.load(std::memory_order_relaxed);
}

/// Lists device memory of `wrap_cuda` whose last handle is gone, and enters its hand-back. Returns
/// that if it is due now.
Task orphan_foreign(Admission& admission, Data& data, Storage& storage);

/// The program is about to learn that `ended` has ended, or for null that everything so far has.
/// Returns the hand-backs that must be done first. `follower` is a task that will learn it by
/// starting, in place of the caller.
std::vector<Task> announce_end(Data& data, const Node* ended, const Node* follower = nullptr);
/// The same for a call that may wait.
void await_announcement(Data& data, const Node* ended, const char* call);
/// The same for one that may not: whether the program may learn of it now.
bool poll_announcement(Data& data, Node& ended);

/// An exception is about to leave Ceria, and may free memory that the calling thread has wrapped
/// and kept no handle to. Waits for the tasks on that, unless they stall or wait for this thread.
void await_own_orphans(Data& data);

/// After the manager's last task. Drops the marks that no handle is left to report.
void forget_orphans(Data& data);

}  // namespace ceria::detail
