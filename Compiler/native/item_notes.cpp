#include "Compiler/native/native.hpp"

namespace ceria::compiler {

void drop_item_notes(llvm::Function& function, Kernel& /*kernel*/) {
  for (llvm::Instruction* instruction : all_of_type<llvm::Instruction>(function)) {
    instruction->setMetadata(llvm::LLVMContext::MD_alias_scope, nullptr);
    instruction->setMetadata(llvm::LLVMContext::MD_noalias, nullptr);
    if (instruction->isLifetimeStartOrEnd() ||
        llvm::isa<llvm::NoAliasScopeDeclInst, llvm::AssumeInst>(instruction)) {
      instruction->eraseFromParent();
    }
  }
}

}  // namespace ceria::compiler
