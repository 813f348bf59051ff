#pragma once

#include "tests/model/rig.hpp"

#include <condition_variable>
#include <list>
#include <mutex>

namespace ceria::model {

/// The real memory of a running program.
class Regions {
 public:
  Regions(Rig& rig, const Program& program);
  Regions(const Regions&) = delete;
  Regions& operator=(const Regions&) = delete;
  ~Regions();

  /// For one of the slices of `step`.
  Buffer<Word> buffer(const Step& step, const Slice& slice);

  /// Only for the program's own memory.
  std::span<Word> memory(const Slice& slice);
  Buffer<Word> wrap(const Slice& slice);

  /// Notes the words that the program has been handed, and reuses them.
  void take_over(const Slice& slice, Word salt, Sight& sight);

  /// Delays `take_over` while the result lives: Ceria does not tell when a moved view is gone.
  std::shared_ptr<void> keep(const Slice& slice);

 private:
  TaskManager& manager_;
  const Program& program_;
  const fake::Device* cuda_ = nullptr;
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::vector<Buffer<Word>> handles_;  ///< empty for loose regions

  std::mutex mutex_;  ///< guards `kept_`
  std::condition_variable let_go_;
  std::list<Slice> kept_;
};

}  // namespace ceria::model
