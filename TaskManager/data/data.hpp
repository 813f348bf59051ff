#pragma once

#include "TaskManager/coherence/directory.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/device/processors.hpp"
#include "TaskManager/order/order.hpp"

namespace ceria::detail {

/// What it takes to bring one manager's data home, and to give its memory back.
struct Data {
  Context& context;
  Order& order;
  Directory& directory;
  Processors& processors;
  Storage wrapped{context};
};

}  // namespace ceria::detail
