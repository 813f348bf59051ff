#pragma once

#include "TaskManager/data/storage.hpp"
#include "TaskManager/task/order.hpp"

#include <memory>
#include <vector>

/// Bringing data home, and giving memory back to the program or the system.
namespace ceria::detail {

/// The unfinished nodes that a use of `span` would follow. A device task lets its successors start
/// before it is done, so whoever promises to wait for it waits for these too.
std::vector<Task> unfinished_users(Admission& admission, Span span, bool write);

/// Enters nodes that download `span`, each part as soon as its own writer is issued. With
/// `followed`, a node that needs all of it comes next, and a single part is left to that.
void enter_prefetch(Admission& admission, Core& core, Storage& storage, Span span, bool followed);

/// Enters a node that brings `spans` home and then forgets their replicas and marks.
Node& enter_take(Admission& admission, Core& core, const std::vector<Span>& spans, bool as_reader);

/// Waits for all that was submitted before, with its children, and hands wrapped memory back.
/// With `everything`, allocated buffers come home too, and spoiled bytes stay marked.
void wait_and_hand_back(Core& core, bool everything);

/// Frees a storage that has no handles left, once its tasks are released.
void free_after_tasks(std::unique_ptr<Storage> storage) noexcept;

}  // namespace ceria::detail
