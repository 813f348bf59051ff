#include "Compiler/facts/facts.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

namespace ceria::compiler {

void define_integers(llvm::Function& function) {
  for (llvm::Instruction* instruction : all_of_type<llvm::Instruction>(function)) {
    for (llvm::Use& operand : instruction->operands()) {
      llvm::Type* type = operand->getType();
      // Also a vector of undef and poison lanes, for which the call below would give a scalar.
      if (llvm::PatternMatch::match(operand.get(), llvm::PatternMatch::m_Undef())) {
        operand = llvm::Constant::getNullValue(type);
      } else if (auto* lanes = llvm::dyn_cast<llvm::ConstantVector>(operand)) {
        operand = llvm::Constant::replaceUndefsWith(
            lanes, llvm::Constant::getNullValue(type->getScalarType()));
      }
    }
    if (instruction->getType()->isFPOrFPVectorTy()) {
      continue;
    }
    instruction->dropPoisonGeneratingFlags();
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction);
    const bool may_be_unset =
        load != nullptr &&
        llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand(), 0));
    const bool is_of_floats =
        llvm::any_of(instruction->operand_values(),
                     [](const llvm::Value* value) { return value->getType()->isFPOrFPVectorTy(); });
    if (instruction->getType()->isIntOrIntVectorTy() &&
        (may_be_unset || is_of_floats ||
         (load == nullptr && !Query::of(*instruction) &&
          llvm::canCreateUndefOrPoison(llvm::cast<llvm::Operator>(instruction))))) {
      auto* fixed = new llvm::FreezeInst(instruction, "", instruction->getNextNode());
      instruction->replaceUsesWithIf(fixed, [&](llvm::Use& use) { return use.getUser() != fixed; });
    }
  }
}

}  // namespace ceria::compiler
