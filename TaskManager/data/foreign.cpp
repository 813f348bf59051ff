#include "TaskManager/data/foreign.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"

#include <ceria/cuda.hpp>

namespace ceria::detail {
namespace {

Node& enter_touch(Admission& admission, Storage& storage, Span span, Role role,
                  std::shared_ptr<void> mark) {
  Node& node = admission.make(Kind::touch);
  node.arguments.push_back(bytes_argument(role, span, &storage));
  node.details.payload = std::move(mark);
  node.details.work.on_cpu = false;
  node.details.work.devices.push_back(
      static_cast<std::uint32_t>(storage.foreign->replica->device->index));
  admission.enter(node, History::Place::neither);
  return node;
}

/// A handle to the part of an earlier `wrap_cuda` that `wanted` lies in, if there is one.
Memory find_wrapped(Order& order, Span wanted) {
  for (Storage* storage : order.foreign) {
    const Span known = storage->foreign->device_span;
    if (known.contains(wanted)) {
      return {storage->handle(), storage->span().data() + (wanted.begin - known.begin)};
    }
    if (known.overlaps(wanted)) {
      throw Error(ErrorCode::invalid_argument,
                  "wrap_cuda: the memory overlaps an earlier wrap_cuda without lying inside it; "
                  "wrap the whole allocation once, and slice it");
    }
  }
  return {};
}

}  // namespace

void take_foreign_again(Admission& admission, Storage& storage, Span used) {
  Admission::Parts parts;
  admission.divide(used, 0, parts);
  if (std::all_of(parts.begin(), parts.end(), Admission::is_held)) {
    return;
  }
  Storage::Foreign& foreign = *storage.foreign;
  const std::shared_ptr<void> mark = foreign.replica->device->mark_stream(foreign.stream);
  parts.clear();
  admission.divide(storage.span(), 0, parts);
  for (const Admission::Part& part : parts) {
    if (!Admission::is_held(part)) {
      enter_touch(admission, storage, part.span, Role::out, mark);
    }
  }
  foreign.taken = true;
}

Task make_foreign_current(Admission& admission, Storage& storage, Span span) {
  return handle_to(enter_touch(admission, storage, span, Role::inout, nullptr));
}

Task hand_back_foreign(Admission& admission, Storage& storage) {
  if (!std::exchange(storage.foreign->taken, false)) {
    return {};
  }
  return make_foreign_current(admission, storage, storage.span());
}

Memory wrap_cuda_bytes(Core& core, const void* pointer, std::size_t bytes, void* stream) {
  core.check_usable();
  if (bytes == 0) {
    return {core.wrapped.handle(), nullptr};
  }
  const Span wanted = Span::of(pointer, bytes);
  Memory memory;
  {
    Admission admission(core, false);
    memory = find_wrapped(admission.order, wanted);
    if (memory.storage) {
      Storage::Foreign& foreign = *memory.storage->foreign;
      hand_back_foreign(admission, *memory.storage);
      foreign.stream = stream;
      take_foreign_again(admission, *memory.storage, memory.storage->span());
      return memory;
    }
  }
  auto storage = std::make_unique<Storage>(core, allocate_zeroed(bytes, 1), bytes, Usage::scratch);
  storage->mark_written();
  for (const auto& device : core.accelerators) {
    if (device->info().api != Api::cuda || device->lost) {
      continue;
    }
    device->open();
    if (auto replica = device->adopt(pointer, storage->span())) {
      storage->foreign =
          std::make_unique<Storage::Foreign>(Storage::Foreign{wanted, stream, std::move(replica)});
      memory.data = storage->span().data();
      memory.storage = Storage::share(std::move(storage));
      Admission admission(core, false);
      admission.order.foreign.push_back(memory.storage.get());
      take_foreign_again(admission, *memory.storage, memory.storage->span());
      return memory;
    }
  }
  throw Error(ErrorCode::invalid_argument,
              text("wrap_cuda: these ", size_text(bytes),
                   " are not device memory of a CUDA device in use; see `ceria devices`"));
}

}  // namespace ceria::detail
