#include "TaskManager/graph/param.hpp"

#include <ceria/param.hpp>

#include <cstring>

namespace ceria::detail {

std::shared_ptr<ParamCell> make_param(const void* value, std::size_t bytes) {
  auto cell = std::make_shared<ParamCell>();
  cell->value.resize(bytes);
  store_param(*cell, value);
  return cell;
}

void store_param(ParamCell& cell, const void* value) {
  const std::lock_guard lock(cell.mutex);
  std::memcpy(cell.value.data(), value, cell.value.size());
}

void load_param(const ParamCell& cell, void* value) {
  const std::lock_guard lock(cell.mutex);
  std::memcpy(value, cell.value.data(), cell.value.size());
}

}  // namespace ceria::detail
