#pragma once

#include "TaskManager/data/data.hpp"

namespace ceria::detail {

/// Waits until the host may use `span`. Returns the view's node with a reference, or null if it
/// needs none; and sets `spoiled` instead if the bytes are. `object` is where the `View` lies.
Node* open_view(Data& data, Storage& storage, Span span, bool write, const void* object,
                FailurePtr& spoiled);
/// Closes a view, unless that has happened, and drops the reference and the view's handle.
void close_view(Data& data, Node& view, std::shared_ptr<Storage> handle) noexcept;

/// Closes the views that are still open and count as the calling thread's.
void close_views(Data& data, Views which);

}  // namespace ceria::detail
