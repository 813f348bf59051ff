#include "TaskManager/coherence/samples.hpp"

#include "TaskManager/base/text.hpp"

#include <cstring>

namespace ceria::detail {

template <class Visit>
void Samples::for_each_word(Span span, Visit visit) {
  constexpr std::size_t width = sizeof(std::uint64_t);
  samples_.for_each(span, [&](Sample& sample) {
    const std::size_t last = (sample.whole.size() - 1) / width;
    const std::size_t step = last / (words - 1);
    for (std::size_t index = 0; index < words && index <= last; ++index) {
      // Evenly spaced words would all fall into one column of a matrix.
      const std::size_t place = index == words - 1 ? last
                                : step == 0        ? index
                                                   : index * step + index * 7919 % step;
      const std::uintptr_t begin = sample.whole.begin + place * width;
      if (const Span bytes = span.common(sample.span).common({begin, begin + width});
          !bytes.empty()) {
        visit(sample, bytes, sample.values[index].data() + (bytes.begin - begin));
      }
    }
  });
}

void Samples::take(Span span) {
  drop(span);
  samples_.emplace(span.begin, Sample{span, span});
  any_.store(true, std::memory_order_relaxed);
  refresh(span);
}

void Samples::drop(Span span) {
  if (any()) {
    samples_.cut_around(span);
    samples_.erase(samples_.lower_bound(span.begin), samples_.lower_bound(span.end));
    any_.store(!samples_.empty(), std::memory_order_relaxed);
  }
}

void Samples::refresh(Span span) {
  for_each_word(span, [](Sample& /*sample*/, Span bytes, std::byte* value) {
    std::memcpy(value, bytes.data(), bytes.size());
  });
}

Samples::Finding Samples::compare(Span span) {
  bool changed = false;
  bool known = false;
  for_each_word(span, [&](Sample& sample, Span bytes, const std::byte* value) {
    known |= sample.known_to_differ;
    changed |= std::memcmp(value, bytes.data(), bytes.size()) != 0;
  });
  if (changed) {
    samples_.for_each(span, [](Sample& sample) { sample.known_to_differ = true; });
  }
  return !changed ? Finding::same : known ? Finding::changed_and_known : Finding::changed;
}

std::string touched_message(Span span) {
  return text("the program has changed a wrapped array of ", size_text(span.size()),
              " before its hand-back, while a device had a copy of it. Waiting for a task does not "
              "hand back memory that has a handle: change it through write(), or call release() "
              "or manager.wait() first");
}

}  // namespace ceria::detail
