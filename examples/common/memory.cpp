#include "examples/common/memory.hpp"

#include <ceria/config.hpp>

#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <stdexcept>

namespace examples {
namespace {

constexpr double kib = 1024;

std::string amount_text(double bytes) {
  if (std::isinf(bytes)) {
    return "an endless amount";
  }
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (bytes /= kib; bytes >= kib && unit + 1 < units.size(); bytes /= kib) {
    ++unit;
  }
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << bytes << ' ' << units[unit];
  return text.str();
}

}  // namespace

void require_memory(const std::string& what, std::size_t count, double bytes_each) {
  const double needed = static_cast<double>(count) * bytes_each;
  const ceria::AvailableMemory available = ceria::available_memory();
  if (const auto left = static_cast<double>(available.bytes); needed >= left) {
    throw std::runtime_error(what + " needs " + amount_text(needed) + " of memory, but " +
                             amount_text(left) + " is available " + available.bound +
                             "; give a smaller problem or more memory");
  }
}

}  // namespace examples
