#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Random kernels and launches, each with what an interpreter says that it does. Nothing here knows
/// of the compiler or the library.
namespace ceria::generated {

using Extent = std::array<std::uint64_t, 3>;
using Bytes = std::vector<std::uint8_t>;

/// One access of one work-item. It goes on after one that is out of bounds, which reads zeros.
struct Touch {
  Extent item{};
  std::size_t buffer = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  bool is_vector = false;  ///< a compiler may make an access of each lane
  bool reads = false;
  bool writes = false;
  bool inside = false;     ///< within the buffer, and not a write to one that forbids it
  bool needed = false;     ///< no compiler can leave it out: it writes, or what it reads is written
  bool undefined = false;  ///< so is its address, and `offset` means nothing
  bool overflows = false;  ///< it is undefined by an overflow that no compiler can fold away
  bool wraps = false;      ///< its index is huge, so it is inside only by wrapping, if at all
};

/// One launch. The kernel's parameters are the buffers and then the scalars.
struct Case {
  struct Buffer {
    std::size_t element = 1;  ///< in bytes
    bool is_const = false;    ///< as the kernel declares it
    bool writable = true;
    Bytes initial;  ///< never empty
    Bytes final;    ///< means nothing if the case is out of bounds, racy or undefined
  };

  struct Scalar {
    std::size_t bytes = 0;
    bool is_signed = false;
    std::int64_t value = 0;
  };

  std::uint64_t seed = 0;
  bool is_cuda = false;
  std::string source;  ///< those of different seeds can share a file
  std::string entry;
  unsigned dimensions = 1;
  Extent range{1, 1, 1};
  std::optional<Extent> group;  ///< divides the range; without it, any that does will do
  std::vector<Buffer> buffers;
  std::vector<Scalar> scalars;

  std::vector<Touch> touches;  ///< work-item by work-item
  bool out_of_bounds = false;
  bool racy = false;
  bool undefined = false;  ///< an address or a branch is
  bool strays = false;     ///< a branch is undefined, so a work-item's later touches are missing
};

struct CaseOptions {
  bool is_cuda = false;
  /// Only cases that are defined, in bounds and free of races, in which something is written and no
  /// two work-items write the same byte.
  bool apart = false;
  std::size_t launches = 3;
};

/// From one launch up to `options.launches`, all of one kernel.
std::vector<Case> make_cases(std::uint64_t seed, const CaseOptions& options = {});

/// The seed, the kernel's text and the launch.
std::string describe(const Case& launch);

}  // namespace ceria::generated
