#pragma once

#include "TaskManager/data/storage.hpp"
#include "TaskManager/task/order.hpp"

/// The program's own device memory. It is *taken* from its first use until it is handed back.
namespace ceria::detail {

void take_foreign_again(Admission& admission, Storage& storage);

/// Orders what follows after the program's stream, if `storage` is foreign and not yet taken.
inline void take_foreign(Admission& admission, Storage& storage) {
  if (storage.foreign && !storage.foreign->taken) {
    take_foreign_again(admission, storage);
  }
}

/// Enters a node that makes the device memory current. Empty if it is not taken.
Task hand_back_foreign(Admission& admission, Storage& storage);

}  // namespace ceria::detail
