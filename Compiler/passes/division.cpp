#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {
namespace {

void guard_division(llvm::BinaryOperator& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  // An operand that was never set must have the same value in the test as in the division.
  const auto fix = [&](unsigned index) {
    llvm::Value* operand = division.getOperand(index);
    const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
    const bool is_set = constant != nullptr && !llvm::isa<llvm::UndefValue>(constant) &&
                        !constant->containsUndefOrPoisonElement();
    division.setOperand(index, is_set ? operand : builder.CreateFreeze(operand));
    return division.getOperand(index);
  };
  const auto never = [](llvm::Value* condition) {
    return llvm::isa<llvm::Constant>(condition) &&
           llvm::cast<llvm::Constant>(condition)->isNullValue();
  };

  llvm::Value* divisor = fix(1);
  llvm::Value* faults = builder.CreateIsNull(divisor);
  if (division.getOpcode() == llvm::Instruction::SDiv ||
      division.getOpcode() == llvm::Instruction::SRem) {
    llvm::Value* negates = builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
    if (!never(negates)) {
      const auto least = llvm::APInt::getSignedMinValue(type->getScalarSizeInBits());
      llvm::Value* is_least = builder.CreateICmpEQ(fix(0), llvm::ConstantInt::get(type, least));
      faults = builder.CreateOr(faults, builder.CreateAnd(negates, is_least));
    }
  }
  if (!never(faults)) {
    division.setOperand(1, builder.CreateSelect(faults, llvm::ConstantInt::get(type, 1), divisor));
  }
}

}  // namespace

void guard_divisions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    // Clang has made poison of a constant such as 1 / 0, which would take its access with it.
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      for (llvm::Use& operand : instruction.operands()) {
        if (llvm::isa<llvm::PoisonValue>(operand) && operand->getType()->isIntegerTy()) {
          operand = llvm::Constant::getNullValue(operand->getType());
        }
      }
    }
    for (llvm::BinaryOperator* operation : all_of_type<llvm::BinaryOperator>(function)) {
      if (operation->isIntDivRem()) {
        guard_division(*operation);
      }
    }
  }
}

}  // namespace ceria::compiler
