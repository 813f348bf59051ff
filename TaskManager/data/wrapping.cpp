#include "TaskManager/data/wrapping.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/data/host_allocator.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/order/waiting.hpp"

namespace ceria::detail {
namespace {

/// The bytes of one `wrap`.
class Loan final : public Owner {
 public:
  Loan(Data& data, Span span) : Owner(data), span_(span) {
    Admission admission(data.order, false);
    renew(admission, data, span);
    number_ = admission->loans.hold(span, [&](Span part) {
      return !data.directory.has_copies(part) && !admission->history.has_users(part);
    });
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }

 private:
  void note_end() noexcept override {
    data_.wrapped.pins.remove(span_, number_);  // before any thread can hand the bytes back
    Admission admission(data_.order, false);
    admission->loans.let_go(span_, number_);
    if (admission->closed || std::uncaught_exceptions() > 0) {
      const auto lapsed = admission->closed ? Loans::Lapsed::count : Loans::Lapsed::do_not_count;
      persist([&] { admission->loans.find_unheld(span_, lapsed, unheld_); });
    }
    if (admission->closed) {
      for (const Span part : std::exchange(unheld_, {})) {
        data_.directory.forget(part);
      }
    } else {
      const bool may_wait = device_thread_of != &data_.context;
      add_orphans(admission, data_, span_, may_wait ? &hand_backs_ : nullptr);
    }
  }
  void await_hand_backs() noexcept override {
    for (const Span part : unheld_) {
      end_borrow(data_, data_.wrapped, part, HandBack::when_unwinding);
    }
    hand_back_quietly(data_.context, span_.size(), [this] {
      await_each(data_.order, hand_backs_, "the end of a wrapped buffer");
      collect_garbage();
    });
  }

  const Span span_;
  std::uint64_t number_;
  std::vector<Span> unheld_;  ///< while an exception unwinds: the bytes to take back at once
  std::vector<Task> hand_backs_;
};

/// A handle to the part of an earlier `wrap_cuda` that `wanted` lies in, if there is one.
Memory find_wrapped(Admission& admission, Span wanted) {
  const auto overlaps = [&](const Storage* known) {
    return known->foreign->device_span.overlaps(wanted);
  };
  while (true) {
    const auto found = std::ranges::find_if(admission->foreign, overlaps);
    if (found == admission->foreign.end()) {
      return {};
    }
    const Span known = (*found)->foreign->device_span;
    if (!known.contains(wanted) && !(*found)->handles.expired()) {
      throw Error(ErrorCode::invalid_argument,
                  "wrap_cuda: the memory overlaps an earlier wrap_cuda without lying inside it; "
                  "wrap the whole allocation once, and slice it");
    }
    if (std::shared_ptr<Storage> storage = (*found)->handle()) {
      return {std::move(storage), (*found)->span().data() + (wanted.begin - known.begin)};
    }
    admission.unlocked(std::this_thread::yield);  // another thread is dropping its last handle
  }
}

/// The unfinished hand-backs that end earlier loans of `wanted`.
std::vector<Task> find_hand_backs(const Loans& loans, Span wanted) {
  std::vector<Task> found;
  for (auto old = loans.foreign_orphans.rbegin(); old != loans.foreign_orphans.rend(); ++old) {
    if (old->first.overlaps(wanted) && !old->second.node()->done()) {
      found.push_back(old->second);
    }
    if (old->first.contains(wanted)) {
      break;  // it has followed all before it
    }
  }
  return found;
}

std::unique_ptr<Storage> adopt_device_memory(Data& data, Span wanted, std::size_t alignment) {
  auto storage = std::make_unique<Storage>(data.context, allocate_zeroed(wanted.size(), alignment),
                                           wanted.size(), Usage::scratch);
  storage->mark_written();
  for (const auto& device : data.processors.accelerators) {
    if (device->info().api != Api::cuda || device->lost) {
      continue;
    }
    device->open();
    if (auto replica = device->adopt(wanted.data(), storage->span())) {
      storage->foreign = std::make_unique<Storage::Foreign>();
      storage->foreign->device_span = wanted;
      storage->foreign->replica = std::move(replica);
      return storage;
    }
  }
  throw Error(ErrorCode::invalid_argument,
              text("wrap_cuda: these ", size_text(wanted.size()),
                   " are not device memory of a CUDA device in use; see `ceria devices`"));
}

}  // namespace

std::shared_ptr<Storage> lend(Data& data, Span span) {
  data.context.check_process();
  if (span.empty()) {
    return data.wrapped.handle();
  }
  auto loan = std::make_unique<Loan>(data, span);
  const std::uint64_t number = loan->number();
  std::shared_ptr<Storage> handle = Owner::first_handle(std::move(loan), data.wrapped);
  data.wrapped.pins.add(span, number);
  return handle;
}

Memory lend_device_memory(Data& data, Span wanted, std::size_t alignment, void* stream) {
  // Both outlive the admission, which a last handle needs.
  std::shared_ptr<Storage> adopted;
  Memory memory;
  Admission admission(data.order, false);
  memory = find_wrapped(admission, wanted);
  if (!memory.storage) {
    admission.unlocked(
        [&] { adopted = share(data, adopt_device_memory(data, wanted, alignment)); });
    memory = find_wrapped(admission, wanted);  // another thread may have been quicker
  }
  if (!memory.storage) {
    memory = {adopted, adopted->span().data()};
    memory.storage->foreign->earlier = find_hand_backs(admission->loans, wanted);
    memory.storage->foreign->stream = stream;
    admission->foreign.push_back(memory.storage.get());
  }
  take_storage(admission, data, *memory.storage, stream, true);
  return memory;
}

void renew_unheld(Data& data, std::span<const Span> spans) {
  if (!spans.empty() && may_be_outdated(data)) {
    Admission admission(data.order, false);
    for (const Span span : spans) {
      renew(admission, data, span);
    }
  }
}

void orphan_unheld(Data& data, std::span<const Span> spans) noexcept {
  std::vector<Span> unheld;
  if (!spans.empty()) {
    // An admission would list the replay's data in the history, which is mostly not needed.
    const auto state = data.order.state.lock();
    for (const Span span : spans) {
      persist([&] { state->loans.find_unheld(span, Loans::Lapsed::do_not_count, unheld); });
    }
  }
  if (!unheld.empty()) {
    Admission admission(data.order, false);
    for (const Span span : unheld) {
      add_orphans(admission, data, span, nullptr);
    }
  }
}

void check_untouched(Admission& admission, Data& data, const Node& node) {
  Loans& loans = admission->loans;
  if (loans.waited.load(std::memory_order_relaxed) || loans.checked.size() > tuning::max_pending) {
    loans.waited.store(false, std::memory_order_relaxed);
    loans.checked = decltype(loans.checked)();
  }
  for (const DataAccess& access : node.accesses()) {
    const Span span = span_of(access);
    const std::uintptr_t key = span.begin + (span.size() << 32);
    if (access.storage->wrapped() && !span.empty() && !loans.checked.contains(key)) {
      if (data.directory.was_touched(span)) {
        throw Error(ErrorCode::invalid_state, text(node.label(), ": ", touched_message(span)));
      }
      loans.checked.insert(key);
    }
  }
}

}  // namespace ceria::detail
