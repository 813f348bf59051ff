#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {

// The optimiser removes the copy again unless the kernel changes it.
void copy_struct_arguments(llvm::Function& function, Kernel& /*kernel*/) {
  llvm::IRBuilder<> builder(&function.front().front());
  for (llvm::Argument& argument : function.args()) {
    if (!argument.hasByValAttr()) {
      continue;
    }
    llvm::Type* type = argument.getParamByValType();
    llvm::AllocaInst* copy = builder.CreateAlloca(type);
    copy->setAlignment(std::max(copy->getAlign(), argument.getParamAlign().valueOrOne()));
    argument.replaceAllUsesWith(copy);
    builder.CreateMemCpy(copy, copy->getAlign(), &argument, copy->getAlign(),
                         function.getParent()->getDataLayout().getTypeAllocSize(type));
  }
}

void pass_structs_by_address(llvm::Function& function, Kernel& /*kernel*/) {
  for (llvm::Argument& argument : function.args()) {
    if (argument.hasByValAttr()) {
      argument.removeAttr(llvm::Attribute::ByVal);
      argument.addAttr(llvm::Attribute::NoAlias);
      argument.addAttr(llvm::Attribute::ReadOnly);
    }
  }
}

}  // namespace ceria::compiler
