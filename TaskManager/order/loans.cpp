#include "TaskManager/order/loans.hpp"

#include "TaskManager/base/persist.hpp"

namespace ceria::detail {

void Loans::find_unheld(Span span, Lapsed lapsed, std::vector<Span>& parts) {
  const auto holds = [&](const Held& held) {
    return lapsed == Lapsed::count || held.lapsed != held.loans;
  };
  find_gaps(span, held_, holds, parts);
}

std::uint64_t Loans::hold(Span span, const std::function<bool(Span)>& is_unused) {
  const std::uint64_t loan = ++last_loan_;
  held_.cut_around(span);
  std::vector<Span> fresh;
  find_unheld(span, Lapsed::count, fresh);
  IntervalMap<Held> added;  // so that nothing is held if this throws
  for (const Span part : fresh) {
    added.emplace(part.begin, Held{part, 0, 0, loan, loan});
  }
  held_.merge(added);
  held_.for_each(span, [&](Held& held) {
    if (held.latest <= last_returned_ && is_unused(held.span)) {
      held.lapsed = held.loans;
      held.first = loan;
    }
    ++held.loans;
    held.latest = loan;
  });
  return loan;
}

void Loans::note_returned(Span span) {
  held_.cut_around(span);
  held_.for_each(span, [](Held& held) { held.latest = 0; });
}

void Loans::let_go(Span span, std::uint64_t loan) noexcept {
  persist([&] { held_.cut_around(span); });
  for (auto held = held_.lower_bound(span.begin); held != held_.end() && held->first < span.end;) {
    held->second.lapsed -= loan < held->second.first ? 1 : 0;
    held = --held->second.loans == 0 ? held_.erase(held) : std::next(held);
  }
  // Many short loans of parts would otherwise leave a long one in ever more pieces.
  for (const std::uintptr_t edge : {span.begin, span.end}) {
    if (const auto back = held_.find(edge); back != held_.end() && back != held_.begin()) {
      Held& front = std::prev(back)->second;
      if (front.span.end == edge && front.loans == back->second.loans &&
          front.lapsed == back->second.lapsed &&
          (front.lapsed == 0 || front.first == back->second.first)) {
        front.first = std::min(front.first, back->second.first);
        front.latest = std::min(front.latest, back->second.latest);
        front.span.end = back->second.span.end;
        held_.erase(back);
      }
    }
  }
}

}  // namespace ceria::detail
