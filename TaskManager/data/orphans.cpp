#include "TaskManager/data/orphans.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/data/errand.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/last_users.hpp"
#include "TaskManager/order/waiting.hpp"

namespace ceria::detail {
namespace {

/// The hand-backs that a caller with this place in the order is about to wait for. Without a list
/// nobody waits, and none is due.
struct Due {
  std::uint64_t caller = 0;
  std::vector<Task>* hand_backs = nullptr;
};

/// The root of the calling task. Only what has a lower one is sure not to wait for the caller.
std::uint64_t place_of_caller(const Context& manager) {
  const Node* task = persist([&] { return Frame::running(&manager); });
  return task != nullptr ? task->root : UINT64_MAX;
}

History::User as_user(Node* node) { return {node, node != nullptr ? node->id : 0}; }

/// A hand-back need not queue behind such a task, however long that waits for others.
bool is_cancelled_reader(const Node& user, Span span) {
  return user.has(Node::cancelled) &&
         std::ranges::none_of(user.accesses(), [&](const DataAccess& access) {
           return !only_reads(access) && span_of(access).overlaps(span);
         });
}

/// Enters a take that stands for the users which it follows.
Task queue_take(Admission& admission, Data& data, Span span, Marks marks) {
  const bool passes = std::ranges::any_of(admission.users_of(span, true), [&](const Task& user) {
    return is_cancelled_reader(*user.node(), span);
  });
  std::vector<Task> users = admission.users_of(span, !passes);
  Task take = enter_take(admission, data, {&span, 1}, marks, passes);
  take.node()->links()->earlier_users = std::move(users);
  return take;
}

/// Bytes that a cancelled writer holds up get a take of their own. A task that the writer waits
/// for may need the rest, and cannot wait for that take.
void return_idle(Admission& admission, Data& data, Span span, std::thread::id thread,
                 std::vector<Task>& hand_backs) {
  const auto writer_of = [&](Span part) {
    return admission->history.find_user(part, [&](Node& user) {
      return !is_cancelled_reader(user, part) && find_unended(user, 0) != nullptr;
    });
  };
  for (const Unheld& part :
       divide_unheld(*admission, span, Loans::Lapsed::do_not_count, writer_of)) {
    Orphan orphan(part.span, thread);
    orphan.become_idle();
    orphan.begin_return(Orphan::State::idle, queue_take(admission, data, part.span, Marks::stay));
    hand_backs.push_back(orphan.hand_back());
    admission->loans.add(std::move(orphan));
  }
}

void file_orphans(Admission& admission, Data& data, Span span, std::thread::id thread, Due due) {
  const auto user_of = [&](Span part) {
    const std::uint64_t caller = data.directory.has_copies(part) ? due.caller : 0;
    Node* latest = nullptr;
    admission->history.find_user(part, [&](Node& user) {
      Node* const unended = is_cancelled_reader(user, part) ? nullptr : find_unended(user, caller);
      latest = latest == nullptr || (unended && unended->id > latest->id) ? unended : latest;
      return unended != nullptr;
    });
    return latest;
  };
  for (const auto [part, user] :
       divide_unheld(*admission, span, Loans::Lapsed::do_not_count, user_of)) {
    // In this order, since a tail that ends meanwhile may leave its result on a device.
    if (user == nullptr && admission->history.find_user(part, is_about_to_combine) == nullptr &&
        !data.directory.has_copies(part)) {
      continue;
    }
    if (user == nullptr && due.hand_backs != nullptr) {
      return_idle(admission, data, part, thread, *due.hand_backs);
      continue;
    }
    Orphan orphan(part, thread);
    orphan.user = as_user(user);
    if (user == nullptr) {
      orphan.become_idle();
    }
    admission->loans.add(std::move(orphan));
  }
}

/// Files an orphan that is returning under a task that has not ended, if there is one.
void file_returning(Loans& loans, Orphan orphan, Due due) {
  if (orphan.hand_back().node()->done()) {
    return;
  }
  orphan.user = as_user(find_unended(*orphan.hand_back().node(), due.caller));
  if (orphan.user.node == nullptr && due.hand_backs != nullptr) {
    due.hand_backs->push_back(orphan.hand_back());
  }
  loans.add(std::move(orphan));
}

/// Looks again at the orphans whose `user` has a root up to `horizon`.
void review(Admission& admission, Data& data, std::uint64_t horizon, Due due) {
  Loans& loans = admission->loans;
  std::vector<Orphan> open;
  for (auto next = loans.orphans.begin(); next != loans.orphans.end() && next->first <= horizon;) {
    const auto entry = next++;
    const History::User user = entry->second.user;
    // With none due, this is to shorten the orphans, of which many may be the same memory.
    if (due.hand_backs == nullptr || !user.unfinished() || user.node->ended() ||
        persist([&] { return find_unended(*user.node, 0); }) == nullptr) {
      persist([&] { open.push_back(std::move(entry->second)); });
      loans.orphans.erase(entry);
    }
  }
  // Orphans that overlap become one, or each would get a take of its own for the same bytes.
  const auto group = [](const Orphan& orphan) {
    return std::tuple(orphan.hand_back().node(), orphan.thread);
  };
  std::ranges::sort(open, {},
                    [&](const Orphan& one) { return std::tuple(group(one), one.span.begin); });
  for (auto next = open.begin(); next != open.end();) {
    Orphan& orphan = *next;
    for (++next;
         next != open.end() && group(*next) == group(orphan) && next->span.begin < orphan.span.end;
         ++next) {
      orphan.span.end = std::max(orphan.span.end, next->span.end);
    }
    persist([&] {
      if (orphan.state() == Orphan::State::returning) {
        file_returning(loans, orphan, due);
      } else {
        file_orphans(admission, data, orphan.span, orphan.thread, due);
      }
    });
  }
  loans.any_orphans.store(!loans.orphans.empty(), std::memory_order_relaxed);
}

/// A program that never waits would otherwise collect orphans without end.
void shorten_orphans(Admission& admission, Data& data) {
  if (Loans& loans = admission->loans; loans.orphans.size() >= loans.review_at) {
    review(admission, data, UINT64_MAX, {});
    loans.review_at = 2 * loans.orphans.size() + 64;
  }
}

/// The unfinished nodes up to the last task on an orphan of the calling thread that can end
/// without that thread.
struct Ahead {
  std::size_t count = 0;  ///< 0 if there is no such orphan
  bool on_host = false;   ///< one is running there
  bool on_device = false;
};

Ahead look_ahead_of_own_orphans(Data& data) {
  const Sleeper self(nullptr);
  const auto waits = data.order.waits.lock();
  const Waits::Nodes stuck =
      waits->held_up_by(waits->held_by(data.context, self, Views::presumed), Views::presumed);
  const auto state = data.order.state.lock();
  std::optional<std::uint64_t> last;
  for (const auto& [root, orphan] : state->loans.orphans) {
    last = orphan.thread == self.thread && !stuck.contains(orphan.user.node) ? root : last;
  }
  Ahead ahead{last ? 1U : 0U};
  for (const Node* node : state->pool.live()) {
    if (node->root <= last && !node->done() && !stuck.contains(node)) {
      ++ahead.count;
      ahead.on_host |=
          node->traits.task && node->state() == Node::State::running && !node->has(Node::outlasts);
      ahead.on_device |= node->released();
    }
  }
  return ahead;
}

}  // namespace

void add_orphans(Admission& admission, Data& data, Span span, std::vector<Task>* hand_backs) {
  // A cancelled task may be held up by a view of this thread.
  const bool knows_place = hand_backs != nullptr && OpenView::count == 0;
  const Due due{knows_place ? place_of_caller(data.context) : 0, hand_backs};
  persist([&] {
    shorten_orphans(admission, data);
    file_orphans(admission, data, span, std::this_thread::get_id(), due);
  });
}

void renew(Admission& admission, Data& data, Span span) {
  if (!may_be_outdated(data)) {
    return;
  }
  History& history = admission->history;
  const auto is_unended = [](Node& user) { return find_unended(user, UINT64_MAX) != nullptr; };
  const auto may_spoil = [](Node& old) { return is_tail(old) || find_unended(old, 0) != nullptr; };
  // A take covers one user's bytes only, or later tasks on the others would seem to follow that.
  const auto user_of = [&](Span part) {
    Node* const unended = history.find_user(part, is_unended);
    return unended != nullptr ? unended : history.find_user(part, [](Node&) { return true; });
  };
  for (const auto [part, user] : divide_unheld(*admission, span, Loans::Lapsed::count, user_of)) {
    if (user == nullptr) {
      data.directory.forget_outdated(part);
    } else if (!is_unended(*user) &&
               (history.find_user(part, may_spoil) != nullptr || data.directory.spoiled(part))) {
      // A cancelled task leaves its mark only when its turn comes.
      queue_take(admission, data, part, Marks::go_if_heard);
    }
  }
}

Task orphan_foreign(Admission& admission, Data& data, Storage& storage) {
  Loans& loans = admission->loans;
  shorten_orphans(admission, data);
  std::vector<Task> users = admission.users_of(storage.span(), true);
  std::ranges::sort(users, {}, [](const Task& user) { return user.node()->root; });
  const bool was_taken = storage.foreign->taken;
  Task hand_back = hand_back_foreign(admission, data, storage);
  if (hand_back.node() == nullptr) {
    return {};
  }
  if (was_taken) {
    hand_back.node()->links()->earlier_users = std::move(users);
  }
  Orphan orphan(storage.span(), std::this_thread::get_id());
  orphan.begin_return(Orphan::State::in_use, hand_back);
  while (!loans.foreign_orphans.empty() && loans.foreign_orphans.front().second.node()->done()) {
    loans.foreign_orphans.pop_front();
  }
  loans.foreign_orphans.emplace_back(storage.foreign->device_span, hand_back);
  std::vector<Task> hand_backs;
  file_returning(loans, std::move(orphan), {0, &hand_backs});
  return !hand_backs.empty() || std::uncaught_exceptions() > 0 ? hand_back : Task();
}

std::vector<Task> announce_end(Data& data, const Node* ended, const Node* follower) {
  Loans& loans = data.order.state.atomics().loans;
  if (!loans.waited.load(std::memory_order_relaxed)) {
    loans.waited.store(true, std::memory_order_relaxed);
  }
  if (ended != nullptr) {
    ended->presume_predecessors_ended();
  }
  std::vector<Task> hand_backs;
  if (!loans.any_orphans.load(std::memory_order_relaxed) || data.context.fork_guard.forked() ||
      data.context.exiting) {
    return hand_backs;
  }
  const Due due{follower == nullptr                   ? place_of_caller(data.context)
                : &follower->context == &data.context ? follower->root
                                                      : 0,
                &hand_backs};
  Admission admission(data.order, false);
  // Without devices, only a tail may be left to wait for.
  if (ended == nullptr || !data.processors.accelerators.empty() || admission->loans.any_reduced) {
    // In a family, a task may follow others that were submitted after its outermost ancestor.
    const bool alone = ended != nullptr && !ended->is_child && !ended->has(Node::has_children);
    review(admission, data,
           alone ? std::max(ended->root, admission->loans.last_cancelled) : UINT64_MAX, due);
  }
  return hand_backs;
}

void await_announcement(Data& data, const Node* ended, const char* call) {
  await_each(data.order, announce_end(data, ended), call);
  collect_garbage();
}

bool poll_announcement(Data& data, Node& ended) {
  const std::vector<Task> hand_backs = announce_end(data, &ended);
  if (hand_backs.empty() || !ended.done()) {
    return hand_backs.empty();
  }
  // Those that are entered after the first look are for later tasks, and there may be no end to
  // them.
  const auto state = data.order.state.lock();
  ended.last_successor = ended.set(Node::announcing) ? ended.last_successor : state->last_id;
  return std::ranges::all_of(hand_backs, [&](const Task& hand_back) {
    return hand_back.node()->done() || hand_back.node()->id > ended.last_successor;
  });
}

// Work has stalled when none of it ends, none is on a device, and the process does not compute.
void await_own_orphans(Data& data) {
  std::size_t least = SIZE_MAX;
  std::int64_t since = now();
  std::clock_t computed = std::clock();
  for (std::int64_t nap = tuning::millisecond; data.order.state.atomics().loans.any_orphans;
       nap = std::min(2 * nap, 16 * tuning::millisecond)) {
    await_each(data.order, announce_end(data, nullptr), "an exception's way out");
    const Ahead ahead = look_ahead_of_own_orphans(data);
    const bool computes = ahead.on_host && std::clock() - computed > CLOCKS_PER_SEC / 2;
    if (ahead.count < least || ahead.on_device || computes) {
      since = now();
      computed = std::clock();
    }
    if (ahead.count == 0 || now() - since >= tuning::stalled_wait) {
      return;
    }
    least = std::min(least, ahead.count);
    const Blocking blocking(*data.context.executor);
    std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
  }
}

void forget_orphans(Data& data) {
  const auto state = data.order.state.lock();
  Loans& loans = state->loans;
  loans.orphans.clear();
  loans.foreign_orphans.clear();
  loans.any_orphans = false;
  std::vector<Span> unheld;
  for (const Span span : data.directory.known_spans(&data.wrapped)) {
    loans.find_unheld(span, Loans::Lapsed::count, unheld);
  }
  for (const Span span : unheld) {
    data.directory.forget(span);
  }
}

}  // namespace ceria::detail
