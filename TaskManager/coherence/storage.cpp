#include "TaskManager/coherence/storage.hpp"

namespace ceria::detail {

Storage::Storage(Context& owner, std::shared_ptr<std::byte> memory, std::size_t bytes, Usage usage)
    : context(owner),
      span_(Span::of(memory.get(), bytes)),
      pristine_(true),
      keep_context_(owner.shared_from_this()),
      memory_(std::move(memory)) {
  if (usage == Usage::shared) {
    pins.add(span_, 0);
  }
}

std::shared_ptr<Storage> Storage::handle() {
  return wrapped() ? std::shared_ptr<Storage>(context.shared_from_this(), this) : handles.lock();
}

}  // namespace ceria::detail
