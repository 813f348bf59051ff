#pragma once

#include "TaskManager/facts/facts.hpp"
#include "TaskManager/facts/linear.hpp"
#include "TaskManager/facts/setting.hpp"

#include <optional>
#include <unordered_map>
#include <vector>

namespace ceria::detail {

/// One evaluation of some facts. Once its steps are spent, all that is left counts as undefined.
struct Inquiry {
  const Facts& facts;
  const Setting& setting;
  std::int64_t steps = setting.most_steps;
  unsigned depth = 0;  ///< of the recursion
};

/// What is known of the terms' values, for some work-items at some turns of their loops. It starts
/// as the whole launch, and each assumption narrows it. Every answer holds for all that are left.
///
/// A value is a linear form over atoms, which are ids, turns, and whatever is not linear. It equals
/// the machine's value but for a multiple of 2 to the power of its bits, so wrapping costs nothing
/// until a term is read as a number.
class Knowledge {
 public:
  explicit Knowledge(Inquiry& inquiry);

  /// The atom of the id in a dimension. Those of terms are `atom_of`.
  static Atom id_atom(std::size_t dimension) { return static_cast<Atom>(dimension); }
  static Atom atom_of(TermId term, bool is_signed) { return 4 + 2 * term + (is_signed ? 1 : 0); }
  static TermId term_of(Atom atom) { return (atom - atom_of(0, false)) / 2; }
  /// Whether an atom is an id or a turn. All others follow from those, and from the data.
  [[nodiscard]] bool is_free(Atom atom) const;

  /// Returns false if no work-item is left. This is then of no further use.
  [[nodiscard]] bool assume(TermId condition, bool holds);
  /// Nothing if it is open.
  std::optional<bool> truth(TermId condition);

  /// The term as a number; nothing if it may be undefined.
  std::optional<Form> number(TermId id, bool is_signed);
  [[nodiscard]] Bounds bounds(const Form& form) const { return bounds_using(form, 2); }
  [[nodiscard]] Bounds bounds(Atom atom) const { return atoms_.at(atom).bounds; }
  [[nodiscard]] Drift drift(const Form& form) const;
  /// In the sense of `Setting::step`.
  [[nodiscard]] Bounds indices() const;

  /// All work-items and turns within the bounds that this has for them, whatever else is assumed.
  [[nodiscard]] Knowledge box() const { return box_below(~Atom{0}); }
  /// Sets the bounds of a free atom in a fresh box.
  void set(Atom atom, Bounds bounds) { atoms_[atom] = {bounds}; }
  [[nodiscard]] std::vector<Atom> free_atoms() const;

 private:
  /// Nothing for an undefined one.
  using Value = std::optional<Form>;

  struct Known {
    Bounds bounds;
    Drift drift{};  ///< counts only if it has a slope
  };

  struct Constraint {
    Form form;
    Bounds bounds;
  };

  /// One by a known, positive number.
  struct Division {
    TermId quotient;
    bool is_signed;
    Form dividend;
    Wide divisor;
  };

  /// Counts a step and a level of recursion while it lives.
  class Step {
   public:
    explicit Step(Inquiry& inquiry) : inquiry_(inquiry) {
      --inquiry_.steps;
      ++inquiry_.depth;
    }
    Step(const Step&) = delete;
    ~Step() { --inquiry_.depth; }
    /// The depth is what any thread's stack has room for.
    [[nodiscard]] bool is_too_far() const { return inquiry_.steps < 0 || inquiry_.depth > 160; }

   private:
    Inquiry& inquiry_;
  };

  [[nodiscard]] const Term& term_at(TermId id) const { return inquiry_->facts.terms[id]; }
  [[nodiscard]] Knowledge box_below(Atom end) const;
  /// A copy in which to try an assumption.
  [[nodiscard]] Knowledge fork() const;
  [[nodiscard]] bool may_fork() const { return forks_ < 2; }

  // knowledge.cpp: atoms and forms
  Form atom(TermId id, bool is_signed, Bounds bounds, Drift drift = {});
  Form any(TermId id);
  [[nodiscard]] Form of_atom(Atom atom) const;
  [[nodiscard]] Bounds bounds_using(const Form& form, unsigned constraints) const;
  [[nodiscard]] bool constrain(const Form& form, Bounds wanted);
  [[nodiscard]] bool constrain_dividend(Atom atom);
  const Value& value(TermId id);

  // arithmetic.cpp
  Value work_out(TermId id);
  Value leaf(TermId id);
  Value sum(TermId id);
  Value product(TermId id);
  Value division(TermId id);
  Value bitwise(TermId id);
  Value choice(TermId id);
  /// The division of which an atom is the quotient or the remainder.
  std::optional<Division> division_of(Atom atom);
  Form rejoin(Form form);
  Value cancel_division(const Form& quotient, const Form& divisor);
  Value fitted(TermId id, const std::optional<Form>& exact);

  // conditions.cpp
  Value condition(TermId id);
  std::optional<bool> decide(TermId id);
  std::optional<Form> difference(const Term& comparison, bool is_signed);
  bool assume_comparison(const Term& comparison, bool holds);
  bool assume_either(TermId one, TermId other, bool holds);

  // turns.cpp
  Form turn(TermId id);
  bool is_reached(TermId turn_id);
  Value at_last_turn(TermId id);
  [[nodiscard]] Knowledge at_turns(TermId turn_id, Bounds turns) const;
  void guess_last_turns(TermId condition, TermId turn_id, std::vector<Wide>& guesses);

  Inquiry* inquiry_;
  unsigned forks_ = 0;
  std::unordered_map<Atom, Known> atoms_;
  std::vector<Constraint> constraints_;
  std::unordered_map<TermId, Value> values_;  ///< forgotten when an assumption narrows something
};

}  // namespace ceria::detail
