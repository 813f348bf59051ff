#pragma once

#include "TaskManager/node/node.hpp"

#include <array>
#include <cstddef>
#include <vector>

namespace ceria::detail {

/// Drops a reference under the order's lock. A node of a graph or of another manager may end with
/// that, and take the program's objects with it, so it is destroyed later.
void drop_link(Node* other) noexcept;

/// The nodes of the order, oldest first, and those waiting to be used again. Workers never touch
/// it: submitters sweep finished nodes out now and then. Nodes are not freed before the pool is,
/// since histories point at them. The order's lock guards it.
class NodePool {
 public:
  NodePool() = default;
  NodePool(const NodePool&) = delete;
  NodePool& operator=(const NodePool&) = delete;
  ~NodePool() { clear(nullptr); }

  /// A node for the caller to `recycle`, and then to `add` or `give_back`. A new one is made of
  /// `parts`, which are the same for all nodes of its kind.
  template <class Kind, class... Parts>
  Kind& take(Parts&... parts) {
    static const std::uint8_t kind = number_kind();
    Node* node = take_free(kind);
    return static_cast<Kind&>(node != nullptr ? *node
                                              : grow(kind, [&] { return new Kind(parts...); }));
  }
  void give_back(Node& node) noexcept { free_[node.kind].push_back(&node); }
  void add(Node& node) noexcept { live_.push_back(&node); }

  void sweep() noexcept;
  /// Lets go of all nodes. Those with handles live on, and keep `kept_by_handles` alive.
  void clear(const std::shared_ptr<Context>& kept_by_handles);

  [[nodiscard]] const std::vector<Node*>& live() const { return live_; }

 private:
  static constexpr std::size_t most_kinds = 12;

  static std::uint8_t number_kind();
  Node* take_free(std::uint8_t kind);

  /// Makes a few more than is needed, since the mix of kinds varies a little from sweep to sweep.
  template <class Make>
  Node& grow(std::uint8_t kind, Make make) {
    for (std::size_t more = 1 + std::min<std::size_t>(counts_[kind] / 4, 10); more-- > 0;) {
      reserve(kind);
      free_[kind].push_back(make());
      free_[kind].back()->kind = kind;
      ++counts_[kind];
      ++count_;
    }
    return *take_free(kind);
  }
  /// Every list gets room for a new node now, so that ending a node needs no memory.
  void reserve(std::uint8_t kind);

  std::vector<Node*> live_;
  std::size_t sweep_at_ = 256;
  std::array<std::vector<Node*>, most_kinds> free_;
  std::vector<Node*> handled_;  ///< finished, but with handles
  std::size_t recheck_at_ = 0;
  std::array<std::size_t, most_kinds> counts_{};
  std::size_t count_ = 0;
};

}  // namespace ceria::detail
