#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace ceria::detail {

class Node;

/// The nodes that wait for one node's release. One thread at a time adds to it, under the order's
/// lock, while any thread may close it. Elements never move.
class Successors {
 public:
  Successors() = default;
  Successors(const Successors&) = delete;
  Successors& operator=(const Successors&) = delete;
  ~Successors() { trim(first_); }

  /// False if the list is closed.
  bool add(Node* node) {
    std::uint32_t count = word_.load(std::memory_order_acquire);
    if ((count & closed_bit) != 0) {
      return false;
    }
    if (count < inline_.size()) {
      inline_[count] = node;
    } else {
      const std::size_t slot = (count - inline_.size()) % Chunk::size;
      if (slot == 0) {
        std::unique_ptr<Chunk>& link = count == inline_.size() ? first_ : last_->next;
        if (!link) {
          link = std::make_unique<Chunk>();
        }
        last_ = link.get();
      }
      last_->nodes[slot] = node;
    }
    return word_.compare_exchange_strong(count, count + 1, std::memory_order_acq_rel);
  }

  /// Returns the final count.
  std::size_t close() { return word_.fetch_add(closed_bit, std::memory_order_acq_rel); }

  [[nodiscard]] bool closed() const {
    return (word_.load(std::memory_order_acquire) & closed_bit) != 0;
  }
  [[nodiscard]] std::size_t size() const {
    return word_.load(std::memory_order_acquire) & ~closed_bit;
  }

  template <class Visit>
  void for_each(std::size_t count, Visit visit) const {
    const Chunk* chunk = nullptr;
    for (std::size_t index = 0; index < count; ++index) {
      if (index < inline_.size()) {
        visit(*inline_[index]);
        continue;
      }
      const std::size_t slot = (index - inline_.size()) % Chunk::size;
      if (slot == 0) {
        chunk = chunk == nullptr ? first_.get() : chunk->next.get();
      }
      visit(*chunk->nodes[slot]);
    }
  }

  /// Empties and opens the list. One chunk is kept for the next user.
  void reset() {
    if (size() > inline_.size() + Chunk::size) {
      trim(first_->next);
    }
    word_.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t closed_bit = 1U << 31;

  struct Chunk {
    static constexpr std::size_t size = 31;
    std::array<Node*, size> nodes{};
    std::unique_ptr<Chunk> next;
  };

  /// A loop, since destructors calling destructors would overflow the stack.
  static void trim(std::unique_ptr<Chunk>& link) {
    while (link) {
      link = std::move(link->next);
    }
  }

  std::atomic<std::uint32_t> word_{0};
  std::array<Node*, 5> inline_{};
  std::unique_ptr<Chunk> first_;
  Chunk* last_ = nullptr;
};

}  // namespace ceria::detail
