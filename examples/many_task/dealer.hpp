#pragma once

#include "examples/many_task/buckets.hpp"
#include "examples/many_task/device_sort.hpp"

#include <ceria/ceria.hpp>

#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace many_task {

/// Deals buckets to processors as they finish earlier ones, so that each does the share that its
/// speed allows. The CPU workers take single buckets from the front, devices batches from the back.
template <class Word>
class Dealer {
 public:
  using Words = ceria::Buffer<Word>;

  Dealer(ceria::TaskManager& manager, const DeviceSort<Word>& device_sort,
         const Buckets<Word>& buckets, Words keys, Kind kind)
      : manager_(manager),
        device_sort_(device_sort),
        buckets_(buckets),
        keys_(std::move(keys)),
        kind_(kind),
        left_(buckets.unsorted()) {}

  /// Adds a device that has up to `depth` batches on their way.
  void add_device(const ceria::DeviceInfo& device, std::size_t depth) {
    const std::size_t limit = std::min(device_sort_.batch_limit(device), keys_.size());
    players_.push_back({depth, device_sort_.make_lane(device, limit)});
  }

  void add_cpu() { players_.push_back({2 * manager_.cpu_workers(), std::nullopt}); }

  /// Returns when every bucket is sorted and home.
  void run() {
    for (Player& player : players_) {
      deal(player);
    }
    // Each processor's waiting is an I/O task. All must end before this object does.
    std::vector<ceria::Task> tasks;
    std::exception_ptr failure;
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (...) {
        failure = failure ? failure : std::current_exception();
      }
    };
    tasks.reserve(players_.size());
    for (Player& player : players_) {
      attempt([&] {
        tasks.push_back(manager_.create_task([this, &player] { serve(player); })
                            .on(ceria::Target::io)
                            .name("deal")
                            .spawn());
      });
    }
    for (const ceria::Task& task : tasks) {
      attempt([&] { task.wait(); });
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

 private:
  using Bucket = typename Buckets<Word>::Bucket;
  using Hand = std::span<const Bucket>;  // neighbours in the result

  struct Player {
    std::size_t depth;
    std::optional<typename DeviceSort<Word>::Lane> lane;  // none for the CPU
    std::deque<Words> busy{};
    std::size_t finished = 0;  // keys
  };

  void serve(Player& player) {
    while (true) {
      while (player.busy.size() < player.depth && deal(player)) {
      }
      if (player.busy.empty()) {
        return;
      }
      player.busy.front().release();
      player.finished += player.busy.front().size();
      player.busy.pop_front();
    }
  }

  /// Submits the player's next buckets, if any are left.
  bool deal(Player& player) {
    const Hand hand = take(player);
    if (hand.empty()) {
      return false;
    }
    const Words place = keys_.slice(hand.front().offset, extent(hand));
    if (player.lane && place.size() <= player.lane->spare[0].size()) {
      for (const Bucket& bucket : hand) {
        buckets_.gather(bucket);
      }
      device_sort_.sort_batch(*player.lane, place, Kind::unsigned_integer, kind_);
    } else {
      buckets_.sort(hand.front());  // also for a bucket that is too large for its device
    }
    player.busy.push_back(place);
    return true;
  }

  Hand take(const Player& player) {
    const std::lock_guard lock(mutex_);
    if (left_.empty()) {
      return {};
    }
    if (!player.lane) {
      return std::exchange(left_, left_.subspan(1)).first(1);
    }
    // Batches grow with what the device has shown it can do, and shrink towards the end, so that
    // nobody waits long for a slow one.
    const std::size_t limit = std::min(
        {player.lane->spare[0].size(), player.finished, extent(left_) / (2 * player.depth)});
    std::size_t count = 1;
    for (; count < left_.size(); ++count) {
      const Hand more = left_.last(count + 1);
      if (more[0].offset + more[0].count != more[1].offset || extent(more) > limit) {
        break;
      }
    }
    return std::exchange(left_, left_.first(left_.size() - count)).last(count);
  }

  static std::size_t extent(Hand hand) {
    return hand.back().offset + hand.back().count - hand.front().offset;
  }

  ceria::TaskManager& manager_;
  const DeviceSort<Word>& device_sort_;
  const Buckets<Word>& buckets_;
  Words keys_;
  Kind kind_;
  std::vector<Player> players_;

  std::mutex mutex_;  // guards left_
  Hand left_;
};

}  // namespace many_task
