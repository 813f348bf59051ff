#include "Compiler/native/native.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ceria::compiler {

void skip_full_masks(llvm::Function& function, Kernel& /*kernel*/) {
  for (llvm::IntrinsicInst* access : all_of_type<llvm::IntrinsicInst>(function)) {
    const bool stores = access->getIntrinsicID() == llvm::Intrinsic::masked_store;
    if (!stores && access->getIntrinsicID() != llvm::Intrinsic::masked_load) {
      continue;
    }
    llvm::Value* const is_full =
        llvm::IRBuilder<>(access).CreateAndReduce(access->getArgOperand(stores ? 3 : 2));
    llvm::Instruction* after_full = nullptr;
    llvm::Instruction* after_partial = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(is_full, access, &after_full, &after_partial);
    llvm::IRBuilder<> full(after_full);
    if (stores) {
      full.CreateAlignedStore(access->getArgOperand(0), access->getArgOperand(1), llvm::Align(1));
    } else {
      llvm::PHINode* const either = llvm::IRBuilder<>(access).CreatePHI(access->getType(), 2);
      access->replaceAllUsesWith(either);
      either->addIncoming(
          full.CreateAlignedLoad(access->getType(), access->getArgOperand(0), llvm::Align(1)),
          after_full->getParent());
      either->addIncoming(access, after_partial->getParent());
    }
    access->moveBefore(after_partial);
  }
}

}  // namespace ceria::compiler
