#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace bench {

/// A sample sort on oneTBB's threads, whose buckets are sorted by Highway's vqsort, as many_task's
/// are. It keeps its scratch memory. Many equal keys would unbalance it.
class SampleSort {
 public:
  void sort(std::span<std::uint32_t> keys);

 private:
  std::vector<std::uint32_t> scratch_;
  std::vector<std::uint16_t> buckets_;  ///< of each key
};

}  // namespace bench
