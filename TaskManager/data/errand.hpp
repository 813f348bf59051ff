#pragma once

#include "TaskManager/data/data.hpp"
#include "TaskManager/order/admission.hpp"

#include <memory>
#include <span>

namespace ceria::detail {

/// What a hand-back does with the marks of spoiled bytes.
enum class Marks : std::uint8_t { go, go_if_heard, stay };

/// A node that acquires bytes on the host, spoiled or not. This is the one way in which data is
/// brought home for the program: a prefetch reads, a hand-back updates, and freeing discards.
class Errand : public Node {
 public:
  explicit Errand(Data& data, Traits of_kind = {.proxy = true})
      : Node(data.context, of_kind), data_(data) {}

  [[nodiscard]] std::string label() const override {
    return marks != Marks::stay ? "a hand-back" : "transfer";
  }
  void abandon() noexcept override { wind_up(); }

  void add(Role role, Span span, Storage& storage) {
    own_.push_back({span, &storage, role});
    set_accesses(own_);
  }
  /// Keeps memory until the node is done.
  void keep(std::shared_ptr<Storage> storage) {
    ballast_.take(data_.order, storage->foreign ? 0 : storage->span().size());
    kept_ = std::move(storage);
  }

  Marks marks = Marks::stay;  ///< unless they stay, the node fails with what had spoiled its bytes

 protected:
  void dispatch(Handover handover) final;
  void wind_up() noexcept final;
  void reset(bool whole) noexcept override;
  /// The bytes are at home.
  virtual void arrive() noexcept;

 private:
  Data& data_;
  SmallVector<DataAccess, 1> own_;
  std::shared_ptr<Storage> kept_;
  Ballast ballast_;
};
static_assert(sizeof(Errand) <= 384);

/// Enters errands that download `span`, each part as soon as its own writer is issued. With
/// `followed`, a node that needs all of it comes next, and a single part is left to that.
void enter_prefetch(Admission& admission, Data& data, Storage& storage, Span span, bool followed);

/// Enters an errand that brings `spans` home and forgets their replicas.
Task enter_take(Admission& admission, Data& data, std::span<const Span> spans, Marks marks,
                bool as_reader = false);

}  // namespace ceria::detail
