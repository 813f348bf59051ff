#include "TaskManager/graph/batch.hpp"

#include "TaskManager/core.hpp"

namespace ceria::detail {

bool can_batch(const Node& task, const Accelerator& device) {
  const Work& work = task.details.work;
  return task.kind == Kind::task && work.implementations != nullptr && !work.reduces &&
         work.implementations->devices[device.index].kernel != nullptr;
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

std::shared_ptr<Batch> make_batch(Accelerator& device, std::vector<Node*> members, Window tasks) {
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
      if ((span.begin - span_of(*stretch).begin) % device.alignment() != 0) {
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
  batch->members = std::move(members);
  return batch;
}

}  // namespace ceria::detail
