#include "TaskManager/facts/knowledge.hpp"

#include <utility>

namespace ceria::detail {

Knowledge::Knowledge(Inquiry& inquiry) : inquiry_(&inquiry) {
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    set(id_atom(dimension), {0, Wide{inquiry.setting.range.at(dimension)} - 1});
  }
}

bool Knowledge::is_free(Atom atom) const {
  return atom < atom_of(0, false) || (atom % 2 == 0 && term_at(term_of(atom)).op == Term::Op::turn);
}

std::vector<Atom> Knowledge::free_atoms() const {
  std::vector<Atom> found;
  for (const auto& [atom, known] : atoms_) {
    if (is_free(atom)) {
      found.push_back(atom);
    }
  }
  return found;
}

Knowledge Knowledge::box_below(Atom end) const {
  Knowledge box(*inquiry_);
  for (const auto& [atom, known] : atoms_) {
    if (atom < end && is_free(atom)) {
      box.set(atom, known.bounds);
    }
  }
  return box;
}

Knowledge Knowledge::fork() const {
  Knowledge copy(*inquiry_);
  copy.forks_ = forks_ + 1;
  copy.atoms_ = atoms_;
  copy.constraints_ = constraints_;
  inquiry_->steps -= static_cast<std::int64_t>(atoms_.size() / 4);
  return copy;
}

Form Knowledge::of_atom(Atom atom) const {
  const Bounds known = bounds(atom);
  return known.is_single() ? Form::of_number(known.low) : Form::of_atom(atom);
}

/// The term as an atom of its own, which is within `bounds` and all that was known of it.
Form Knowledge::atom(TermId id, bool is_signed, Bounds bounds, Drift drift) {
  const Atom atom = atom_of(id, is_signed);
  Known& known = atoms_.try_emplace(atom, Known{bounds}).first->second;
  // With nothing in common no work-item is left, and either bounds will do.
  if (const Bounds common = known.bounds.common(bounds); !common.empty()) {
    known.bounds = common;
  }
  known.drift = drift.slope != 0 ? drift : known.drift;
  return of_atom(atom);
}

Form Knowledge::any(TermId id) {
  const unsigned bits = term_at(id).bits;
  return atom(id, bits != 1, Bounds::of_type(bits, bits != 1));
}

const Knowledge::Value& Knowledge::value(TermId id) {
  if (const auto found = values_.find(id); found != values_.end()) {
    return found->second;
  }
  const Step step(*inquiry_);
  Value found = step.is_too_far() ? std::nullopt : work_out(id);
  // A guard may have said more of the term itself than its operands do.
  for (const bool is_signed : {true, false}) {
    if (const auto own = atoms_.find(atom_of(id, is_signed));
        found && own != atoms_.end() && own->second.bounds.width() < bounds(*found).width()) {
      found = of_atom(own->first);
    }
  }
  return values_[id] = found;
}

std::optional<Form> Knowledge::number(TermId id, bool is_signed) {
  Value form = value(id);
  if (!form) {
    return form;
  }
  const unsigned bits = term_at(id).bits;
  const Bounds type = Bounds::of_type(bits, is_signed);
  const Bounds known = bounds(*form);
  const Wide excess = floor_divide(known.low - type.low, power_of_two(bits)) * power_of_two(bits);
  if (known.high - excess > type.high) {
    return atom(id, is_signed, type);
  }
  form->constant -= excess;
  return known.is_single() ? Form::of_number(known.low - excess) : form;
}

/// Tries to see multiples of up to `constraints` constraints in the form.
Bounds Knowledge::bounds_using(const Form& form, unsigned constraints) const {
  Bounds known{form.constant, form.constant};
  for (const auto& [atom, factor] : form.parts) {
    known = known + bounds(atom) * factor;
  }
  if (constraints == 0 || form.parts.size() < 2) {
    return known;
  }
  for (const Constraint& constraint : constraints_) {
    Wide tried = 0;
    for (const auto& [atom, factor] : constraint.form.parts) {
      const std::int64_t own = form.factor_of(atom);
      if (own == 0 || own % factor != 0 || std::exchange(tried, own / factor) == own / factor) {
        continue;
      }
      --inquiry_->steps;
      if (const std::optional<Form> rest = form.plus(constraint.form, -tried)) {
        const Bounds common =
            known.common(bounds_using(*rest, constraints - 1) + constraint.bounds * tried);
        known = common.empty() ? known : common;
      }
    }
  }
  return known;
}

bool Knowledge::constrain(const Form& form, Bounds wanted) {
  constexpr std::size_t most_constraints = 12;
  const Bounds before = bounds(form);
  wanted = wanted.common(before);
  if (wanted.empty() || wanted == before) {
    return !wanted.empty();
  }
  values_.clear();
  for (const auto& [atom, factor] : form.parts) {
    const Bounds others = bounds_using(*form.plus(Form::of_atom(atom), -factor), 0);
    const Bounds share = (wanted + others * -1) * (factor < 0 ? -1 : 1);
    Bounds& own = atoms_.at(atom).bounds;
    own = own.common(
        {ceil_divide(share.low, magnitude(factor)), floor_divide(share.high, magnitude(factor))});
    if (own.empty()) {
      return false;
    }
  }
  if (form.parts.size() > 1 && constraints_.size() < most_constraints &&
      wanted.largest() <= power_of_two(66)) {
    constraints_.push_back({form, wanted});
  }
  return std::ranges::all_of(form.parts,
                             [&](Form::Part part) { return constrain_dividend(part.atom); });
}

/// What is learnt of a row or a column is learnt of the index that it was taken from.
bool Knowledge::constrain_dividend(Atom atom) {
  const Step step(*inquiry_);
  const std::optional<Division> split = step.is_too_far() ? std::nullopt : division_of(atom);
  if (!split) {
    return true;
  }
  const Value quotient = number(split->quotient, split->is_signed);
  const Value rest = number(split->quotient + 1, split->is_signed);
  return !quotient || !rest ||
         constrain(split->dividend, bounds(*quotient) * split->divisor + bounds(*rest));
}

Bounds Knowledge::indices() const {
  const Bounds ids = bounds(id_atom(inquiry_->setting.dimensions - 1));
  return {ids.low / inquiry_->setting.step, ids.high / inquiry_->setting.step};
}

Drift Knowledge::drift(const Form& form) const {
  const Wide step = inquiry_->setting.step;
  Drift total{0, {form.constant, form.constant}};
  for (const auto& [atom, factor] : form.parts) {
    const Known& known = atoms_.at(atom);
    const Drift own = atom == id_atom(inquiry_->setting.dimensions - 1) ? Drift{step, {0, step - 1}}
                      : known.drift.slope != 0                          ? known.drift
                                                                        : Drift{0, known.bounds};
    total = {total.slope + own.slope * factor, total.rest + own.rest * factor};
  }
  // Past these limits, sums of drifts could overflow.
  const bool is_tame = magnitude(total.slope) <= Form::most_factor &&
                       total.rest.largest() <= power_of_two(64) &&
                       indices().high <= Form::most_factor;
  return is_tame && total.slope != 0 ? total : Drift{0, bounds(form)};
}

}  // namespace ceria::detail
