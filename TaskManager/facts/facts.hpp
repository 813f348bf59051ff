#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

/// What the compiler has read in a kernel: its accesses, and the integer arithmetic that decides
/// where and whether each happens. The library evaluates that for a task's range and scalars.
namespace ceria::detail {

/// An index in `Facts::terms`.
using TermId = std::uint32_t;

/// An integer of one work-item, at one turn of each loop. It wraps as the machine's would.
struct Term {
  enum class Op : std::uint8_t {
    constant,   ///< `value`
    unknown,    ///< any number, such as one that is read from memory
    undefined,  ///< as an unset variable is: two uses may disagree
    scalar,     ///< `Facts::scalars[value]`
    // These three are of the dimension `value`.
    global_id,
    global_size,
    group_size,
    dimensions,
    turn,     ///< of a loop, from 0; operand 0 is true in a turn that another follows
    reached,  ///< whether a work-item that enters the loop of operand 0 comes to that turn
    shrunk,   ///< a number from 0 to operand 0, which is signed if `value` is 1
    add,
    subtract,
    multiply,
    shift_left,
    shift_right,
    shift_right_signed,
    // The term after a quotient is always its remainder.
    quotient,
    remainder,
    quotient_signed,
    remainder_signed,
    bit_and,
    bit_or,
    bit_xor,
    extend,
    extend_signed,
    truncate,
    equal,
    less,
    less_signed,
    select,
    /// Operand 2 at the turn at which a work-item leaves the loop of operand 0. Operand 1 is true
    /// then.
    last,
  };

  Op op = Op::unknown;
  std::uint8_t bits = 64;      ///< 1 for a condition
  bool must_fit = false;       ///< it is undefined if it overflows as a signed number
  std::array<TermId, 3> of{};  ///< the operands
  std::int64_t value = 0;

  friend auto operator<=>(const Term&, const Term&) = default;
};

/// Which accesses a launch must check as it runs. A kernel is compiled once for each.
enum class Checks : std::uint8_t { none, indirect, all };

/// Where the parts of a kernel's definition are, as distances from the end of its file, which
/// macros put before it do not change. All are 0 if a macro has made one of them, or if the kernel
/// is declared twice or called.
struct KernelText {
  std::vector<std::uint64_t> names;  ///< of the parameters
  std::uint64_t parameters_end = 0;  ///< the closing parenthesis
  std::uint64_t body = 0;            ///< where a first statement may go
};

struct Facts {
  /// An integer within a parameter that is passed by value.
  struct Scalar {
    std::uint32_t parameter = 0;
    std::uint32_t offset = 0;
    std::uint32_t bytes = 0;
    friend bool operator==(Scalar, Scalar) = default;
  };

  /// Memory whose bounds are checked.
  struct Array {
    enum class Kind : std::uint8_t {
      parameter,  ///< a buffer or a `local` argument
      declared,   ///< local memory that the kernel declares
      dynamic,    ///< CUDA's `extern __shared__`
    };

    Kind kind = Kind::parameter;
    std::string name;
    std::uint32_t parameter = 0;
    std::uint64_t bytes = 0;    ///< of a declared one
    std::uint64_t element = 1;  ///< the bytes that an index in a message counts
    bool read = false;
    bool written = false;
  };

  struct Access {
    std::uint32_t array = 0;
    TermId offset = 0;  ///< in bytes, signed
    TermId bytes = 0;
    TermId guard = 0;  ///< true exactly when the access happens
    bool reads = false;
    bool writes = false;
    bool indirect = false;  ///< where it goes, or whether it happens, depends on data
    std::string place;      ///< "file:line"
  };

  /// A use of <ceria/reduce.h>.
  struct Reduction {
    std::uint32_t parameter = 0;
    std::uint8_t operation = 0;  ///< a `ceria::Reduction`
    std::string place;
  };

  std::vector<Term> terms;
  std::vector<Scalar> scalars;
  std::vector<Array> arrays;
  std::vector<Access> accesses;
  std::vector<Reduction> reductions;
  /// A bit for each parameter of floats that the kernel touches only by `CERIA_SUM`.
  std::uint64_t summed = 0;
  bool gathers = false;  ///< a group combines its values, so their rounding depends on its shape
  /// A driver's code cannot do that: some work-items may return, or have another total.
  bool may_miss_reduction = false;
  /// Where a pointer is used that may point anywhere; empty if none is. Such an access is not
  /// checked, and nothing is known of what the kernel leaves alone.
  std::string untraced;
  /// Where the kernel multiplies its group's id by a size of its own, and never asks for the real
  /// one.
  std::string assumes_group;
  /// Where it looks at an address, other than to compare it with null or within one array.
  std::string sees_address;
  /// It uses local memory, atomics or volatile accesses, other than those of <ceria/reduce.h>.
  bool talks = false;
  bool has_barrier = false;
  /// For each dimension, where it asks for the range's size or offset, or the number of groups.
  std::array<std::string, 3> asks_size;
};

}  // namespace ceria::detail
