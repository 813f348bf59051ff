#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {

void settle_fusion(llvm::Function& function, Kernel& /*kernel*/) {
  for (llvm::IntrinsicInst* call : all_of_type<llvm::IntrinsicInst>(function)) {
    if (call->getIntrinsicID() == llvm::Intrinsic::fmuladd) {
      call->setCalledFunction(llvm::Intrinsic::getDeclaration(
          function.getParent(), llvm::Intrinsic::fma, call->getType()));
    }
  }
}

}  // namespace ceria::compiler
