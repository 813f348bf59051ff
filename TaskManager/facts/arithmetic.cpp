// The value of each kind of term, from those of its operands.
#include "TaskManager/facts/knowledge.hpp"

namespace ceria::detail {
namespace {

using Op = Term::Op;

/// Nothing if the product could overflow.
std::optional<Bounds> multiply_bounds(Bounds a, Bounds b) {
  if (a.largest() > power_of_two(63) || b.largest() > power_of_two(63)) {
    return std::nullopt;
  }
  return (a * b.low).hull(a * b.high);
}

/// The least number of the form 2^n - 1 that is at least `number`.
Wide all_ones(Wide number) {
  Wide ones = 0;
  while (ones < number) {
    ones = 2 * ones + 1;
  }
  return ones;
}

}  // namespace

Knowledge::Value Knowledge::work_out(TermId id) {
  const Term& term = term_at(id);
  if (term.bits == 1 && term.op != Op::constant) {
    return condition(id);
  }
  switch (term.op) {
    case Op::add:
    case Op::subtract:
      return sum(id);
    case Op::multiply:
    case Op::shift_left:
      return product(id);
    case Op::shift_right:
    case Op::shift_right_signed:
    case Op::quotient:
    case Op::remainder:
    case Op::quotient_signed:
    case Op::remainder_signed:
      return division(id);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
      return bitwise(id);
    case Op::extend:
    case Op::extend_signed:
      return number(term.of[0], term.op == Op::extend_signed);
    case Op::truncate:
      return term.must_fit ? fitted(id, number(term.of[0], true)) : value(term.of[0]);
    case Op::select:
      return choice(id);
    case Op::last:
      return at_last_turn(id);
    default:
      return leaf(id);
  }
}

Knowledge::Value Knowledge::leaf(TermId id) {
  const Term& term = term_at(id);
  const Setting& setting = inquiry_->setting;
  const auto index = static_cast<std::size_t>(term.value);
  switch (term.op) {
    case Op::constant:
      return Form::of_number(term.value);
    case Op::undefined:
      return std::nullopt;
    case Op::scalar:
      return setting.scalars[index].known != 0 ? Form::of_number(setting.scalars[index].bits)
                                               : any(id);
    case Op::global_id:
      return of_atom(id_atom(index));
    case Op::global_size:
      return Form::of_number(setting.range.at(index));
    case Op::group_size:
      return setting.group.at(index) != 0 ? Form::of_number(setting.group.at(index))
                                          : atom(id, false, {1, setting.range.at(index)});
    case Op::dimensions:
      return Form::of_number(setting.dimensions);
    case Op::turn:
      return turn(id);
    case Op::shrunk: {
      const Value start = number(term.of[0], term.value == 1);
      return start ? Value(atom(id, term.value == 1, bounds(*start).hull({}))) : std::nullopt;
    }
    default:
      return any(id);
  }
}

/// The value of a term whose operands, read as signed if it must fit, give `exact`.
Knowledge::Value Knowledge::fitted(TermId id, const std::optional<Form>& exact) {
  const Term& term = term_at(id);
  if (term.must_fit) {
    return exact && Bounds::of_type(term.bits, true).contains(bounds(*exact)) ? exact
                                                                              : std::nullopt;
  }
  return exact ? exact : any(id);
}

Knowledge::Value Knowledge::sum(TermId id) {
  const Term& term = term_at(id);
  const Value a = term.must_fit ? number(term.of[0], true) : value(term.of[0]);
  const Value b = term.must_fit ? number(term.of[1], true) : value(term.of[1]);
  if (!a || !b) {
    return std::nullopt;
  }
  const std::optional<Form> exact = a->plus(*b, term.op == Op::add ? 1 : -1);
  return fitted(id, exact ? rejoin(*exact) : exact);
}

std::optional<Knowledge::Division> Knowledge::division_of(Atom atom) {
  if (is_free(atom)) {
    return std::nullopt;
  }
  const TermId id = term_of(atom);
  const Term& term = term_at(id);
  const bool is_signed = term.op >= Op::quotient_signed;
  if (term.op < Op::quotient || term.op > Op::remainder_signed || atom != atom_of(id, is_signed)) {
    return std::nullopt;
  }
  const Value dividend = number(term.of[0], is_signed);
  const Value divisor = number(term.of[1], is_signed);
  if (!dividend || !divisor || !divisor->is_constant() || divisor->constant <= 0 ||
      divisor->constant > Form::most_factor) {
    return std::nullopt;
  }
  const bool is_quotient = term.op == Op::quotient || term.op == Op::quotient_signed;
  return Division{is_quotient ? id : id - 1, is_signed, *dividend, divisor->constant};
}

/// Puts the dividend less the remainder in the place of a quotient times its divisor, where
/// something then cancels. So a group's first id plus the local id is the global id again.
Form Knowledge::rejoin(Form form) {
  for (const auto [atom, factor] : form.parts) {
    const std::optional<Division> split = form.parts.size() > 1 ? division_of(atom) : std::nullopt;
    if (!split || atom != atom_of(split->quotient, split->is_signed) ||
        factor % split->divisor != 0) {
      continue;
    }
    const Wide times = factor / split->divisor;
    const Value rest = number(split->quotient + 1, split->is_signed);
    Value joined = form.plus(Form::of_atom(atom), -factor);
    joined = joined && rest ? joined->plus(*rest, -times) : std::nullopt;
    joined = joined ? joined->plus(split->dividend, times) : joined;
    if (joined && (joined->parts.size() < form.parts.size() ||
                   form.factor_of(atom_of(split->quotient + 1, split->is_signed)) == times)) {
      return rejoin(*joined);  // any quotient that is new to it is an earlier term, so this ends
    }
  }
  return form;
}

/// A quotient times a divisor that is not known is the dividend less the remainder.
Knowledge::Value Knowledge::cancel_division(const Form& quotient, const Form& divisor) {
  if (quotient.parts.size() != 1 || quotient != Form::of_atom(quotient.parts[0].atom) ||
      is_free(quotient.parts[0].atom) || quotient.parts[0].atom % 2 != 0) {
    return std::nullopt;
  }
  const TermId id = term_of(quotient.parts[0].atom);
  const Term& term = term_at(id);
  if (term.op != Op::quotient || number(term.of[1], false) != divisor) {
    return std::nullopt;
  }
  const Value dividend = number(term.of[0], false);
  const Value remainder = number(id + 1, false);
  return dividend && remainder ? dividend->plus(*remainder, -1) : std::nullopt;
}

Knowledge::Value Knowledge::product(TermId id) {
  const Term& term = term_at(id);
  Value a = term.must_fit ? number(term.of[0], true) : value(term.of[0]);
  Value b = number(term.of[1], term.op == Op::multiply);
  if (!a || !b) {
    return std::nullopt;
  }
  std::optional<Bounds> factors = bounds(*b);
  if (term.op == Op::shift_left) {
    if (factors->high >= term.bits) {
      return std::nullopt;
    }
    factors = {power_of_two(factors->low), power_of_two(factors->high)};
    b = factors->is_single() ? Value(Form::of_number(factors->low)) : std::nullopt;
  }
  if (b && b->is_constant()) {
    return fitted(id, Form().plus(*a, b->constant));
  }
  a = number(term.of[0], true);
  if (!a) {
    return std::nullopt;
  }
  if (b && a->is_constant()) {
    return fitted(id, Form().plus(*b, a->constant));
  }
  if (Value exact = b ? cancel_division(*a, *b) : b;
      exact || (b && (exact = cancel_division(*b, *a)))) {
    return fitted(id, exact);
  }
  const std::optional<Bounds> all = multiply_bounds(bounds(*a), *factors);
  return fitted(id, all && Bounds::of_type(term.bits, true).contains(*all)
                        ? Value(atom(id, true, *all))
                        : std::nullopt);
}

Knowledge::Value Knowledge::division(TermId id) {
  const Term& term = term_at(id);
  const bool shifts = term.op == Op::shift_right || term.op == Op::shift_right_signed;
  const bool is_signed = term.op == Op::shift_right_signed || term.op >= Op::quotient_signed;
  const bool wants_rest = term.op == Op::remainder || term.op == Op::remainder_signed;
  const Value a = number(term.of[0], is_signed);
  const Value b = number(term.of[1], is_signed && !shifts);
  if (!a || !b || (shifts && bounds(*b).high >= term.bits)) {
    return std::nullopt;
  }
  const Bounds dividend = bounds(*a);
  Bounds divisor = bounds(*b);
  divisor = shifts ? Bounds{power_of_two(divisor.low), power_of_two(divisor.high)} : divisor;
  if (divisor.low <= 0) {
    return any(id);
  }
  const auto divide = [&](Wide x, Wide y) { return shifts ? floor_divide(x, y) : x / y; };
  const Bounds quotient{
      std::min(divide(dividend.low, divisor.low), divide(dividend.low, divisor.high)),
      std::max(divide(dividend.high, divisor.low), divide(dividend.high, divisor.high))};
  if (wants_rest) {
    const Term& whole = term_at(term.of[0]);
    if (const Term& part = term_at(term.of[1]); whole.op == Op::global_size &&
                                                part.op == Op::group_size &&
                                                whole.value == part.value && !divisor.is_single()) {
      return Form();  // a driver chooses a group that divides the range
    }
    if (Value exact = a->plus(*b, -quotient.low); quotient.is_single() && exact) {
      return exact;
    }
    return atom(id, is_signed, dividend.hull({}).common({1 - divisor.high, divisor.high - 1}));
  }
  // A divisor of every factor divides the form itself, unless rounding towards 0 changes sides.
  const auto is_multiple = [&](Form::Part part) { return part.factor % divisor.low == 0; };
  if (divisor.is_single() && std::ranges::all_of(a->parts, is_multiple) &&
      (shifts || dividend.low >= 0 || a->constant % divisor.low == 0)) {
    Form exact = *a;
    exact.constant = floor_divide(exact.constant, divisor.low);
    for (Form::Part& part : exact.parts) {
      part.factor = static_cast<std::int64_t>(part.factor / divisor.low);
    }
    return exact;
  }
  // So a group's id moves with the index, if that counts groups.
  const Drift whole = drift(*a);
  const bool moves = divisor.is_single() && whole.slope % divisor.low == 0 && dividend.low >= 0;
  return atom(id, is_signed, quotient,
              moves ? Drift{whole.slope / divisor.low,
                            {floor_divide(whole.rest.low, divisor.low),
                             floor_divide(whole.rest.high, divisor.low)}}
                    : Drift{});
}

Knowledge::Value Knowledge::bitwise(TermId id) {
  const Term& term = term_at(id);
  Value a = number(term.of[0], false);
  Value b = number(term.of[1], false);
  if (!a || !b) {
    return std::nullopt;
  }
  if (a->is_constant()) {
    std::swap(a, b);
  }
  const Wide mask = b->constant;
  if (a->is_constant()) {
    return Form::of_number(term.op == Op::bit_and  ? a->constant & mask
                           : term.op == Op::bit_or ? a->constant | mask
                                                   : a->constant ^ mask);
  }
  const Bounds left = bounds(*a);
  const Bounds right = bounds(*b);
  if (term.op == Op::bit_and) {
    const Wide ones = all_ones(left.high);
    return b->is_constant() && (mask & ones) == ones
               ? a
               : atom(id, false, {0, std::min(left.high, right.high)});
  }
  // Bits that do not meet are added.
  const auto lies_above = [](const Form& form, Wide ones) {
    return (form.constant & ones) == 0 &&
           std::ranges::all_of(form.parts, [&](Form::Part p) { return (p.factor & ones) == 0; });
  };
  if (lies_above(*a, all_ones(right.high)) || lies_above(*b, all_ones(left.high))) {
    return fitted(id, a->plus(*b, 1));
  }
  return atom(id, false,
              {term.op == Op::bit_or ? std::max(left.low, right.low) : 0,
               all_ones(std::max(left.high, right.high))});
}

/// Each side is evaluated where it is chosen, which is what gives a clamp its bounds.
Knowledge::Value Knowledge::choice(TermId id) {
  const Term& term = term_at(id);
  if (const std::optional<bool> decided = truth(term.of[0])) {
    return value(term.of[*decided ? 1 : 2]);
  }
  if (!value(term.of[0])) {
    return std::nullopt;
  }
  struct Side {
    TermId term;
    Bounds bounds;
    Drift drift;
    Bounds indices;
  };
  SmallVector<Side, 2> sides;
  for (const bool holds : {true, false}) {
    std::optional<Knowledge> narrowed;
    if (may_fork() && !narrowed.emplace(fork()).assume(term.of[0], holds)) {
      continue;
    }
    Knowledge& there = narrowed ? *narrowed : *this;
    const TermId chosen = term.of[holds ? 1 : 2];
    const Value side = there.number(chosen, true);
    if (!side) {
      return std::nullopt;
    }
    sides.push_back({chosen, there.bounds(*side), there.drift(*side), there.indices()});
  }
  if (sides.size() < 2) {
    return sides.empty() ? any(id) : value(sides[0].term);
  }
  Drift drift{0, sides[0].bounds.hull(sides[1].bounds)};
  const Bounds all = drift.rest;
  for (const Side& side : sides) {
    const Wide slope = side.drift.slope;
    const Bounds rest = sides[0]
                            .drift.with_slope(slope, sides[0].indices)
                            .rest.hull(sides[1].drift.with_slope(slope, sides[1].indices).rest);
    drift = rest.width() < drift.rest.width() && rest.largest() <= power_of_two(64)
                ? Drift{slope, rest}
                : drift;
  }
  return atom(id, true, all, drift);
}

}  // namespace ceria::detail
