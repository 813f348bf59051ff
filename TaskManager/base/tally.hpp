#pragma once

#include "TaskManager/base/spin_lock.hpp"

#include <array>
#include <atomic>
#include <cstdint>

namespace ceria::detail {

/// A counter that many threads add to without sharing a cache line.
class Tally {
 public:
  void add() {
    static constinit std::atomic<std::size_t> threads{0};
    static constinit thread_local std::size_t stripe = 0;
    if (stripe == 0) {
      stripe = ++threads;
    }
    stripes_[stripe % stripes_.size()].count.fetch_add(1, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t total() const {
    std::uint64_t result = 0;
    for (const Stripe& stripe : stripes_) {
      result += stripe.count.load(std::memory_order_relaxed);
    }
    return result;
  }

 private:
  struct alignas(2 * cache_line) Stripe {
    std::atomic<std::uint64_t> count{0};
  };
  std::array<Stripe, 64> stripes_;
};

}  // namespace ceria::detail
