#include "Compiler/facts/term_table.hpp"

namespace ceria::compiler {
namespace {

std::size_t operand_count(Term::Op op) {
  using Op = Term::Op;
  if (op < Op::turn) {
    return 0;
  }
  return op >= Op::select ? 3 : op < Op::add || (op >= Op::extend && op <= Op::truncate) ? 1 : 2;
}

}  // namespace

TermId TermTable::fresh(const Term& term) {
  terms_.push_back(term);
  return terms_.size() - 1;
}

TermId TermTable::make(const Term& term) {
  const auto [known, is_new] = ids_.try_emplace(term, terms_.size());
  return is_new ? fresh(term) : known->second;
}

TermId TermTable::make(Op op, unsigned bits, TermId a, TermId b, bool must_fit) {
  if (op == Op::add && (is(a, false) || is(b, false))) {
    return is(a, false) ? b : a;
  }
  return make({op, static_cast<std::uint8_t>(bits), must_fit, {a, b, 0}});
}

TermId TermTable::leaf(Op op, unsigned bits, std::int64_t value) {
  return make({op, static_cast<std::uint8_t>(bits), false, {}, value});
}

TermId TermTable::divide(bool is_signed, TermId dividend, TermId divisor) {
  const unsigned bits = terms_[dividend].bits;
  const TermId id = make(is_signed ? Op::quotient_signed : Op::quotient, bits, dividend, divisor);
  make(is_signed ? Op::remainder_signed : Op::remainder, bits, dividend, divisor);
  return id;
}

TermId TermTable::resize(TermId id, unsigned bits, bool is_signed) {
  const unsigned had = terms_[id].bits;
  if (bits == 1 && had != 1) {
    const TermId lowest = make(Op::bit_and, had, id, constant(had, 1));
    return make(Op::equal, 1, lowest, constant(had, 1));
  }
  const Op op = bits < had ? Op::truncate : is_signed ? Op::extend_signed : Op::extend;
  return bits == had ? id : make(op, bits, id);
}

TermId TermTable::select(TermId condition, TermId a, TermId b) {
  if (a == b) {
    return a;
  }
  if (terms_[a].bits != 1) {
    return make({Op::select, terms_[a].bits, false, {condition, a, b}});
  }
  return is(a, true)   ? either(condition, b)
         : is(b, true) ? either(negation(condition), a)
                       : either(both(condition, a), both(negation(condition), b));
}

TermId TermTable::both(TermId a, TermId b) {
  return is(a, true) || is(b, false) || a == b ? b
         : is(b, true) || is(a, false)         ? a
                                               : make(Op::bit_and, 1, a, b);
}

TermId TermTable::either(TermId a, TermId b) {
  return is(a, false) || is(b, true) || a == b ? b
         : is(b, false) || is(a, true)         ? a
                                               : make(Op::bit_or, 1, a, b);
}

TermId TermTable::negation(TermId id) {
  const Term term = terms_[id];
  return term.op == Op::bit_xor && is(term.of[1], true) ? term.of[0]
                                                        : make(Op::bit_xor, 1, id, constant(1, 1));
}

std::vector<bool> TermTable::depends_on_data() const {
  std::vector<bool> depends(terms_.size());
  for (bool changed = true; changed;) {  // a turn comes before its operand
    changed = false;
    for (TermId id = 0; id < terms_.size(); ++id) {
      const Term& term = terms_[id];
      const auto operands = llvm::ArrayRef(term.of).take_front(operand_count(term.op));
      if (!depends[id] && (term.op == Op::unknown || term.op == Op::undefined ||
                           llvm::any_of(operands, [&](TermId of) { return depends[of]; }))) {
        changed = depends[id] = true;
      }
    }
  }
  return depends;
}

void TermTable::finish(const std::vector<Facts::Scalar>& scalars, Facts& facts) const {
  const std::vector<bool> depends = depends_on_data();
  std::vector<TermId> unvisited;
  for (Facts::Access& access : facts.accesses) {
    access.indirect = depends[access.offset] || depends[access.bytes] ||
                      (access.indirect && depends[access.guard]);
    unvisited.insert(unvisited.end(), {access.offset, access.bytes, access.guard});
  }
  std::map<TermId, TermId> kept;
  while (!unvisited.empty()) {
    const TermId id = unvisited.back();
    unvisited.pop_back();
    if (const Term& term = terms_[id]; kept.try_emplace(id).second) {
      llvm::append_range(unvisited, llvm::ArrayRef(term.of).take_front(operand_count(term.op)));
      if (term.op >= Op::quotient && term.op <= Op::remainder_signed) {
        unvisited.push_back(term.op == Op::quotient || term.op == Op::quotient_signed ? id + 1
                                                                                      : id - 1);
      }
    }
  }
  for (auto& [id, place] : kept) {
    place = facts.terms.size();
    facts.terms.push_back(terms_[id]);
  }
  for (Term& term : facts.terms) {
    for (std::size_t index = 0; index < operand_count(term.op); ++index) {
      term.of.at(index) = kept.at(term.of.at(index));
    }
    if (term.op == Op::scalar) {
      facts.scalars.push_back(scalars[term.value]);
      term.value = static_cast<std::int64_t>(facts.scalars.size() - 1);
    }
  }
  for (Facts::Access& access : facts.accesses) {
    for (TermId* id : {&access.offset, &access.bytes, &access.guard}) {
      *id = kept.at(*id);
    }
  }
}

}  // namespace ceria::compiler
