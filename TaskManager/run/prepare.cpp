#include "TaskManager/run/prepare.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/registry/registry.hpp"
#include "TaskManager/run/candidates.hpp"
#include "TaskManager/run/checks.hpp"
#include "TaskManager/run/examine.hpp"

#include <cstring>

namespace ceria::detail {
namespace {

bool is_copied(const Argument& argument) {
  return argument.role == Role::value || argument.role == Role::param;
}

void copy_values(Work& work, std::byte* room, std::size_t offset) {
  for (Argument& argument : work.arguments) {
    if (is_copied(argument)) {
      offset = round_up(offset, alignment_of(*argument.type));
      if (argument.role == Role::param) {
        static_cast<const ParamCell*>(argument.data)->load(room + offset);
      } else {
        std::memcpy(room + offset, argument.data, argument.type->size);
      }
      argument.role = Role::value;
      argument.data = room + offset;
      offset += argument.type->size;
    }
  }
}

}  // namespace

// The room holds the closure, the accesses, the arguments and the values, in that order.
Preparation::Preparation(const Submission& submission) : submission_(submission) {
  const ClosureType* closure = submission.closure_type;
  plain = closure != nullptr && closure->side == Side::cpu && submission.options == nullptr &&
          submission.range == nullptr;
  for (const Argument& argument : submission.arguments) {
    buffers_ += is_buffer(argument) ? 1 : 0;
    plain &= (argument.role < Role::reduce && !argument.split && argument.late == Late::no) ||
             argument.role == Role::captured;
  }
  if (closure != nullptr) {
    accesses_at_ = round_up(closure->size, alignof(DataAccess));
    alignment = std::max(alignment, closure->alignment);
  }
  bytes = accesses_at_ + buffers_ * sizeof(DataAccess);
  if (plain) {
    return;
  }
  bytes += submission.arguments.size_bytes();
  for (const Argument& argument : submission.arguments) {
    if (is_copied(argument)) {
      bytes = round_up(bytes, alignment_of(*argument.type)) + argument.type->size;
      alignment = std::max(alignment, alignment_of(*argument.type));
    }
  }
}

void Preparation::fill_in_details(Work& work, std::byte* room, const Context& manager,
                                  const Processors& processors) const {
  static const TaskOptions defaults;
  const TaskOptions& options = submission_.options != nullptr ? *submission_.options : defaults;
  const std::size_t arguments_at = accesses_at_ + buffers_ * sizeof(DataAccess);
  work.arguments = {reinterpret_cast<Argument*>(room + arguments_at), submission_.arguments.size()};
  std::ranges::uninitialized_copy(submission_.arguments, work.arguments);
  work.priority = options.priority;
  if (!options.name.empty() || options.group_size || options.on_skip) {
    work.options = std::make_unique<Work::Options>(
        Work::Options{options.name, options.group_size, options.on_skip});
  }
  work.range = submission_.range != nullptr ? *submission_.range : Range{};
  if (submission_.kernel != nullptr) {
    work.body = Work::Body::kernel;
    work.kernel =
        implementations_of(*submission_.kernel, manager,
                           may_ask_for_spare_device(options, processors), submission_.symbols);
    work.takes_block = work.kernel->cpu_takes_block();
    work.needs_slots = true;
    resolve_bare_buffers(work);
  } else if (submission_.closure_type != nullptr) {
    work.side = submission_.closure_type->side;
    work.takes_block = submission_.closure_type->takes_block;
  } else {
    work.body = is_buffer(work.arguments[1]) ? Work::Body::copy : Work::Body::fill;
  }
  for (const Argument& argument : work.arguments) {
    work.split |= argument.split;
    work.reduces |= argument.role == Role::reduce;
    work.has_late |= argument.late != Late::no;
    work.needs_slots |= argument.late == Late::value || argument.split ||
                        (argument.role >= Role::reduce && argument.role != Role::captured);
  }
  check_sizes(work);
  check_buffers(work, work.arguments, manager);
  if (!submission_.symbols.empty()) {
    check_symbols_apart(work, submission_.symbols);
  }
  if (work.has_late) {
    check_late(work);
  }
  if (work.split) {
    check_split(work);
  }
  copy_values(work, room, arguments_at + work.arguments.size_bytes());
  if (work.kernel) {
    check_arguments(*work.kernel, work.arguments, last_extent(work.range));
  }
  const std::span<const Argument> unread = recorded ? submission_.arguments : std::span<Argument>();
  choose_candidates(work, options, processors, manager.settings, unread);
  if (work.kernel && work.range.count() != 0) {
    examine(work, unread);
  }
  if (options.on_skip && !work.devices.empty()) {
    throw Error(ErrorCode::invalid_argument,
                work.label() + ": on_skip() is for tasks on the CPU; add .on(ceria::Target::cpu)");
  }
}

inline std::span<DataAccess> Preparation::finish(std::byte* room,
                                                 std::span<const Argument> arguments,
                                                 bool only_cpu) const {
  auto* const first = reinterpret_cast<DataAccess*>(room + accesses_at_);
  DataAccess* next = first;
  for (const Argument& argument : arguments) {
    if (is_buffer(argument)) {
      ::new (next++) DataAccess(access_of(argument));
      if (!only_reads(argument) && (only_cpu || argument.role == Role::reduce)) {
        argument.storage->mark_written();
      }
    }
  }
  if (submission_.closure_type != nullptr) {
    submission_.closure_type->move_to(room, submission_.closure);
  }
  return {first, next};
}

std::span<DataAccess> Preparation::fill_in_plain(std::byte* room, const Context& manager) const {
  if (buffers_ != 0) {
    static const Work nameless;
    check_buffers(nameless, submission_.arguments, manager);
  }
  return finish(room, submission_.arguments, true);
}

void Preparation::fill_in(Work& work, std::byte* room, const Context& manager,
                          const Processors& processors) const {
  work.plain = plain;
  if (!plain) {
    fill_in_details(work, room, manager, processors);
  }
  work.accesses = plain ? fill_in_plain(room, manager)
                        : finish(room, work.arguments, work.on_cpu && work.devices.empty());
  work.closure_type = submission_.closure_type;
  work.closure = work.closure_type != nullptr ? room : nullptr;
}

}  // namespace ceria::detail
