#include "TaskManager/kernel/param.hpp"

#include "TaskManager/base/managers.hpp"
#include "TaskManager/node/frame.hpp"

#include <ceria/param.hpp>

namespace ceria::detail {

std::shared_ptr<ParamCell> make_param(const void* value, std::size_t bytes) {
  return public_call([&] { return std::make_shared<ParamCell>(value, bytes); });
}

void store_param(ParamCell& cell, const void* value) {
  public_call([&] {
    if (const Node* task = Frame::running(nullptr); !cell.store(value, task)) {
      throw Error(
          ErrorCode::invalid_state,
          task->label() +
              " calls Param::set during a replay that uses the Param, and that read it when "
              "replay() was called; keep a value that tasks change in a buffer");
    }
  });
}

void load_param(const ParamCell& cell, void* value) { cell.load(value); }

}  // namespace ceria::detail
