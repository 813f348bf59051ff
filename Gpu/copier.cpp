#include "Gpu/copier.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/thread.hpp"
#include "TaskManager/base/tuning.hpp"

#include <cstring>
#include <thread>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace ceria::detail {
namespace {

/// Stores that skip the cache also skip reading each line before they write it.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__)
  constexpr std::size_t line = 64;
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  // NOLINTBEGIN(portability-simd-intrinsics)
  for (; done + line <= bytes; done += line) {
    __builtin_prefetch(from + done + 16 * line);
    for (std::size_t part = done; part < done + line; part += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + part),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + part)));
    }
  }
  _mm_sfence();
  // NOLINTEND(portability-simd-intrinsics)
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

Copier::~Copier() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void Copier::start(Copy& copy) {
  std::unique_lock lock(mutex_, std::defer_lock);
  const std::size_t slices = divide_up(copy.bytes, tuning::copy_slice);
  copy.busy.store(0, std::memory_order_relaxed);
  if (slices > 1) {
    lock.lock();
    while (threads_.size() < std::min(most_threads_, slices)) {
      Thread thread = Thread::try_start("ceria-copier", map_.usable(), [this] { serve(); });
      if (!thread) {
        break;  // those that exist will do, or else the caller
      }
      threads_.push_back(std::move(thread));
    }
  }
  if (slices <= 1 || threads_.empty()) {
    std::memcpy(copy.to, copy.from, copy.bytes);
    return;
  }
  copy.claimed = 0;
  copy.left.store(copy.bytes, std::memory_order_relaxed);
  copies_.push_back(&copy);
  queued_.store(copies_.size(), std::memory_order_relaxed);
  if (sleeping_ != 0) {
    lock.unlock();
    wake_.notify_one();  // it wakes the others, so that the device's thread can go on
  }
}

void Copier::serve() {
  const ShortSlices prompt = become_feeding_thread();
  CoreMap::Presence presence(map_);
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (copies_.empty()) {
      lock.unlock();
      const std::int64_t end = now() + tuning::spin_before_sleep;
      while (queued_.load(std::memory_order_relaxed) == 0 && now() < end) {
        std::this_thread::yield();
      }
      lock.lock();
      if (now() >= end) {
        presence.depart();
        ++sleeping_;
        wake_.wait(lock, [&] { return !copies_.empty() || stopping_; });
        --sleeping_;
      }
      continue;
    }
    Copy& copy = *copies_.front();
    const std::size_t offset = copy.claimed;
    const std::size_t bytes = std::min(tuning::copy_slice, copy.bytes - offset);
    copy.claimed += bytes;
    if (copy.claimed == copy.bytes) {
      copies_.pop_front();
      queued_.store(copies_.size(), std::memory_order_relaxed);
    }
    const bool more = sleeping_ != 0 && !copies_.empty();
    lock.unlock();
    if (more) {
      wake_.notify_one();
      wake_.notify_one();
    }
    presence.settle();
    const std::int64_t begin = now();
    if (copy.bypass_cache) {
      copy_past_cache(copy.to + offset, copy.from + offset, bytes);
    } else {
      std::memcpy(copy.to + offset, copy.from + offset, bytes);
    }
    copy.busy.fetch_add(now() - begin, std::memory_order_relaxed);
    Signal* bell = copy.bell;
    if (copy.left.fetch_sub(bytes, std::memory_order_acq_rel) == bytes) {
      bell->set();
    }
    lock.lock();
  }
}

}  // namespace ceria::detail
