// How many turns a loop may take, and which it surely reaches.
#include "TaskManager/facts/knowledge.hpp"

namespace ceria::detail {

/// The same work-items and turns of the outer loops, whose terms come earlier.
Knowledge Knowledge::at_turns(TermId turn_id, Bounds turns) const {
  Knowledge box = box_below(atom_of(turn_id, false));
  box.set(atom_of(turn_id, false), turns);
  return box;
}

/// Adds the turns at which the comparisons in a condition would change, if they stayed linear.
void Knowledge::guess_last_turns(TermId condition, TermId turn_id, std::vector<Wide>& guesses) {
  const Step step(*inquiry_);
  const Term& term = term_at(condition);
  if (step.is_too_far()) {
    return;
  }
  if (term.op == Term::Op::bit_and || term.op == Term::Op::bit_or || term.op == Term::Op::bit_xor) {
    guess_last_turns(term.of[0], turn_id, guesses);
    guess_last_turns(term.of[1], turn_id, guesses);
  } else if (term.op >= Term::Op::equal && term.op <= Term::Op::less_signed) {
    const Atom counter = atom_of(turn_id, false);
    const std::optional<Form> gap = difference(term, true);
    if (const Wide stride = gap ? gap->factor_of(counter) : 0; stride != 0) {
      const Bounds first = bounds(*gap->plus(Form::of_atom(counter), -stride));
      const Wide turns = ceil_divide(stride > 0 ? -first.low : first.high, magnitude(stride));
      guesses.insert(guesses.end(), {turns, turns + 1});
    }
  }
}

/// A guess counts only if no work-item goes on from that turn.
Form Knowledge::turn(TermId id) {
  if (atoms_.contains(atom_of(id, false))) {
    return of_atom(atom_of(id, false));
  }
  const TermId goes_on = term_at(id).of[0];
  std::vector<Wide> guesses{0};
  at_turns(id, {0, 1}).guess_last_turns(goes_on, id, guesses);
  std::ranges::sort(guesses);
  guesses.erase(std::unique(guesses.begin(), guesses.end()), guesses.end());
  Bounds turns{0, power_of_two(62)};
  for (const Wide last : guesses) {
    if (turns.contains({last, last}) && !at_turns(id, {last, last}).assume(goes_on, true)) {
      turns.high = last;
    }
  }
  return atom(id, false, turns);
}

/// The loop's own turn means nothing after it, so that and all that follows from it stay behind.
Knowledge::Value Knowledge::at_last_turn(TermId id) {
  const Term& term = term_at(id);
  const Atom own = atom_of(term.of[0], false);
  Knowledge leaving = box_below(own);
  if (!leaving.assume(term.of[1], true)) {
    return any(id);
  }
  Value left = leaving.number(term.of[2], true);
  const auto is_known_here = [&](Form::Part part) {
    return part.atom < own && is_free(part.atom) && atoms_.contains(part.atom);
  };
  if (!left || std::ranges::all_of(left->parts, is_known_here)) {
    return left;
  }
  return atom(id, true, leaving.bounds(*left), leaving.drift(*left));
}

bool Knowledge::is_reached(TermId turn_id) {
  const Wide last = bounds(turn(turn_id)).high;
  return last == 0 || at_turns(turn_id, {0, last - 1}).truth(term_at(turn_id).of[0]) == true;
}

}  // namespace ceria::detail
