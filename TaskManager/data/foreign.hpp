#pragma once

#include "TaskManager/data/data.hpp"
#include "TaskManager/order/admission.hpp"

/// The program's own device memory. It is *taken* from its first use until it is handed back.
/// A node that is returned here fails with what had spoiled the bytes, if anything had.
namespace ceria::detail {

/// Orders a node that is adopted, and what follows, after the program's streams, for its foreign
/// memory that is not yet taken. Bytes that a task around the caller holds were never handed back,
/// and are left as they are. Both calls let go of the lock for a while.
void take_foreign(Admission& admission, Data& data, const Node& node,
                  const Admission::Parts& parts);
/// Takes all of a storage, after this stream. With `anew`, also if it is taken.
void take_storage(Admission& admission, Data& data, Storage& storage, void* stream, bool anew);

/// Makes an allocation foreign from now on, in new memory on `device`, once its tasks have ended.
/// Its next hand-back brings the contents there. Does nothing if it is foreign already.
void make_foreign(Data& data, Storage& storage, Accelerator& device);

/// Enters a node that makes `span` current in the device memory.
Task make_foreign_current(Admission& admission, Data& data, Storage& storage, Span span);
/// The same for all of it, which is then not taken. Empty if there is nothing to wait for.
Task hand_back_foreign(Admission& admission, Data& data, Storage& storage);

}  // namespace ceria::detail
