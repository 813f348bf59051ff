// Deciding conditions, and learning from those that are assumed.
#include "TaskManager/facts/knowledge.hpp"

namespace ceria::detail {

std::optional<bool> Knowledge::truth(TermId condition) {
  const Value& known = value(condition);
  return known && known->is_constant() ? std::optional((known->constant & 1) != 0) : std::nullopt;
}

std::optional<Form> Knowledge::difference(const Term& comparison, bool is_signed) {
  const Value a = number(comparison.of[0], is_signed);
  const Value b = number(comparison.of[1], is_signed);
  return a && b ? a->plus(*b, -1) : std::nullopt;
}

/// One that is open is undefined if an operand is, and so is whatever it chooses.
Knowledge::Value Knowledge::condition(TermId id) {
  if (const auto own = atoms_.find(atom_of(id, false));
      own != atoms_.end() && own->second.bounds.is_single()) {
    return of_atom(own->first);
  }
  if (const std::optional<bool> decided = decide(id)) {
    return Form::of_number(*decided ? 1 : 0);
  }
  const Term& term = term_at(id);
  const bool is_defined = term.op >= Term::Op::add ? value(term.of[0]) && value(term.of[1])
                                                   : term.op != Term::Op::undefined;
  return is_defined ? Value(any(id)) : std::nullopt;
}

std::optional<bool> Knowledge::decide(TermId id) {
  const Term& term = term_at(id);
  switch (term.op) {
    case Term::Op::bit_and:
    case Term::Op::bit_or: {
      const bool settles = term.op == Term::Op::bit_or;
      const std::optional<bool> a = truth(term.of[0]);
      const std::optional<bool> b = a == settles ? a : truth(term.of[1]);
      return b == settles || a == b ? b : std::nullopt;
    }
    case Term::Op::bit_xor: {
      const std::optional<bool> a = truth(term.of[0]);
      const std::optional<bool> b = truth(term.of[1]);
      return a && b ? std::optional(*a != *b) : std::nullopt;
    }
    case Term::Op::equal:
    case Term::Op::less:
    case Term::Op::less_signed: {
      const std::optional<Form> gap = difference(term, term.op != Term::Op::less);
      if (!gap) {
        return std::nullopt;
      }
      const Bounds known = bounds(*gap);
      const Bounds holding =
          known.common(term.op == Term::Op::equal ? Bounds{} : Bounds{known.low, -1});
      return holding.empty() || holding == known ? std::optional(!holding.empty()) : std::nullopt;
    }
    case Term::Op::reached:
      return is_reached(term.of[0]) ? std::optional(true) : std::nullopt;
    default:
      return std::nullopt;
  }
}

bool Knowledge::assume_comparison(const Term& comparison, bool holds) {
  const Wide endless = power_of_two(120);
  bool is_signed = comparison.op != Term::Op::less;
  // What is at most a small unsigned number is not negative, as `(uint)(i - 1) < n` relies on.
  if (const Value upper = is_signed ? std::nullopt : number(comparison.of[holds ? 1 : 0], false);
      upper && bounds(*upper).high < power_of_two(term_at(comparison.of[0]).bits - 1)) {
    const Value lower = number(comparison.of[holds ? 0 : 1], true);
    if (lower && !constrain(*lower, {0, endless})) {
      return false;
    }
    is_signed = true;
  }
  const std::optional<Form> gap = difference(comparison, is_signed);
  if (!gap) {
    return true;
  }
  if (comparison.op != Term::Op::equal) {
    return constrain(*gap, holds ? Bounds{-endless, -1} : Bounds{0, endless});
  }
  const Bounds known = bounds(*gap);
  return constrain(
      *gap,
      holds ? Bounds{} : Bounds{known.low == 0 ? 1 : -endless, known.high == 0 ? -1 : endless});
}

/// At least one of two conditions is as `holds` says.
bool Knowledge::assume_either(TermId one, TermId other, bool holds) {
  if (truth(one) == !holds) {
    return assume(other, holds);
  }
  if (truth(other) == !holds) {
    return assume(one, holds);
  }
  if (!may_fork()) {
    return true;
  }
  Knowledge first = fork();
  if (!first.assume(one, holds)) {
    return assume(one, !holds) && assume(other, holds);
  }
  Knowledge second = fork();
  if (!second.assume(other, holds)) {
    return assume(other, !holds) && assume(one, holds);
  }
  for (const auto& [atom, known] : first.atoms_) {
    if (const auto too = second.atoms_.find(atom); too != second.atoms_.end()) {
      atoms_[atom].bounds = known.bounds.hull(too->second.bounds);
    }
  }
  values_.clear();
  return true;
}

bool Knowledge::assume(TermId condition, bool holds) {
  const Step step(*inquiry_);
  if (const std::optional<bool> known = truth(condition); known || step.is_too_far()) {
    return known.value_or(holds) == holds;
  }
  const Term& term = term_at(condition);
  bool possible = true;
  switch (term.op) {
    case Term::Op::bit_and:
    case Term::Op::bit_or:
      possible = holds == (term.op == Term::Op::bit_and)
                     ? assume(term.of[0], holds) && assume(term.of[1], holds)
                     : assume_either(term.of[0], term.of[1], holds);
      break;
    case Term::Op::bit_xor:
      if (const std::optional<bool> flips = truth(term.of[1])) {
        possible = assume(term.of[0], holds != *flips);
      }
      break;
    case Term::Op::equal:
    case Term::Op::less:
    case Term::Op::less_signed:
      possible = assume_comparison(term, holds);
      break;
    default:
      break;
  }
  if (!possible) {
    return false;
  }
  // The condition itself is remembered too, for all that its operands cannot express.
  set(atom_of(condition, false), holds ? Bounds{1, 1} : Bounds{});
  values_.clear();
  return true;
}

}  // namespace ceria::detail
