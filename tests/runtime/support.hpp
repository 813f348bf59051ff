#pragma once

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <atomic>
#include <chrono>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace ceria::test {

using Ints = std::span<int>;
using ConstInts = std::span<const int>;

inline Config cpu_only(int workers = 2) { return {.cpu_workers = workers, .devices = "none"}; }

/// Keeps tasks from ending until the test opens it.
class Gate {
 public:
  void open() { open_ = true; }
  void pass() {
    ++arrived_;
    while (!open_) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  void await_arrivals(int count) const {
    while (arrived_ < count) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

 private:
  std::atomic<bool> open_{false};
  std::atomic<int> arrived_{0};
};

/// Whether `done` comes true within ten seconds, without any wait that Ceria could see.
template <class Condition>
bool comes_true(Condition done) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (!done() && std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return done();
}

struct Boom : std::runtime_error {
  explicit Boom(const std::string& text = "boom") : std::runtime_error(text) {}
};

inline std::vector<int> contents(const Buffer<int>& buffer) {
  const auto view = buffer.read();
  return {view.begin(), view.end()};
}

inline std::vector<int> counting(std::size_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Whether `step` throws an `Error` with this code whose message has all of `words`.
template <class Step>
testing::AssertionResult fails(ErrorCode code, std::initializer_list<const char*> words,
                               Step step) {
  try {
    step();
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool named = std::all_of(words.begin(), words.end(), [&](const char* word) {
      return message.find(word) != std::string::npos;
    });
    return testing::AssertionResult(error.code() == code && named)
           << to_string(error.code()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace ceria::test
