#include "python/src/held.hpp"

#include <ceria/error.hpp>

namespace ceria::python {

Held::Held(nb::object object, std::shared_ptr<Holdings> holdings) : holdings_(std::move(holdings)) {
  if (holdings_) {
    holdings_->try_emplace(this, std::move(object));
  } else {
    own_ = object.release().ptr();
  }
}

Held::~Held() {
  if (is_interpreter_ending()) {
    return;
  }
  const Locked locked;
  if (const std::shared_ptr<Holdings> holdings = std::move(holdings_)) {
    // The object's finalizer may come back to the table, so it runs after the entry has left.
    const auto entry = holdings->extract(this);
  }
  let_go(nb::steal(own_));
}

nb::object Held::find() const {
  if (!holdings_) {
    return nb::borrow(own_);
  }
  const auto found = holdings_->find(this);
  return found != holdings_->end() ? nb::borrow(found->second) : nb::object();
}

nb::object Held::get() const {
  nb::object object = find();
  if (!object) {
    throw Error(ErrorCode::invalid_state, "the TaskManager has been collected");
  }
  return object;
}

}  // namespace ceria::python
