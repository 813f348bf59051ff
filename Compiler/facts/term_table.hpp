#pragma once

#include "Compiler/facts/facts.hpp"

#include <map>

namespace ceria::compiler {

/// Makes terms, each of them once.
class TermTable {
 public:
  using Op = Term::Op;

  const Term& operator[](TermId id) const { return terms_[id]; }

  TermId make(const Term& term);
  TermId make(Op op, unsigned bits, TermId a, TermId b = 0, bool must_fit = false);
  /// One that equals no other.
  TermId fresh(const Term& term);
  TermId unknown(unsigned bits) { return fresh({Op::unknown, static_cast<std::uint8_t>(bits)}); }
  TermId leaf(Op op, unsigned bits, std::int64_t value);
  TermId constant(unsigned bits, std::int64_t value) { return leaf(Op::constant, bits, value); }

  /// Of a quotient; its remainder is the next.
  TermId divide(bool is_signed, TermId dividend, TermId divisor);
  TermId resize(TermId id, unsigned bits, bool is_signed);
  TermId select(TermId condition, TermId a, TermId b);

  TermId both(TermId a, TermId b);
  TermId either(TermId a, TermId b);
  TermId negation(TermId id);

  /// Says when the loop of a `turn` goes on.
  void close_loop(TermId turn, TermId goes_on) { terms_[turn].of[0] = goes_on; }

  /// Gives the facts those terms and `scalars` that their accesses need, and finds which of those
  /// are indirect. A guard that depends on data makes only those so that come marked.
  void finish(const std::vector<Facts::Scalar>& scalars, Facts& facts) const;

 private:
  [[nodiscard]] bool is(TermId id, bool truth) const {
    return terms_[id].op == Op::constant && (terms_[id].value != 0) == truth;
  }
  [[nodiscard]] std::vector<bool> depends_on_data() const;

  std::vector<Term> terms_;
  std::map<Term, TermId> ids_;
};

}  // namespace ceria::compiler
