// Where every task comes in, and goes on to the order or to a recording.

#include "TaskManager/run/submit.hpp"

#include "TaskManager/api/core.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/graph/recording.hpp"

namespace ceria::detail {
namespace {

Task pass_on(Core& core, const Submission& submission) {
  Recording* recording = Frame::recording(core);
  return recording != nullptr ? recording->add(submission)
                              : submit_task(core.scheduler, submission);
}

/// The count of `up_to` becomes the last argument. A late argument that the task also writes is
/// copied first, so that all its work-items see the old value.
Task pass_on_late(Core& core, Submission submission) {
  SmallVector<Argument, 16> arguments;
  arguments.assign(submission.arguments);
  if (submission.count != nullptr) {
    arguments.push_back(*submission.count);
  }
  std::vector<Memory> copies;
  for (Argument& late : arguments) {
    const auto writes_it = [&](const Argument& other) {
      return writes(other) && span_of(other).overlaps(span_of(late));
    };
    if (late.late == Late::no || late.count != 1 || std::ranges::none_of(arguments, writes_it)) {
      continue;
    }
    Argument from = late;
    from.late = Late::no;
    const Memory& copy = copies.emplace_back(
        core.allocator.allocate(bytes_of(late), alignment_of(*late.type), Usage::scratch));
    late.storage = copy.storage.get();
    late.storage->is_late_copy = true;
    late.data = copy.storage->span().data();
    const std::array both{Argument{.role = Role::discard,
                                   .type = late.type,
                                   .data = late.data,
                                   .count = 1,
                                   .storage = late.storage},
                          from};
    const Range one = 1;
    pass_on(core, {.range = &one, .arguments = both});
  }
  submission.arguments = arguments;
  return pass_on(core, submission);
}

}  // namespace

Task submit(Core& core, const Submission& submission) {
  return public_call([&] {
    core.check_usable();
    const auto is_late = [](const Argument& argument) { return argument.late != Late::no; };
    return submission.count != nullptr || std::ranges::any_of(submission.arguments, is_late)
               ? pass_on_late(core, submission)
               : pass_on(core, submission);
  });
}

}  // namespace ceria::detail
