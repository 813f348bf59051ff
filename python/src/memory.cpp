#include "python/src/memory.hpp"

#include "python/src/dlpack.hpp"
#include "python/src/loans.hpp"
#include "python/src/types.hpp"

#include <ceria/cuda.hpp>

#include <algorithm>
#include <span>
#include <thread>

namespace ceria::python {
namespace {

using detail::BufferAccess;
using detail::Pending;

thread_local int own_moves = 0;

bool is_set(const Bytes& handle) { return BufferAccess::storage(handle) != nullptr; }

/// `Buffer::release`, which leaves a failure for a wait to report.
void release_quietly(const Bytes& handle) {
  detail::end_borrow(BufferAccess::storage(handle), BufferAccess::data(handle), handle.size(),
                     detail::HandBack::when_unwinding);
}

}  // namespace

/// Marks the memory while this thread brings it home without the interpreter's lock.
class Memory::Moving {
 public:
  explicit Moving(Memory& memory) : memory_(memory) {
    ++memory_.moves_;
    ++own_moves;
  }
  Moving(const Moving&) = delete;
  Moving& operator=(const Moving&) = delete;
  ~Moving() {
    --memory_.moves_;
    --own_moves;
  }

 private:
  Memory& memory_;
};

Memory::Memory(std::shared_ptr<Loans> loans, Bytes allocated)
    : loans_(std::move(loans)),
      handle_(std::move(allocated)),
      kind_(Kind::allocated),
      address_(BufferAccess::data(handle_)),
      size_(handle_.size()) {}

Memory::Memory(std::shared_ptr<Loans> loans, nb::handle array, std::optional<OnDevice> on_device)
    : loans_(std::move(loans)),
      kind_(on_device ? Kind::cuda_array : Kind::host_array),
      address_(static_cast<std::byte*>(PyArray_DATA(as_ndarray(array)))),
      size_(static_cast<std::size_t>(PyArray_NBYTES(as_ndarray(array)))),
      owner_(nb::borrow(array)),
      on_device_(std::move(on_device)) {}

Memory::~Memory() {
  if (is_set(handle_)) {
    const Unlocked unlocked;
    handle_ = {};
  }
}

void Memory::keep_on_device(int index) {
  void* address = nullptr;
  if (size_ != 0) {
    loans_->call(
        [&] { address = detail::keep_on_device(handle_, "cuda:" + std::to_string(index)); });
  }
  on_device_ = {index, static_cast<std::byte*>(address), nb::none()};
}

void Memory::add_array(nb::handle array) {
  // A loop that passes `a[i]` makes a new view each time, and keeps none.
  std::list<Array> unused;
  for (auto next = arrays_.begin(); next != arrays_.end();) {
    if (const auto entry = next++; Py_REFCNT(entry->object.ptr()) == 1) {
      unused.splice(unused.end(), arrays_, entry);
    }
  }
  for (; array && is_ndarray(array); array = PyArray_BASE(as_ndarray(array))) {
    if (std::ranges::none_of(arrays_, [&](const Array& known) { return known.object.is(array); })) {
      nb::object weak_reference = checked(PyWeakref_NewRef(array.ptr(), nullptr));
      arrays_.push_back({Owned(nb::borrow(array)), std::move(weak_reference)});
      if (is_lent()) {
        arrays_.back().lock.emplace(array);
      }
    }
  }
}

void Memory::take_handle() {
  TaskManager& manager = loans_->manager();
  if (kind_ == Kind::host_array) {
    // A copy, since the handle that `wrap` gives waits when an exception destroys it.
    const Bytes wrapped = manager.wrap(std::span(address_, size_));
    handle_ = wrapped;
    return;
  }
  // The first loan follows the export that made this memory known.
  if (uses_so_far_ > 1) {
    order_before_default_stream(on_device_->producer);
  }
  // As elements, since the host's stand-in is aligned for those.
  const Type& element = type_of_dtype(dtype_of(owner_));
  Bytes taken;
  loans_->call([&] {
    taken = BufferAccess::make<std::byte>(
        detail::wrap_cuda_bytes(manager.core(), address_, size_ / element.size, element, nullptr),
        size_);
  });
  if (!is_set(handle_)) {
    handle_ = std::move(taken);
  }
}

void Memory::lend() {
  ++uses_so_far_;
  if (!is_set(handle_)) {
    take_handle();
  }
  if (is_lent()) {
    is_reused_ = true;
    // A task's children must not hide its arrays from a wait for a later task.
    if (!Locked::is_in_callback()) {
      loans_->move_to_end(*this);
    }
    return;
  }
  loans_->add(*this);
  for (Array& array : arrays_) {
    array.lock.emplace(array.object);
  }
}

// The wait that finds another thread at work must not return before the array is writable. But a
// move waits for tasks that were submitted as it began, so a task cannot wait for one. Nor can a
// finalizer that runs in the middle of this thread's own move.
void Memory::await_moves() const {
  while (moves_ != 0 && own_moves == 0 && !Locked::is_in_callback() && is_lent()) {
    if (PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
    const Unlocked unlocked;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

bool Memory::may_be_written() const {
  return writing_uses_ != 0 || detail::pending_on(handle_) == Pending::writes;
}

void Memory::bring_home() {
  await_moves();
  if (!is_set(handle_) || detail::pending_on(handle_) == Pending::writes) {
    return;
  }
  const Moving moving(*this);
  Bytes copy = handle_;
  waiting([&] {
    const Bytes handle = std::move(copy);
    kind_ == Kind::cuda_array ? release_quietly(handle) : detail::bring_home(handle);
  });
}

void Memory::hand_back_when_idle() {
  const std::shared_ptr<Memory> self = shared_from_this();
  hand_back_if_idle();
  if (is_lent()) {
    loans_->mark_due(*this);
  }
}

void Memory::hand_back_if_idle() {
  if (!is_lent() || uses_ != 0 || moves_ != 0 || detail::pending_on(handle_) != Pending::nothing) {
    return;
  }
  const std::shared_ptr<Memory> self = shared_from_this();
  const std::uint64_t uses_before = uses_so_far_;
  {
    // A thread that uses the array meanwhile takes a new handle, and Ceria sorts the two out.
    const Moving moving(*this);
    Bytes handle = kind_ == Kind::allocated ? handle_ : std::exchange(handle_, {});
    const Unlocked unlocked;
    if (kind_ != Kind::host_array) {
      release_quietly(handle);
    }
    handle = {};
  }
  if (uses_so_far_ == uses_before || !is_set(handle_)) {
    end_loan();
  }
}

void Memory::end_loan() {
  if (is_lent()) {
    for (Array& array : arrays_) {
      array.lock.reset();
    }
    is_reused_ = false;
    loans_->remove(*this);
  }
}

Memory::Use::Use(std::shared_ptr<Memory> memory, Access access) : writes_(access == Access::write) {
  if (access != Access::none && memory->needs_lending()) {
    memory->loans_->claim(*memory, writes_);
  }
  began_loan_ = !memory->is_lent();
  ++memory->uses_;
  try {
    if (memory->needs_lending()) {
      memory->lend();
    }
  } catch (...) {
    --memory->uses_;
    throw;
  }
  memory->writing_uses_ += writes_ ? 1 : 0;
  memory_ = std::move(memory);
}

Memory::Use::~Use() {
  if (memory_) {
    --memory_->uses_;
    memory_->writing_uses_ -= writes_ ? 1 : 0;
    if (began_loan_ || memory_->loans_->is_closed_) {
      memory_->hand_back_when_idle();
    }
  }
}

Memory::Hold::Hold(std::shared_ptr<Memory> memory) : memory_(std::move(memory)) {
  ++memory_->holds_;
}

Memory::Hold::~Hold() {
  if (--memory_->holds_ == 0 && !is_interpreter_ending()) {
    memory_->hand_back_when_idle();
  }
}

}  // namespace ceria::python
