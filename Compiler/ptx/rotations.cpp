#include "Compiler/ptx/ptx.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ceria::compiler {

// As assembly, since LLVM would remove any `and` of its own as needless.
void mask_rotations(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::IntrinsicInst* call : all_of_type<llvm::IntrinsicInst>(function)) {
      const bool rotates = call->getIntrinsicID() == llvm::Intrinsic::fshl ||
                           call->getIntrinsicID() == llvm::Intrinsic::fshr;
      if (!rotates || !call->getType()->isIntOrIntVectorTy(64) ||
          llvm::isa<llvm::Constant>(call->getArgOperand(2))) {
        continue;
      }
      llvm::IRBuilder<> builder(call);
      auto* mask = llvm::InlineAsm::get(
          llvm::FunctionType::get(builder.getInt64Ty(), {builder.getInt64Ty()}, false),
          "and.b64 $0, $1, 63;", "=l,l", false);
      llvm::Value* count = call->getArgOperand(2);
      if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(count->getType())) {
        for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
          count = builder.CreateInsertElement(
              count, builder.CreateCall(mask, builder.CreateExtractElement(count, lane)), lane);
        }
      } else {
        count = builder.CreateCall(mask, count);
      }
      call->setArgOperand(2, count);
    }
  }
}

}  // namespace ceria::compiler
