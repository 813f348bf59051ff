#pragma once

// For the untimed steps around a run, which would otherwise take most of a suite's time.

#include <cstddef>
#include <future>
#include <vector>

#include "harness/bench.hpp"

namespace bench {

/// Calls `body(begin, end)` for shares of the indices below `count`, on threads that end with the
/// call. A small count stays on this thread, so that a short work keeps its warm caches.
template <class Body>
void in_parallel(std::size_t count, const Body& body) {
  if (count < std::size_t{1} << 22U) {
    body(std::size_t{0}, count);
    return;
  }
  std::vector<std::future<void>> parts(cpu_cores());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = std::async(std::launch::async, body, count * i / parts.size(),
                          count * (i + 1) / parts.size());
  }
  for (std::future<void>& part : parts) {
    part.get();
  }
}

/// Sets `values[i]` to `value(i)`.
template <class Values, class Function>
void generate(Values&& values, const Function& value) {
  in_parallel(values.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      values[i] = value(i);
    }
  });
}

/// Throws unless `right(i)` holds for every index below `count`.
template <class Predicate>
void require_each(std::size_t count, const Predicate& right, const std::string& what) {
  in_parallel(count, [&](std::size_t begin, std::size_t end) {
    bool all = true;
    for (std::size_t i = begin; i < end; ++i) {
      all &= right(i);
    }
    require(all, what);
  });
}

/// An ordinary vector of zeros, whose page faults all cores have shared.
template <class T>
std::vector<T> zeros(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  volatile char* const bytes = reinterpret_cast<char*>(values.data());
  in_parallel(count * sizeof(T), [bytes](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; at += 4096) {
      bytes[at] = 0;
    }
  });
  values.resize(count);
  return values;
}

}  // namespace bench
