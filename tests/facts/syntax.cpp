#include "tests/facts/syntax.hpp"

namespace ceria::generated {

Expression cast(Integer type, Expression operand) {
  if (operand.type == type) {
    return operand;
  }
  if (operand.op == Expression::Op::constant) {
    return {operand.op, type, type.wrap(operand.value)};
  }
  return {Expression::Op::cast, type, 0, {std::move(operand)}};
}

Expression operate(Expression::Op op, std::vector<Expression> operands) {
  using Op = Expression::Op;
  if (op >= Op::both && op <= Op::negation) {
    return {op, int_type, 0, std::move(operands)};
  }
  const std::size_t first = op == Op::choice ? 1 : 0;
  const bool shifts = op == Op::shift_left || op == Op::shift_right;
  Integer common = int_type;
  for (std::size_t index = first; index < (shifts ? 1 : operands.size()); ++index) {
    const Integer type = operands[index].type;
    if (type.bits > common.bits || (type.bits == common.bits && !type.is_signed)) {
      common = type;
    }
  }
  for (std::size_t index = first; index < operands.size(); ++index) {
    operands[index] = cast(common, std::move(operands[index]));
  }
  return {op, op >= Op::less && op <= Op::unequal ? int_type : common, 0, std::move(operands)};
}

Expression operator+(const Expression& a, const Expression& b) {
  return operate(Expression::Op::add, {a, b});
}

Expression operator-(const Expression& a, const Expression& b) {
  return operate(Expression::Op::subtract, {a, b});
}

Expression operator*(const Expression& a, const Expression& b) {
  return operate(Expression::Op::multiply, {a, b});
}

Expression operator/(const Expression& a, const Expression& b) {
  return operate(Expression::Op::divide, {a, b});
}

Expression operator%(const Expression& a, const Expression& b) {
  return operate(Expression::Op::remainder, {a, b});
}

}  // namespace ceria::generated
