#include "TaskManager/kernel/cuttable.hpp"

#include "TaskManager/base/text.hpp"

namespace ceria::detail {

std::string why_not_in_pieces(const CompiledKernel& kernel, bool by_driver, unsigned dimensions) {
  const std::string& name = kernel.signature.name;
  if (!kernel.facts.untraced.empty()) {
    return text(kernel.facts.untraced, ": ", name, " uses a pointer that may lead anywhere");
  }
  if (!kernel.facts.sees_address.empty()) {
    return text(kernel.facts.sees_address, ": ", name,
                " looks at addresses, which differ in a piece");
  }
  if (!by_driver) {
    return {};
  }
  if (kernel.language == Api::cuda) {
    return text(kernel.place, ": NVRTC's code cannot start in the middle of a range");
  }
  if (const std::string& place = kernel.facts.asks_size.at(dimensions - 1); !place.empty()) {
    return text(place, ": ", name,
                " asks for the size or offset of its range, and would get a piece's");
  }
  if (kernel.text.body == 0) {
    return text(kernel.place, ": ", name,
                " is called, declared twice or made by a macro, so it has no form for pieces");
  }
  return {};
}

std::string why_not_apart(const CompiledKernel& kernel, const Verdict::Use& use,
                          std::size_t array) {
  const std::string& name = kernel.facts.arrays[array].name;
  const Band& widest = *std::ranges::max_element(use.bands, {}, [](const Band& band) {
    return std::pair(band.end - band.first - band.stride, band.first != 0);
  });
  return text(kernel.facts.accesses.at(widest.access).place, ": one piece may ",
              widest.writes ? "write" : "read", " elements of ", name, " that another writes",
              widest.stride == 0 && widest.reads && widest.writes
                  ? "; for a total, use reduce() with atomics or CERIA_SUM"
                  : "");
}

}  // namespace ceria::detail
