#include "TaskManager/api/core.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/view.hpp"
#include "TaskManager/data/wrapping.hpp"
#include "TaskManager/order/waiting.hpp"

#include <ceria/cuda.hpp>

namespace ceria::detail {

void release_bytes(Storage* storage, const void* data, std::size_t bytes) {
  if (storage == nullptr || bytes == 0) {
    return;
  }
  Core& core = core_of(storage->context);
  const FailurePtr spoiled = public_call([&] {
    check_may_wait(core, "Buffer::release");
    return release_span(core.data, *storage, Span::of(data, bytes), Marks::go);
  });
  if (spoiled) {
    rethrow(core, spoiled);
  }
}

void end_borrow(Storage* storage, const void* data, std::size_t bytes, HandBack when) noexcept {
  if (storage != nullptr && bytes != 0 && !storage->context.fork_guard.forked()) {
    end_borrow(core_of(storage->context).data, *storage, Span::of(data, bytes), when);
  }
}

std::shared_ptr<Storage> handle_without_loan(Storage* storage) {
  return storage != nullptr ? storage->handle() : nullptr;
}

void prefetch_bytes(Storage* storage, const void* data, std::size_t bytes) {
  if (storage != nullptr && Frame::recording(storage->context) == nullptr) {
    public_call([&, &core = core_of(storage->context)] {
      core.check_process();
      if (Admission admission(core.order); !admission->closed) {
        enter_prefetch(admission, core.data, *storage, Span::of(data, bytes), false);
      }
    });
  }
}

Node* open_view(Storage* storage, const void* data, std::size_t bytes, bool write,
                const void* object) {
  if (storage == nullptr) {
    return nullptr;
  }
  Core& core = core_of(storage->context);
  FailurePtr spoiled;
  Node* view = public_call([&] {
    return open_view(core.data, *storage, Span::of(data, bytes), write, object, spoiled);
  });
  if (spoiled) {
    rethrow(core, spoiled);
  }
  return view;
}

void close_view(std::shared_ptr<Storage> storage, Node* view) noexcept {
  if (!storage->context.fork_guard.forked()) {
    const std::shared_ptr<Context> manager = storage->context.shared_from_this();
    close_view(core_of(*manager).data, *view, std::move(storage));
  }
}

Memory wrap_cuda_bytes(Core& core, const void* pointer, std::size_t count, const Type& element,
                       void* stream) {
  return public_call([&]() -> Memory {
    core.check_usable();
    if (count > PTRDIFF_MAX / element.size) {
      throw Error(ErrorCode::invalid_argument, text("wrap_cuda: no memory has ", count,
                                                    " elements of ", element.size, " bytes"));
    }
    if (count == 0) {
      return {core.data.wrapped.handle(), nullptr};
    }
    return lend_device_memory(core.data, Span::of(pointer, count * element.size),
                              alignment_of(element), stream);
  });
}

}  // namespace ceria::detail
