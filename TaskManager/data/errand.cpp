#include "TaskManager/data/errand.hpp"

namespace ceria::detail {

void Errand::dispatch(Handover /*handover*/) {
  const Directory::Outcome outcome =
      data_.directory.acquire(accesses(), nullptr, *this,
                              traits.view ? Directory::Spoiled::stop : Directory::Spoiled::go_on);
  if (outcome.spoiled) {
    fail(outcome.spoiled);
  }
  if (outcome.usable) {
    flatten([](Node& node) {
      node.start();
      static_cast<Errand&>(node).arrive();
      node.drop_hold();
    });
  }
}

void Errand::arrive() noexcept {
  Directory& directory = data_.directory;
  for (const DataAccess& access : marks != Marks::stay ? accesses() : std::span<DataAccess>()) {
    if (const FailurePtr cause = directory.spoiled(span_of(access))) {
      fail(cause);
    }
    // Inside a task the bytes may be an ancestor's, whose successors must see the marks.
    if (holders().empty()) {
      (directory.*
       (marks == Marks::go ? &Directory::forget : &Directory::forget_outdated))(span_of(access));
    }
  }
}

void Errand::wind_up() noexcept {
  kept_.reset();
  ballast_.drop(data_.order);
}

void Errand::reset(bool /*whole*/) noexcept {
  own_.clear();
  marks = Marks::stay;
}

void enter_prefetch(Admission& admission, Data& data, Storage& storage, Span span, bool followed) {
  if (data.processors.accelerators.empty()) {
    return;
  }
  std::vector<Span> fetches;
  const auto fetch_idle = [&](Span idle) {
    if (!idle.empty() && data.directory.locate(idle, nullptr).elsewhere != 0) {
      fetches.push_back(idle);
    }
  };
  for (const Admission::Part& part : admission.divide(span)) {
    std::uintptr_t covered = part.span.begin;
    admission.history_of(part).for_each(part.span, [&](const History::Segment& segment) {
      if (!segment.writer.unfinished()) {
        return;
      }
      const Span written = segment.span.common(part.span);
      fetch_idle({covered, written.begin});
      covered = written.end;
      if (Node& writer = *segment.writer.node; writer.runs_anywhere) {
        writer.want_at_home(written);
        fetches.push_back(written);
      }
    });
    fetch_idle({covered, part.span.end});
  }
  for (const Span fetch : fetches) {
    if (!followed || fetch != span) {
      auto& errand = admission.make<Errand>(data);
      errand.add(Role::in, fetch, storage);
      admission.enter(errand, Place::neither);
    }
  }
}

Task enter_take(Admission& admission, Data& data, std::span<const Span> spans, Marks marks,
                bool as_reader) {
  auto& errand = admission.make<Errand>(data);
  for (const Span span : spans) {
    errand.add(Role::inout, span, data.wrapped);
  }
  errand.marks = marks;
  errand.need_links();
  admission.enter(errand, Place::host, admission.adopt(errand), as_reader);
  return handle_to(errand);
}

}  // namespace ceria::detail
