#include "TaskManager/task/tail.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/kernel/implementations.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {

bool is_reduced(const Argument& argument) { return argument.role == Role::reduce; }

void combine_on_host(Node& tail) {
  Directory& directory = tail.core->directory;
  Node& origin = *tail.details.origin;
  const auto kept = origin.details.keeps_copies ? copies_of(tail) : std::span<const Argument>();
  for (const auto inputs : {targets_of(tail), kept}) {
    for (const Argument& input : inputs) {
      if (const FailurePtr failure =
              directory.in_use() ? directory.spoiled(span_of(input)) : nullptr) {
        fail(tail, failure);
      }
    }
  }
  if (tail.has(Node::failed)) {
    for (const Argument& target : targets_of(tail)) {
      directory.spoil(span_of(target), target.storage, tail.details.failure);
    }
    return;
  }
  auto copy = kept.begin();
  for (std::size_t index = 0; copy != kept.end(); ++index) {
    if (is_reduced(origin.arguments[index])) {
      origin.partials->merge(index, origin.arguments[index], span_of(*copy++).data());
    }
  }
  if (!targets_of(tail).empty()) {
    origin.partials->apply(origin.arguments);
  }
}

}  // namespace

std::vector<Memory> allocate_copies(Node& origin) {
  Work& work = origin.details.work;
  const auto unsuitable = [](const Argument& argument) {
    return is_reduced(argument) &&
           (argument.count == 0 || bytes_of(argument) > tuning::largest_kept_copy);
  };
  std::vector<Memory> copies;
  if (!origin.may_use_device() || !work.reduces || work.implementations == nullptr ||
      std::ranges::any_of(origin.arguments, unsuitable)) {
    return copies;
  }
  for (const Argument& argument : origin.arguments) {
    if (is_reduced(argument)) {
      copies.push_back(
          origin.core->allocator.allocate(bytes_of(argument), argument.type->size, Usage::scratch));
    }
  }
  work.combinable = true;
  return copies;
}

void prepare_tail(Node& tail, Node& origin, std::span<const Memory> copies) {
  tail.kind = Kind::tail;
  tail.plain = false;
  tail.details.name = origin.label();
  tail.details.origin = &origin;
  tail.details.action = combine_on_host;
  tail.details.work.combinable = !copies.empty();
  for (const Argument& argument : origin.arguments) {
    if (is_reduced(argument)) {
      argument.storage->mark_written();
      tail.arguments.push_back(argument);
      tail.arguments.back().role = Role::inout;
    }
  }
  tail.details.reductions = tail.arguments.size();
  // In a graph only a batch uses the copies, and it overwrites them.
  const Role role = origin.recorded ? Role::out : Role::in;
  for (const Memory& copy : copies) {
    tail.arguments.push_back(bytes_argument(role, copy.storage->span(), copy.storage.get()));
  }
  if (!origin.recorded) {
    tail.details.after.push_back(handle_to(origin));
    origin.details.tail = &tail;
  }
}

bool can_combine(const Node& origin, const Accelerator& device) {
  const Work& work = origin.details.work;
  const auto needs_doubles = [](const Argument& argument) {
    return is_reduced(argument) && argument.type->scalar == Scalar::f64;
  };
  // A kernel proves that the device has a compiler, which a native call does without.
  return work.combinable && work.implementations->devices[device.index].kernel != nullptr &&
         (device.info().doubles || std::ranges::none_of(origin.arguments, needs_doubles));
}

bool should_combine(const Node& origin, const Accelerator& device) {
  const auto elsewhere = [&](const Argument& argument) {
    return is_reduced(argument) &&
           origin.core->directory.locate(span_of(argument), &device).here != bytes_of(argument);
  };
  return origin.details.tail != nullptr && can_combine(origin, device) &&
         std::ranges::none_of(origin.arguments, elsewhere);
}

}  // namespace ceria::detail
