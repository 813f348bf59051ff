#pragma once

#include "TaskManager/base/persist.hpp"

#include <memory>
#include <utility>

/// The destructor of a program's exception or callable may call Ceria, or wait. The last
/// reference to one may go anywhere, under a lock too, so it is put aside until a thread comes by
/// that holds no lock and may wait.
namespace ceria::detail {

struct Garbage {
  Garbage() = default;
  Garbage(const Garbage&) = delete;
  Garbage& operator=(const Garbage&) = delete;
  virtual ~Garbage() = default;

  Garbage* next = nullptr;
};

/// Takes ownership. Any thread may call, under any lock.
void add_garbage(Garbage* garbage) noexcept;

/// Has `object` destroyed by `collect_garbage`.
template <class T>
void destroy_later(T object) noexcept {
  struct Holder : Garbage {
    explicit Holder(T& given) : held(std::move(given)) {}
    T held;
  };
  add_garbage(persist([&] { return std::make_unique<Holder>(object); }).release());
}

/// The caller holds no lock. Does nothing on a device's thread.
void collect_garbage() noexcept;

}  // namespace ceria::detail
