#pragma once

#include "tests/facts/cases.hpp"

/// The part of C that the kernels are written in.
namespace ceria::generated {

struct Integer {
  unsigned bits = 32;
  bool is_signed = true;

  /// The number of this type that has the same low bits, extended to 64 by its sign.
  [[nodiscard]] std::int64_t wrap(std::uint64_t number) const {
    number <<= 64 - bits;
    return is_signed ? static_cast<std::int64_t>(number) >> (64 - bits)
                     : static_cast<std::int64_t>(number >> (64 - bits));
  }
  friend bool operator==(Integer, Integer) = default;
};

inline constexpr Integer int_type{32, true};
inline constexpr Integer uint_type{32, false};
inline constexpr Integer size_type{64, false};

/// Every conversion is a `cast`, so the operands of an operator have one type.
struct Expression {
  enum class Op : std::uint8_t {
    constant,
    variable,
    // `value` is the dimension of these.
    global_id,
    global_size,
    local_id,
    group_id,
    group_size,
    group_count,
    cast,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    less,
    at_most,
    greater,
    at_least,
    equal,
    unequal,
    both,
    either,
    negation,
    choice,
    min,
    max,
    clamp,
    abs,
    // These compare the pointer `value` with the next one.
    precedes,
    differs,
  };

  Expression(int number = 0) : value(number) {}
  Expression(Op kind, Integer result, std::int64_t number, std::vector<Expression> operands = {})
      : op(kind), type(result), value(number), of(std::move(operands)) {}

  Op op = Op::constant;
  Integer type;
  std::int64_t value = 0;
  std::vector<Expression> of;
  bool watched = false;  ///< its overflow gives `Touch::overflows`
};

Expression cast(Integer type, Expression operand);
/// Converts the operands as C does.
Expression operate(Expression::Op op, std::vector<Expression> operands);
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator%(const Expression& a, const Expression& b);

/// Whatever is loaded is mixed into a sum, and that is what is stored.
struct Statement {
  enum class Kind : std::uint8_t {
    assign,  ///< `value` to the variable `target`
    point,   ///< the pointer `target` to `value` elements after `source`
    // These four are of the element `value` of the pointer `source`.
    load,
    look_up,  ///< a load that also sets the variable `target`
    store,
    atomic_add,
    branch,  ///< to `body` if `value` holds, or else to `other`
    select,  ///< a `switch` on `value`, of which each of `body` is a case, and `other` the default
    // These run `body` and then `other` while `value` holds.
    for_loop,
    while_loop,
    do_loop,
    side_entry,  ///< a `while` loop that is entered at `other` if `second` holds
    block,       ///< `body`, and after it the label `target`
    jump,        ///< to the label `target`
    leave,
    next_turn,
    finish,
  };

  Kind kind = Kind::block;
  std::size_t target = 0;
  std::size_t source = 0;
  Expression value{};
  Expression second{};
  unsigned field = 0;
  unsigned lanes = 1;  ///< of a `vload` or `vstore`
  std::vector<Statement> body{};
  std::vector<Statement> other{};
};

using Statements = std::vector<Statement>;

struct Tree {
  struct Pointer {
    Integer type;
    unsigned fields = 1;  ///< with more, the element is a struct
    bool is_const = false;
    bool is_table = false;  ///< of indices

    [[nodiscard]] std::size_t element() const { return type.bits / 8 * fields; }
  };

  /// What a scalar is to the kernel, and so which values suit it. The first are the dimensions.
  enum class Role : std::uint8_t { width, height, depth, items, count, any };

  std::string name;
  bool is_cuda = false;
  unsigned dimensions = 1;
  bool sees_groups = false;
  std::size_t buffers = 0;
  std::vector<Pointer> pointers;   ///< the buffers first
  std::vector<Role> scalars;       ///< of the first variables
  std::vector<Integer> variables;  ///< all but the scalars start as 0
  Statements body;
};

std::string print(const Tree& tree);

/// Fills in what the launch does. Returns false if that takes too long.
bool interpret(const Tree& tree, Case& launch);

}  // namespace ceria::generated
