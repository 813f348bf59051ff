#pragma once

#include "tests/facts/properties.hpp"

#include <cstring>
#include <map>

namespace ceria::generated {

/// A launch of a kernel that was written by hand.
struct Launch {
  std::vector<std::uint64_t> range;
  /// Of the buffers and `local` arguments, in elements.
  std::vector<std::uint64_t> sizes;
  /// By name, as `int`s; the judge is not told of any other.
  std::map<std::string, std::vector<std::int32_t>> scalars{};
  Extent group{};
  bool writable = true;
};

class Example {
 public:
  explicit Example(const std::string& text)
      : kernel_(
            compile_text(text, text.find("__global__") != std::string::npos, false).kernels.at(0)) {
  }

  detail::Verdict operator()(const Launch& launch) const {
    detail::Setting setting{{1, 1, 1}, launch.group, launch.range.size(), {}, {}};
    std::copy(launch.range.begin(), launch.range.end(), setting.range.begin());
    for (const detail::Facts::Scalar& wanted : kernel_.facts.scalars) {
      detail::Setting::Scalar scalar;
      if (const auto given = launch.scalars.find(kernel_.parameters.at(wanted.parameter).name);
          given != launch.scalars.end()) {
        std::memcpy(&scalar.bits, &given->second.at(wanted.offset / 4), wanted.bytes);
        scalar.known = 1;
      }
      setting.scalars.push_back(scalar);
    }
    for (const detail::Facts::Array& array : kernel_.facts.arrays) {
      const std::uint64_t bytes = array.kind == detail::Facts::Array::Kind::declared
                                      ? array.bytes
                                      : launch.sizes.at(setting.sizes.size()) * array.element;
      setting.sizes.push_back({bytes, launch.writable ? bytes : 0});
    }
    return judge(kernel_.facts, setting);
  }

  [[nodiscard]] bool proves(const Launch& launch) const {
    return (*this)(launch).checks == detail::Checks::none;
  }
  /// Whether it is proved, and the first buffer is overwritten.
  [[nodiscard]] bool overwrites(const Launch& launch) const {
    return proves(launch) && (*this)(launch).uses.at(0).overwritten;
  }

 private:
  compiler::Kernel kernel_;
};

}  // namespace ceria::generated
