#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {
namespace {

bool reveals_groups(const llvm::CallInst* call) {
  const llvm::StringRef name = callee_name(*call);
  return name.contains("local_") || name.contains("group") || name.contains("barrier");
}

}  // namespace

void describe_groups(llvm::Function& function, Kernel& kernel) {
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  bool uses_local = llvm::any_of(kernel.parameters, [](const Parameter& parameter) {
    return parameter.kind == Parameter::Kind::local;
  });
  for (llvm::GlobalVariable* variable : variables_of(function)) {
    if (variable->getAddressSpace() == local_space) {
      uses_local = true;
      kernel.has_dynamic_shared |= variable->isDeclaration();
      kernel.static_local_memory =
          llvm::alignTo(kernel.static_local_memory, variable->getAlign().valueOrOne()) +
          layout.getTypeAllocSize(variable->getValueType());
    }
  }
  kernel.sees_groups |= uses_local || kernel.required_group[0] != 0 ||
                        llvm::any_of(all_of_type<llvm::CallInst>(function), reveals_groups);
}

}  // namespace ceria::compiler
