#include "TaskManager/order/scope.hpp"

namespace ceria::detail {

Scope& Scope::of(Node& task) {
  if (!task.family) {
    task.set(Node::has_children);
    task.family = std::make_unique<Scope>();
  }
  return static_cast<Scope&>(*task.family);
}

void Scope::index(const Node& task) {
  std::vector<Span> read;
  written_.clear();
  read_.clear();
  for (const DataAccess& access : task.accesses()) {
    access.region.for_each([&](Span span) {
      if (!span.empty() && only_reads(access)) {
        read.push_back(span);
      } else if (!span.empty()) {
        written_.push_back({span, access.role});  // identical to others, or apart
      }
    });
  }
  std::ranges::sort(written_, {}, [](const Declared& declared) { return declared.span.begin; });
  merge_spans(read);
  for (const Span span : read) {
    read_.push_back({span, Role::in});
  }
  indexed_ = true;
}

std::optional<Scope::Declared> Scope::find(Node& task, Span span) {
  constexpr std::size_t few = 16;
  std::optional<Declared> found;
  if (task.accesses().size() <= few) {
    for (const DataAccess& access : task.accesses()) {
      access.region.for_each([&](Span declared) {
        if (declared.overlaps(span) && (!found || !only_reads(access))) {
          found = {declared.common(span), access.role};
        }
      });
    }
    return found;
  }
  Scope& scope = of(task);
  if (!scope.indexed_) {
    scope.index(task);
  }
  for (const std::vector<Declared>* list : {&scope.read_, &scope.written_}) {
    const auto first = std::ranges::partition_point(
        *list, [&](const Declared& declared) { return declared.span.end <= span.begin; });
    if (first != list->end() && first->span.overlaps(span)) {
      found = {first->span.common(span), first->role};
    }
  }
  return found;
}

void mark_open_family(Node* task) {
  while (task != nullptr && !task->set(Node::open_family)) {
    task = task->parent();
  }
}

}  // namespace ceria::detail
