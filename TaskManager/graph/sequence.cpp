#include "TaskManager/graph/sequence.hpp"

namespace ceria::detail {

std::vector<DataAccess> Sequence::footprint(Window part, bool only_written,
                                            const DataAccess* also) const {
  std::vector<DataAccess> merged(also, also + (also != nullptr ? 1 : 0));
  std::size_t merge_at = 4096;
  const auto merge = [&] {
    std::ranges::sort(merged, {}, [](const DataAccess& access) { return span_of(access).begin; });
    std::size_t kept = 0;
    for (const DataAccess& access : merged) {
      if (const Span last = kept != 0 ? span_of(merged[kept - 1]) : Span{};
          last.overlaps(span_of(access))) {
        merged[kept - 1].region = Span{last.begin, std::max(last.end, span_of(access).end)};
      } else {
        merged[kept++] = access;
      }
    }
    merged.resize(kept);
    merge_at = 2 * kept + 4096;
  };
  for (std::size_t index = part.begin; index < part.end; ++index) {
    for (const DataAccess& access : items[index].use.accesses) {
      if (is_data(access) && (writes(access) || !only_written)) {
        merged.push_back({span_of(access), access.storage, only_written ? Role::inout : Role::in});
      }
    }
    if (merged.size() >= merge_at) {
      merge();
    }
  }
  merge();
  return merged;
}

}  // namespace ceria::detail
