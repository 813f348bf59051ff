#pragma once

#include "TaskManager/data/data.hpp"
#include "TaskManager/order/admission.hpp"

#include <span>

/// Taking the program's own memory on loan.
namespace ceria::detail {

/// A new handle's share in `span`. The last copy ends the loan.
std::shared_ptr<Storage> lend(Data& data, Span span);
/// For `wrap_cuda`.
Memory lend_device_memory(Data& data, Span wanted, std::size_t alignment, void* stream);

/// For a replay, which may use wrapped memory that has no handle: before and after it is entered.
void renew_unheld(Data& data, std::span<const Span> spans);
void orphan_unheld(Data& data, std::span<const Span> spans) noexcept;

/// Throws if the program has changed wrapped memory of `node` that it has not got back.
void check_untouched(Admission& admission, Data& data, const Node& node);

}  // namespace ceria::detail
