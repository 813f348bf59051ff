#pragma once

#include "examples/common/report.hpp"
#include "examples/word_count/input.hpp"
#include "examples/word_count/summary.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <system_error>

namespace word_count {

struct Counts {
  std::uint64_t lines = 0;
  std::uint64_t words = 0;
  std::uint64_t bytes = 0;
  std::error_code error{};  ///< set if a read failed; the counts cover what came before it

  friend bool operator==(const Counts&, const Counts&) = default;
};

/// What the blocks so far come to.
struct Tally {
  std::uint64_t lines;
  std::uint64_t words;
  bool in_word;
  bool ended;
};

/// Counts inputs of any size through a ring of blocks. Each block is read by an I/O task,
/// summarised by a split kernel, and added to the total by a CPU task.
class Counter {
 public:
  static constexpr std::size_t block_bytes = 2 << 20;

  Counter(ceria::TaskManager& manager, bool posix);

  /// Throws if a chunk, one of which is recounted in each block, has a wrong summary.
  Counts count(const std::shared_ptr<Input>& input, examples::Progress& progress,
               ceria::Target target = ceria::Target::any);

 private:
  static constexpr std::size_t ring_size = 32;

  struct Slot {
    ceria::Buffer<std::uint8_t> text;
    ceria::Buffer<Summary> summaries;
    std::shared_ptr<Input::Read> outcome;  // known once `reading` is done
    ceria::Task reading;
  };

  void start_reading(const std::shared_ptr<Input>& input, std::uint64_t block);
  void start_counting(std::uint64_t block, std::size_t bytes, const ceria::Buffer<Tally>& total,
                      ceria::Target target);

  ceria::TaskManager& manager_;
  ceria::Kernel summarise_;
  bool posix_;
  std::array<Slot, ring_size> ring_;
};

}  // namespace word_count
