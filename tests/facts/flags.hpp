#pragma once

#include <gtest/gtest.h>

#include <algorithm>

namespace ceria::generated {

/// The number after `name` on the command line.
inline std::uint64_t flag(const std::string& name, std::uint64_t otherwise) {
  const std::vector<std::string> arguments = testing::internal::GetArgvs();
  const auto found = std::ranges::find(arguments, name);
  return found != arguments.end() ? std::stoull(arguments.at(found - arguments.begin() + 1))
                                  : otherwise;
}

}  // namespace ceria::generated
