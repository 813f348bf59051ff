#include "examples/many_task/sorter.hpp"

#include "examples/common/devices.hpp"
#include "examples/many_task/buckets.hpp"
#include "examples/many_task/dealer.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <tuple>

namespace many_task {
namespace {

/// More buckets than this slow the dividing by more than they speed the sorting.
constexpr std::size_t usual_buckets = 1024;

std::vector<ceria::DeviceInfo> ranked_devices(const ceria::TaskManager& manager) {
  std::vector<ceria::DeviceInfo> devices = examples::distinct_devices(manager);
  std::ranges::stable_sort(devices, std::greater<>(), [](const ceria::DeviceInfo& device) {
    return std::tuple(device.type != ceria::DeviceType::cpu, device.compute_units);
  });
  return devices;
}

}  // namespace

unsigned host_copies(const ceria::TaskManager& manager, Where where, double bytes) {
  const std::vector<ceria::DeviceInfo> devices = ranked_devices(manager);
  if (where == Where::cpu || devices.empty()) {
    return manager.cpu_workers() < 2 ? 1 : 2;  // one worker sorts in place
  }
  // The least that `DeviceSort::fits` asks for.
  const ceria::DeviceInfo& best = devices.front();
  const bool whole = where != Where::together &&
                     bytes <= static_cast<double>(best.max_allocation) &&
                     2.5 * bytes <= static_cast<double>(manager.device_memory(best));
  if (whole && best.type != ceria::DeviceType::cpu) {
    return 1;
  }
  return whole && where == Where::device ? 3 : 2;  // this device's memory is the host's
}

template <class Word>
WordSorter<Word>::WordSorter(ceria::TaskManager& manager, Where where, const Tuning& tuning)
    : manager_(manager), where_(where), tuning_(tuning) {
  if (where == Where::cpu) {
    return;
  }
  devices_ = ranked_devices(manager);
  if (!devices_.empty()) {
    device_sort_.emplace(manager, devices_, tuning);
  } else if (where != Where::any) {
    throw ceria::Error(ceria::ErrorCode::unsupported,
                       "cannot sort on a device: no device is in use; see `ceria devices`");
  }
}

template <class Word>
Where WordSorter<Word>::sort(const Words& keys, Kind kind) {
  const std::size_t count = keys.size();
  const bool free = where_ == Where::any;
  Chooser* chooser =
      free && device_sort_ && count >= tuning_.device_keys ? &chooser_for(count) : nullptr;
  const Where where = chooser != nullptr ? chooser->next() : free ? Where::cpu : where_;

  const auto start = std::chrono::steady_clock::now();
  submit(keys, kind, where);
  keys.release();
  if (chooser != nullptr) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    chooser->learn(where, time.count() / static_cast<double>(count));
  }
  return where;
}

template <class Word>
Chooser& WordSorter<Word>::chooser_for(std::size_t count) {
  // The first choice is the guess for a program that sorts once. A device that is a CPU is slower
  // than the workers, and its memory is the host's, so it gets no more than a share.
  const ceria::DeviceInfo& best = devices_.front();
  const bool alone = best.type != ceria::DeviceType::cpu && device_sort_->fits(best, count);
  const std::vector<Where> choices{alone ? Where::device : Where::together,
                                   alone ? Where::together : Where::device, Where::cpu};
  return choosers_.try_emplace(std::bit_width(count), choices).first->second;
}

template <class Word>
void WordSorter<Word>::submit(const Words& keys, Kind kind, Where where) {
  if (keys.empty()) {
    return;
  }
  if (where == Where::device) {
    for (const ceria::DeviceInfo& device : devices_) {
      if (device_sort_->fits(device, keys.size())) {
        device_sort_->sort(device, keys, kind);
        return;
      }
    }
  }
  if (where == Where::cpu &&
      (keys.size() < 16 * tuning_.bucket_keys || manager_.cpu_workers() < 2)) {
    sort_in_one_task(manager_, keys, kind);
  } else {
    sort_buckets(keys, kind, where);
  }
}

template <class Word>
void WordSorter<Word>::sort_buckets(const Words& keys, Kind kind, Where where) {
  const std::size_t count = keys.size();
  if (scratch_.size() < count) {
    scratch_ = {};
    scratch_ = manager_.allocate<Word>(count, ceria::Usage::scratch);
  }
  // Several buckets to a worker even out the load, and buckets vary in size, so a batch has room
  // for several too.
  std::size_t wanted = std::min(count / tuning_.bucket_keys, 4 * manager_.cpu_workers());
  wanted = std::max(wanted, std::min(count / (16 * tuning_.bucket_keys), usual_buckets));
  if (where != Where::cpu) {
    for (const ceria::DeviceInfo& device : devices_) {
      wanted = std::max(wanted, 4 * count / (device_sort_->batch_limit(device) + 1));
    }
  }
  const Buckets<Word> buckets(manager_, keys, kind, scratch_.slice(0, count), wanted);

  if (where == Where::cpu) {
    for (const auto& bucket : buckets.unsorted()) {
      buckets.sort(bucket);
    }
    return;
  }
  Dealer<Word> dealer(manager_, *device_sort_, buckets, keys, kind);
  for (const ceria::DeviceInfo& device : devices_) {
    dealer.add_device(device, tuning_.lanes);
  }
  if (where == Where::together) {
    dealer.add_cpu();
  }
  dealer.run();
}

template class WordSorter<std::uint32_t>;
template class WordSorter<std::uint64_t>;

}  // namespace many_task
