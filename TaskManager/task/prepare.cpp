#include "TaskManager/task/prepare.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/schedule/candidates.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/lifecycle.hpp"

#include <cstring>

namespace ceria::detail {
namespace {

[[noreturn]] void refuse(const Node& node, const std::string& why) {
  throw Error(ErrorCode::invalid_argument, text(node.label(), ": ", why));
}

/// Up to this many arguments, comparing every pair beats sorting them.
constexpr std::size_t few_arguments = 64;

/// For two arguments that overlap, one of them written.
void check_pair(const Node& node, std::size_t one, std::size_t other) {
  const Argument& first = node.arguments[one];
  const Argument& second = node.arguments[other];
  if (span_of(first) != span_of(second) || first.split || second.split) {
    refuse(node, text("arguments ", std::min(one, other) + 1, " and ", std::max(one, other) + 1,
                      " overlap and one is written; they must be identical and unsplit, or apart"));
  }
}

/// Compares each buffer with those that start within it.
void check_many_overlaps(const Node& node) {
  const auto& arguments = node.arguments;
  std::vector<std::pair<std::uintptr_t, std::size_t>> starts;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (is_buffer(arguments[index]) && arguments[index].count != 0) {
      starts.emplace_back(span_of(arguments[index]).begin, index);
    }
  }
  std::sort(starts.begin(), starts.end());
  for (auto one = starts.begin(); one != starts.end(); ++one) {
    const Argument& first = arguments[one->second];
    for (auto other = one + 1; other != starts.end() && other->first < span_of(first).end;
         ++other) {
      if (!only_reads(first) || !only_reads(arguments[other->second])) {
        check_pair(node, one->second, other->second);
      }
    }
  }
}

void check_buffers(const Node& node) {
  const auto& arguments = node.arguments;
  const bool many = arguments.size() > few_arguments;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    if (!is_buffer(argument)) {
      continue;
    }
    if (argument.storage == nullptr) {
      refuse(node, text("argument ", index + 1, " is a Buffer that was never given memory"));
    }
    if (&argument.storage->core() != node.core) {
      refuse(node, text("argument ", index + 1, " is a buffer of another TaskManager"));
    }
    if (only_reads(argument) || many) {
      continue;
    }
    const Span span = span_of(argument);
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      if (other != index && is_buffer(arguments[other]) &&
          span.overlaps(span_of(arguments[other]))) {
        check_pair(node, index, other);
      }
    }
  }
  if (many) [[unlikely]] {
    check_many_overlaps(node);
  }
}

bool is_copied(const Argument& argument) {
  return argument.role == Role::value || argument.role == Role::param;
}

std::size_t alignment_of(const Argument& value) {
  return std::min(value.type->size & (~value.type->size + 1), 2 * cache_line);
}

/// Copies the values into the node, behind `offset` bytes left for a closure.
std::byte* store_values(Node& node, std::size_t offset, std::size_t alignment) {
  std::size_t size = offset;
  for (const Argument& argument : node.arguments) {
    if (is_copied(argument)) {
      size = round_up(size, alignment_of(argument)) + argument.type->size;
      alignment = std::max(alignment, alignment_of(argument));
    }
  }
  std::byte* storage = node.storage.take(size, alignment);
  for (Argument& argument : node.arguments) {
    if (is_copied(argument)) {
      offset = round_up(offset, alignment_of(argument));
      if (argument.role == Role::param) {
        load_param(*static_cast<const ParamCell*>(argument.data), storage + offset);
      } else {
        std::memcpy(storage + offset, argument.data, argument.type->size);
      }
      argument.role = Role::value;
      argument.data = storage + offset;
      offset += argument.type->size;
    }
  }
  return storage;
}

void take_options(Node& node, const TaskOptions& options) {
  node.priority = options.priority;
  node.details.name = options.name;
  node.details.work.group = options.group_size;
  node.details.work.on_skip = options.on_skip;
  for (const Task& task : options.wait_for) {
    if (task.node() != nullptr) {
      node.details.after.push_back(task);
    }
  }
}

void check_range(Node& node) {
  const Work& work = node.details.work;
  std::size_t count = 1;
  for (const std::size_t extent : work.range.extent) {
    if (__builtin_mul_overflow(count, extent, &count) || count > PTRDIFF_MAX) {
      refuse(node, text("the range ", range_text(work.range), " has too many indices"));
    }
  }
  if (!work.group) {
    return;
  }
  const Range& group = *work.group;
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    if (group[dimension] == 0 || (dimension >= work.range.dimensions && group[dimension] != 1)) {
      refuse(node, text("the group size ", range_text(group), " does not suit the range ",
                        range_text(work.range)));
    }
  }
}

/// Everything that a plain closure does not need.
void prepare_details(Node& node, const Submission& submission) {
  static const TaskOptions defaults;
  const TaskOptions& options = submission.options != nullptr ? *submission.options : defaults;
  Work& work = node.details.work;
  node.plain = false;
  take_options(node, options);
  work.range = submission.range != nullptr ? *submission.range : Range{};
  if (submission.kernel != nullptr) {
    work.implementations = &implementations_of(*submission.kernel, *node.core);
    work.takes_block = work.implementations->cpu_takes_block();
  } else if (submission.closure_type != nullptr) {
    work.side = submission.closure_type->side;
    work.takes_block = submission.closure_type->takes_block;
  } else {
    node.kind = Kind::fill;
  }
  for (const Argument& argument : node.arguments) {
    work.split |= argument.split;
    work.reduces |= argument.role == Role::reduce;
    work.late_arguments |= argument.role >= Role::reduce && argument.role != Role::captured;
  }
  check_range(node);
  check_buffers(node);
  if (work.split) {
    check_split(node);
  }
}

}  // namespace

void prepare(Node& node, const Submission& submission) {
  node.arguments.assign(submission.arguments);
  const ClosureType* closure = submission.closure_type;
  const bool plain =
      closure != nullptr && closure->side == Side::cpu && submission.options == nullptr &&
      submission.range == nullptr &&
      std::all_of(node.arguments.begin(), node.arguments.end(), [](const Argument& a) {
        return (a.role < Role::reduce && !a.split) || a.role == Role::captured;
      });
  std::byte* storage = nullptr;
  if (plain) {
    check_buffers(node);
    storage = node.storage.take(closure->size, closure->alignment);
  } else {
    prepare_details(node, submission);
    storage = closure != nullptr ? store_values(node, closure->size, closure->alignment)
                                 : store_values(node, 0, 1);
    if (const Implementations* implementations = node.details.work.implementations) {
      check_arguments(*implementations, node.arguments, last_extent(node.details.work.range));
    }
    choose_candidates(node, submission.options);
    if (node.details.work.on_skip && node.may_use_device()) {
      refuse(node, "on_skip() is for tasks on the CPU; add .on(ceria::Target::cpu)");
    }
  }
  if (plain || node.details.work.on_cpu) {
    for (const Argument& argument : node.arguments) {
      if (is_buffer(argument) && !only_reads(argument)) {
        argument.storage->mark_written();
      }
    }
  }
  if (closure != nullptr) {
    closure->move_to(storage, submission.closure);
    node.invoke = closure->invoke;
    node.function = storage;
    node.destroy = closure->destroy;
  }
}

}  // namespace ceria::detail
