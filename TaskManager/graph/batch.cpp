#include "TaskManager/graph/batch.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/schedule/candidates.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/task/tail.hpp"

#include <array>

namespace ceria::detail {
namespace {

bool is_aligned(const Batch& batch, const Argument& argument, std::size_t alignment) {
  const Span span = span_of(argument);
  return (span.begin - span_of(batch.arguments[batch.stretch_of(span)]).begin) % alignment == 0;
}

/// What the offset of one of a member's buffers must be a multiple of.
std::size_t alignment_for(const Node& member, const Argument& argument, const Accelerator& device) {
  if (member.kind == Kind::fill) {
    return fill_pattern(member).size();
  }
  return member.kind == Kind::tail ? argument.type->size : device.alignment();
}

bool sets_identity(const Node& writer, const Argument& target) {
  if (writer.kind != Kind::fill || !span_of(writer.arguments[0]).contains(span_of(target))) {
    return false;
  }
  const std::span<const std::byte> pattern = fill_pattern(writer);
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> identity{};
  fill_identity(target, identity.data(), sizeof(identity) / target.type->size);
  for (std::size_t index = 0; index < identity.size(); ++index) {
    if (identity[index] != pattern[(span_of(target).begin + index) % pattern.size()]) {
      return false;
    }
  }
  return true;
}

/// Whether the buffer of a `reduce` argument of the last member can serve as its own copy.
bool serves_as_copy(std::span<Node* const> members, const Argument& target) {
  constexpr std::size_t most_looks = 64;
  const auto overlaps = [&](const Argument& other) {
    return &other != &target && is_buffer(other) && span_of(other).overlaps(span_of(target));
  };
  const auto writes_target = [&](const Node* earlier) {
    return std::ranges::any_of(earlier->arguments, [&](const Argument& other) {
      return writes(other) && overlaps(other);
    });
  };
  members = members.last(std::min(members.size(), most_looks));
  const auto writer = std::find_if(members.rbegin(), members.rend(), writes_target);
  return writer != members.rend() && sets_identity(**writer, target) &&
         std::ranges::none_of(members.back()->arguments, overlaps);
}

void add_members(Batch& batch, std::span<Node* const> members) {
  for (std::size_t index = 0; index < members.size(); ++index) {
    const auto needs_copy = [&](const Argument& argument) {
      return argument.role == Role::reduce &&
             !(is_aligned(batch, argument, batch.device->alignment()) &&
               serves_as_copy(members.first(index + 1), argument));
    };
    if (Node* member = members[index]; member->kind != Kind::tail) {
      batch.members.push_back(member);
      batch.tails.push_back(std::ranges::any_of(member->arguments, needs_copy) ? members[index + 1]
                                                                               : nullptr);
    }
  }
}

}  // namespace

bool can_batch(const Node& task, const Accelerator& device) {
  const Work& work = task.details.work;
  if (device.lost || !work.devices.contains(static_cast<std::uint32_t>(device.index))) {
    return false;
  }
  return task.kind == Kind::fill ||
         (work.implementations != nullptr &&
          work.implementations->devices[device.index].kernel != nullptr &&
          (!work.reduces || can_combine(task, device)));
}

std::size_t Batch::stretch_of(Span span) const {
  const Argument* first = arguments.data();
  const auto before = [&](const Argument& stretch) { return span_of(stretch).end <= span.begin; };
  return static_cast<std::size_t>(std::partition_point(first, first + stretches, before) - first);
}

std::vector<Argument> footprint(std::span<Node* const> tasks, bool only_written) {
  std::vector<Argument> used;
  for (const Node* task : tasks) {
    for (const Argument& argument : task->arguments) {
      if (is_data(argument) && (writes(argument) || !only_written)) {
        used.push_back(bytes_argument(only_written ? Role::inout : Role::in, span_of(argument),
                                      argument.storage));
      }
    }
  }
  std::sort(used.begin(), used.end(), [](const Argument& a, const Argument& b) {
    return span_of(a).begin < span_of(b).begin;
  });
  std::vector<Argument> merged;
  for (const Argument& argument : used) {
    const Span span = span_of(argument);
    if (merged.empty() || !span_of(merged.back()).overlaps(span)) {
      merged.push_back(argument);
    } else {
      merged.back().count = std::max(merged.back().count, span.end - span_of(merged.back()).begin);
    }
  }
  return merged;
}

std::shared_ptr<Batch> make_batch(Accelerator& device, std::span<Node* const> members,
                                  Window tasks) {
  auto batch = std::make_shared<Batch>();
  std::vector<Argument>& stretches = batch->arguments = footprint(members, false);
  batch->stretches = stretches.size();
  std::vector<bool> seen(stretches.size());
  for (const Node* member : members) {
    for (const Argument& argument : member->arguments) {
      if (!is_data(argument)) {
        continue;
      }
      const Span span = span_of(argument);
      const std::size_t index = batch->stretch_of(span);
      Argument* stretch = &stretches[index];
      if (!is_aligned(*batch, argument, alignment_for(*member, argument, device))) {
        return nullptr;
      }
      // What is overwritten before anything reads it is not uploaded.
      const auto also_read = [&](const Argument& other) {
        return is_data(other) && reads(other) && span_of(other).overlaps(span);
      };
      if (!seen[index] && span == span_of(*stretch) &&
          std::none_of(member->arguments.begin(), member->arguments.end(), also_read)) {
        stretch->role = Role::out;
      }
      seen[index] = true;
    }
  }
  std::size_t bytes = 0;
  for (const Argument& stretch : stretches) {
    bytes += stretch.storage->foreign ? 0 : stretch.count;
    if (bytes > device.capacity() / 2 || stretch.count > device.info().max_allocation) {
      return nullptr;
    }
  }
  for (Argument written : footprint(members, true)) {
    written.role = Role::out;
    batch->arguments.push_back(written);
  }
  batch->device = &device;
  batch->tasks = tasks;
  add_members(*batch, members);
  return batch;
}

}  // namespace ceria::detail
