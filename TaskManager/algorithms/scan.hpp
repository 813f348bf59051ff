#pragma once

#include "TaskManager/algorithms/steps.hpp"

#include <cstdint>

namespace ceria::algorithms {

/// Scratch in which one step of an algorithm counts, and a later one finds the counts scanned.
class Counts {
 public:
  Counts(const Submitter& steps, std::size_t size);

  [[nodiscard]] const Buffer<std::uint32_t>& numbers() const { return numbers_; }
  /// Submits a scan in place.
  void scan() const;

 private:
  Submitter steps_;
  Buffer<std::uint32_t> numbers_;
  Buffer<std::uint32_t> boards_;
};

}  // namespace ceria::algorithms
