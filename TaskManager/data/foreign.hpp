#pragma once

#include "TaskManager/data/storage.hpp"
#include "TaskManager/task/order.hpp"

/// The program's own device memory. It is *taken* from its first use until it is handed back.
namespace ceria::detail {

void take_foreign_again(Admission& admission, Storage& storage, Span used);

/// Orders what follows after the program's stream, if `storage` is foreign and not yet taken.
/// Bytes that a task around the caller holds were never handed back, and are left as they are.
inline void take_foreign(Admission& admission, Storage& storage, Span used) {
  if (storage.foreign && !storage.foreign->taken) {
    take_foreign_again(admission, storage, used);
  }
}

/// Enters a node that makes `span` current in the device memory. Once it is done, its
/// `details.failure` is what had spoiled the bytes, if anything had.
Task make_foreign_current(Admission& admission, Storage& storage, Span span);

/// Enters a node that makes the device memory current. Empty if it is not taken.
Task hand_back_foreign(Admission& admission, Storage& storage);

}  // namespace ceria::detail
