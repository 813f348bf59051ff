#pragma once

#include <span>

namespace ceria::detail::cuda {

struct Header {
  const char* name;
  const char* text;
};

/// Stand-ins for the standard headers, which NVRTC lacks. The C ones need nothing else; the C++
/// ones forward to the toolkit's libcu++.
std::span<const Header> standard_headers();

}  // namespace ceria::detail::cuda
