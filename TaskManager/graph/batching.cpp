#include "TaskManager/graph/batching.hpp"

#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/device/late.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/reduction.hpp"
#include "TaskManager/run/offer.hpp"

#include <array>

namespace ceria::detail {
namespace {

bool is_aligned(const Batch& batch, Span span, std::size_t alignment) {
  return (span.begin - span_of(batch.accesses[batch.stretch_of(span)]).begin) % alignment == 0;
}

bool sets_identity(const Work* writer, const Argument& target) {
  if (writer == nullptr || writer->body != Work::Body::fill ||
      !span_of(writer->arguments[0]).contains(span_of(target))) {
    return false;
  }
  const std::span<const std::byte> pattern = writer->fill_pattern();
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> identity{};
  fill_identity(target, identity.data(), sizeof(identity) / target.type->size);
  for (std::size_t index = 0; index < identity.size(); ++index) {
    if (identity[index] != pattern[(span_of(target).begin + index) % pattern.size()]) {
      return false;
    }
  }
  return true;
}

/// Whether the buffer of a `reduce` argument of the last of some items can serve as its own copy.
bool serves_as_copy(const Sequence& sequence, Window part, const Argument& target) {
  constexpr std::size_t most_looks = 64;
  const auto overlaps = [&](const DataAccess& other) {
    return span_of(other).overlaps(span_of(target));
  };
  const auto writes_target = [&](const DataAccess& other) {
    return writes(other) && overlaps(other);
  };
  for (std::size_t look = 1; look <= std::min(part.size(), most_looks); ++look) {
    if (const Item& item = sequence.items[part.end - look];
        std::ranges::any_of(item.use.accesses, writes_target)) {
      return sets_identity(item.work(), target) &&
             std::ranges::count_if(sequence.items[part.end - 1].use.accesses, overlaps) == 1;
    }
  }
  return false;
}

bool can_gate(const Work* work, const Accelerator& device) {
  const Variant* variant = work != nullptr ? work->variant(device.index) : nullptr;
  return variant == nullptr || build_late_form(*work, *variant, true);
}

/// The only fault that a driver's code reports is that of `up_to`, which then closes the gate.
bool has_driver_count(const Accelerator& device, const Sequence& sequence, Window items) {
  const auto first = sequence.items.begin() + static_cast<std::ptrdiff_t>(items.begin);
  return std::any_of(
      first, first + static_cast<std::ptrdiff_t>(items.size()), [&](const Item& item) {
        const Work* work = item.work();
        return work != nullptr && work->count() != nullptr && !work->variant(device.index)->is_own;
      });
}

/// False if a reduction's buffer is not even aligned for its elements.
bool add_member(Batch& batch, const Accelerator& device, const Sequence& sequence, Window so_far) {
  const Work& work = *sequence.items[so_far.end - 1].work();
  Batch::Member& member = batch.members.emplace_back(Batch::Member{&work, {}});
  const DataAccesses tail = work.reduces ? sequence.items[so_far.end].use.accesses : DataAccesses();
  const DataAccesses copies = tail.subspan(tail.size() / 2);
  auto copy = copies.begin();
  batch.has_built_ins |= work.is_built_in();
  batch.may_check |= work.may_check_on_device();
  for (const Argument& argument : work.arguments) {
    if (argument.role == Role::param) {
      batch.params.push_back(static_cast<const ParamCell*>(argument.data));
    }
    if (argument.role != Role::reduce) {
      continue;
    }
    if (!is_aligned(batch, span_of(argument), argument.type->size) ||
        !is_aligned(batch, span_of(*copy++), argument.type->size)) {
      return false;
    }
    if (!is_aligned(batch, span_of(argument), device.alignment()) ||
        sums_exactly(work, work.variant(device.index), argument) ||
        !serves_as_copy(sequence, so_far, argument)) {
      member.copies = copies;
      batch.combines = true;
    }
  }
  return true;
}

}  // namespace

bool can_batch(const Work& work, const Accelerator& device) {
  return !device.lost && work.devices.contains(device.index) &&
         (!work.has_late || work.read_late.contains(device.index)) &&
         (work.is_built_in() || (work.kernel && work.variant(device.index)->kernel != nullptr &&
                                 (!work.reduces || can_combine(work, device))));
}

std::size_t end_of_batch(const Accelerator& device, const Sequence& sequence, Window items) {
  const bool gates = has_driver_count(device, sequence, items);
  bool may_fault = false;
  bool may_stray = false;
  for (std::size_t index = items.begin; index < items.end; ++index) {
    if (const Work* work = sequence.items[index].work(); work != nullptr && work->kernel) {
      const Variant& variant = *work->variant(device.index);
      may_fault |= (variant.is_own || work->count() != nullptr) && work->may_check_on_device();
      may_stray |= gates ? !can_gate(work, device)
                         : !variant.is_own || !variant.checked ||
                               !variant.judge->kernel.facts.untraced.empty();
    }
    if (may_fault && may_stray && index != items.begin) {
      return index;
    }
  }
  return items.end;
}

std::shared_ptr<Batch> make_batch(const Accelerator& device, const Sequence& sequence, Window part,
                                  const DataAccess* flag) {
  auto batch = std::make_shared<Batch>();
  batch->flag = flag != nullptr ? span_of(*flag) : Span{};
  batch->gated = flag != nullptr || has_driver_count(device, sequence, part);
  std::vector<DataAccess>& stretches = batch->accesses = sequence.footprint(part, false, flag);
  batch->stretches = stretches.size();
  std::vector<bool> seen(stretches.size(), batch->is_loop());  // which may run no round
  for (std::size_t index = part.begin; index < part.end; ++index) {
    const Work* work = sequence.items[index].work();
    const DataAccesses accesses = sequence.items[index].use.accesses;
    const std::size_t alignment = work == nullptr || work->body == Work::Body::copy ? 1
                                  : work->kernel ? device.alignment()
                                                 : work->fill_pattern().size();
    for (const DataAccess& access : accesses) {
      if (!is_data(access)) {
        continue;
      }
      const Span span = span_of(access);
      if (!is_aligned(*batch, span, alignment)) {
        return nullptr;
      }
      // What is overwritten before anything reads it is not uploaded.
      const auto also_read = [&](const DataAccess& other) {
        return is_data(other) && needs_contents(other) && span_of(other).overlaps(span);
      };
      const std::size_t stretch = batch->stretch_of(span);
      if (!seen[stretch] && span == span_of(stretches[stretch]) &&
          std::ranges::none_of(accesses, also_read)) {
        stretches[stretch].role = Role::discard;
      }
      seen[stretch] = true;
    }
    batch->runs_alone |= work != nullptr && work->kernel && work->kernel->runs_alone(device.index);
    if ((batch->gated && !can_gate(work, device)) ||
        (work != nullptr && !add_member(*batch, device, sequence, {part.begin, index + 1}))) {
      return nullptr;
    }
  }
  std::size_t bytes = 0;
  for (const DataAccess& stretch : stretches) {
    bytes += stretch.storage->foreign ? 0 : bytes_of(stretch);
    if (bytes > device.capacity() / 2 || bytes_of(stretch) > device.info().max_allocation) {
      return nullptr;
    }
  }
  for (DataAccess written : sequence.footprint(part, true)) {
    written.role = Role::discard;
    batch->accesses.push_back(written);
  }
  return batch;
}

}  // namespace ceria::detail
