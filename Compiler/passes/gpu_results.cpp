#include "Compiler/passes/passes.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace ceria::compiler {
namespace {

void clamp_shift(llvm::BinaryOperator& shift) {
  llvm::IRBuilder<> builder(&shift);
  llvm::Type* type = shift.getType();
  llvm::Value* most = llvm::ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  llvm::Value* fits = builder.CreateICmpULE(shift.getOperand(1), most);
  llvm::Value* beyond = shift.getOpcode() == llvm::Instruction::AShr
                            ? builder.CreateAShr(shift.getOperand(0), most)
                            : llvm::Constant::getNullValue(type);
  shift.replaceAllUsesWith(builder.CreateSelect(fits, builder.Insert(shift.clone()), beyond));
  shift.eraseFromParent();
}

void convert_through_int(llvm::IntrinsicInst& conversion) {
  llvm::IRBuilder<> builder(&conversion);
  llvm::Value* number = conversion.getArgOperand(0);
  llvm::Value* wide = builder.CreateIntrinsic(
      conversion.getIntrinsicID(),
      {conversion.getType()->getWithNewBitWidth(32), number->getType()}, {number});
  conversion.replaceAllUsesWith(builder.CreateTrunc(wide, conversion.getType()));
  conversion.eraseFromParent();
}

}  // namespace

void define_as_on_gpu(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::BinaryOperator* operation : all_of_type<llvm::BinaryOperator>(function)) {
      if (operation->isShift()) {
        clamp_shift(*operation);
      }
    }
    for (llvm::IntrinsicInst* call : all_of_type<llvm::IntrinsicInst>(function)) {
      const llvm::Intrinsic::ID id = call->getIntrinsicID();
      if ((id == llvm::Intrinsic::fptosi_sat || id == llvm::Intrinsic::fptoui_sat) &&
          call->getType()->getScalarSizeInBits() < 32) {
        convert_through_int(*call);
      }
    }
  }
}

}  // namespace ceria::compiler
