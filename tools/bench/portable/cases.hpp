#pragma once

#include "harness/bench.hpp"
#include "plain.hpp"

#include <array>
#include <ceria/ceria.hpp>
#include <vector>

namespace bench::portable {

struct Case {
  const char* name;
  void (*plain)(plain::Arrays);
  int n;
  int quick_n;
  bool square = false;
  double bar = 1.1;
};

inline constexpr std::array cases{Case{"triad", plain::triad, 1 << 26, 1 << 12},
                                  Case{"stencil", plain::stencil, 8192, 64, true},
                                  Case{"maths", plain::maths, 1 << 24, 1 << 12},
                                  Case{"sparse", plain::sparse, 1 << 22, 1 << 10},
                                  Case{"product", plain::product, 1024, 64, true, 1.5},
                                  Case{"bodies", plain::bodies, 1 << 14, 1 << 8},
                                  Case{"divergent", plain::divergent, 1 << 21, 1 << 10}};

/// A case at its size, with its inputs.
struct Problem {
  Problem(const Session& session, const Case& given);

  /// Sets `expected`.
  void run_plain() { plain({a.data(), b.data(), index.data(), expected.data(), n}); }
  void verify(std::span<const float> found) const;

  const char* name;
  void (*plain)(plain::Arrays);
  int n;
  ceria::Range range;
  bool is_proved;  ///< only the sparse product has indices that cannot be
  std::vector<std::uint32_t> index;
  std::vector<float> a;
  std::vector<float> b;
  std::vector<float> expected;
};

/// Each of these runs some works.
void on_gpu(Session& session);
void plain_calls(Session& session);

}  // namespace bench::portable
