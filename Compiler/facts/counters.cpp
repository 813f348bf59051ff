// The value of a loop's variable at any turn.
#include "Compiler/facts/reader.hpp"

#include <llvm/IR/PatternMatch.h>

namespace ceria::compiler {

/// Whether a value is the same at every turn, though it may be worked out within the loop.
bool Reader::is_steady(const llvm::Value* value, const llvm::Loop& loop, unsigned depth) const {
  if (loop.isLoopInvariant(value) || Query::of(*value) || field_of(*value)) {
    return true;
  }
  const auto* instruction = llvm::cast<llvm::Instruction>(value);
  return depth < 8 &&
         llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::SelectInst, llvm::ICmpInst,
                   llvm::FreezeInst>(instruction) &&
         llvm::all_of(instruction->operand_values(), [&](const llvm::Value* operand) {
           return is_steady(operand, loop, depth + 1);
         });
}

std::optional<TermId> Reader::read_counter(llvm::PHINode& phi, const llvm::Loop& loop) {
  using namespace llvm::PatternMatch;
  const unsigned bits = bits_of(phi.getType());
  const TermId start = of(phi.getIncomingValueForBlock(loop.getLoopPreheader()));
  llvm::Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());

  const bool is_signed = match(next, m_AShr(m_Specific(&phi), m_ConstantInt())) ||
                         match(next, m_SDiv(m_Specific(&phi), m_StrictlyPositive()));
  if (is_signed || match(next, m_LShr(m_Specific(&phi), m_ConstantInt())) ||
      match(next, m_UDiv(m_Specific(&phi), m_ConstantInt()))) {
    return terms.fresh({Op::shrunk, terms[start].bits, false, {start}, is_signed ? 1 : 0});
  }

  // Follows the next turn's value back to this one's, and adds up what is added on the way.
  TermId stride = terms.constant(bits, 0);
  bool must_fit = false;
  const auto add = [&](Op op, TermId step) {
    stride = terms.make(op, bits, stride, terms.resize(step, bits, true), must_fit);
  };
  while (next != &phi) {
    auto* step = llvm::dyn_cast<llvm::Instruction>(next);
    if (step == nullptr || !loop.contains(step) || bits_of(step->getType()) < bits) {
      return std::nullopt;
    }
    const auto steady = [&](const llvm::Value* value) { return is_steady(value, loop); };
    const bool adds = step->getOpcode() == llvm::Instruction::Add;
    if (auto* address = llvm::dyn_cast<llvm::GEPOperator>(step);
        address != nullptr && llvm::all_of(address->indices(), steady)) {
      add(Op::add, read_step(*address));
      next = address->getPointerOperand();
    } else if (adds || step->getOpcode() == llvm::Instruction::Sub) {
      const unsigned added = adds && steady(step->getOperand(0)) ? 0 : 1;
      if (!steady(step->getOperand(added))) {
        return std::nullopt;
      }
      must_fit |= step->hasNoSignedWrap() && step->getType() == phi.getType();
      add(adds ? Op::add : Op::subtract, of(step->getOperand(added)));
      next = step->getOperand(1 - added);
    } else if (llvm::isa<llvm::TruncInst, llvm::SExtInst, llvm::ZExtInst>(step)) {
      next = step->getOperand(0);  // as in `i += get_global_size(0)` for an `int`
    } else {
      return std::nullopt;
    }
  }
  // A variable that may not wrap has overflowed by the time that the count of turns has.
  const TermId turn = must_fit && bits > 1 && bits < 64
                          ? terms.make(Op::truncate, bits, turns_[&loop], 0, true)
                          : terms.resize(turns_[&loop], bits, false);
  return terms.make(Op::add, bits, start, terms.make(Op::multiply, bits, turn, stride, must_fit),
                    must_fit);
}

}  // namespace ceria::compiler
