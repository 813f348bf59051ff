#include "examples/word_count/counter.hpp"

#include <algorithm>
#include <stdexcept>

namespace word_count {
namespace {

constexpr std::size_t chunks_in(std::size_t bytes) {
  return (bytes + chunk_bytes - 1) / chunk_bytes;
}

bool expects_whole(const Input& input, std::uint64_t block) {
  return block < input.size() / Counter::block_bytes;
}

void add_block(std::span<const std::uint8_t> text, std::span<const Summary> summaries,
               std::span<Tally> total, const std::shared_ptr<Input::Read>& outcome, bool posix) {
  Tally tally = total[0];
  if (tally.ended) {
    return;  // read ahead, past where the file turned out to end or to fail
  }
  tally.ended = outcome->count < Counter::block_bytes;
  for (const auto& [lines, words, first, last] : summaries) {
    tally.lines += lines;
    tally.words += words - (tally.in_word && first == letter ? 1 : 0);
    tally.in_word = last == neutral ? tally.in_word : last == letter;
  }
  total[0] = tally;

  const std::size_t sample = tally.words % summaries.size();
  if (summaries[sample] !=
      summarise_plainly(text.subspan(sample * chunk_bytes, chunk_bytes), posix)) {
    throw std::runtime_error("wrong result: a recount of one chunk disagrees with the kernel");
  }
}

}  // namespace

Counter::Counter(ceria::TaskManager& manager, bool posix)
    : manager_(manager),
      summarise_(manager.register_task("word_count.cl", "summarise",
                                       {.defines = {{"CHUNK_BYTES", int{chunk_bytes}}}})),
      posix_(posix) {
  summarise_.add(summarise_on_cpu);
}

void Counter::start_reading(const std::shared_ptr<Input>& input, std::uint64_t block) {
  Slot& slot = ring_[block % ring_size];
  if (slot.text.empty()) {
    slot.text = manager_.allocate<std::uint8_t>(block_bytes);
    slot.summaries = manager_.allocate<Summary>(chunks_in(block_bytes));
  }
  slot.outcome = std::make_shared<Input::Read>();
  const auto read = [input, block, outcome = slot.outcome](std::span<std::uint8_t> text) {
    *outcome = input->read(text, block * block_bytes);
    // Only the last block is short, so the blanks that fill it up change no count.
    const std::size_t end =
        expects_whole(*input, block) ? block_bytes : chunks_in(outcome->count) * chunk_bytes;
    std::fill(text.data() + outcome->count, text.data() + end, ' ');
  };
  auto task = manager_.create_task(read).on(ceria::Target::io).name("read");
  if (!input->seekable() && block > 0) {
    task.wait_for(ring_[(block - 1) % ring_size].reading);
  }
  // This waits for the tasks on the slot's previous block.
  slot.reading = task.spawn(discard(slot.text));
}

void Counter::start_counting(std::uint64_t block, std::size_t bytes,
                             const ceria::Buffer<Tally>& total, ceria::Target target) {
  const Slot& slot = ring_[block % ring_size];
  const std::size_t chunks = chunks_in(bytes);
  const auto text = slot.text.slice(0, chunks * chunk_bytes);
  const auto summaries = slot.summaries.slice(0, chunks);
  manager_.create_task(summarise_)
      .on(target)
      .iterate(chunks, split(in(text), {.stride = chunk_bytes}), split(discard(summaries)),
               posix_ ? 1 : 0);
  manager_.create_task(add_block).name("add").spawn(in(text), in(summaries), inout(total),
                                                    slot.outcome, posix_);
}

Counts Counter::count(const std::shared_ptr<Input>& input, examples::Progress& progress,
                      ceria::Target target) {
  const auto total = manager_.allocate<Tally>(1, ceria::Usage::scratch);
  Counts counts;
  std::uint64_t started = 0;
  for (std::uint64_t block = 0; counts.bytes == block * block_bytes; ++block) {
    // Read ahead to the end of a file, and one block in a stream that has proved long.
    const std::uint64_t last = input->seekable() ? input->size() / block_bytes : 2 * block;
    const std::uint64_t ahead = input->seekable() ? ring_size - 1 : 1;
    for (; started <= std::clamp(last, block, block + ahead); ++started) {
      start_reading(input, started);
      // Where the length is known, the block's tasks need not wait for this thread.
      if (expects_whole(*input, started)) {
        start_counting(started, block_bytes, total, target);
      }
    }

    const Slot& slot = ring_[block % ring_size];
    slot.reading.wait();
    counts.bytes += slot.outcome->count;
    counts.error = slot.outcome->error;
    progress.advance(slot.outcome->count);
    if (!expects_whole(*input, block) && slot.outcome->count > 0) {
      start_counting(block, slot.outcome->count, total, target);
    }
  }
  input->consume(counts.bytes);

  const Tally tally = total.read()[0];
  counts.lines = tally.lines;
  counts.words = tally.words;
  return counts;
}

}  // namespace word_count
