#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {
namespace {

void make_inlinable(llvm::Function& function) {
  function.setCallingConv(llvm::CallingConv::C);
  function.setComdat(nullptr);
  function.setLinkage(llvm::GlobalValue::InternalLinkage);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  function.removeFnAttr(llvm::Attribute::NoInline);
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    call->setCallingConv(llvm::CallingConv::C);
    call->removeFnAttr(llvm::Attribute::NoInline);
  }
}

/// To LLVM, `restrict` also says that no call changes the memory. At a barrier other work-items do.
void drop_restrict(llvm::Function& function) {
  for (llvm::Argument& argument : function.args()) {
    argument.removeAttr(llvm::Attribute::NoAlias);
  }
}

bool has_barriers(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() && (function.getName().contains("barrier") ||
                                        function.getName().contains("wait_group_events"));
  });
}

}  // namespace

void flatten_kernels(llvm::Module& module, std::size_t kernels, const Machine& machine) {
  if (llvm::NamedMDNode* marks = module.getNamedMetadata("nvvm.annotations")) {
    marks->eraseFromParent();
  }
  for (const char* list : {"llvm.used", "llvm.compiler.used"}) {
    if (llvm::GlobalVariable* kept = module.getNamedGlobal(list)) {
      kept->eraseFromParent();
    }
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.isDeclaration() && !variable.hasAppendingLinkage()) {
      variable.setComdat(nullptr);
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  const bool barriers = has_barriers(module);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      make_inlinable(function);
    }
    if (barriers) {
      drop_restrict(function);
    }
  }
  for (std::size_t i = 0; i < kernels; ++i) {
    module.getFunction(kernel_symbol(i))->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  machine.optimise(module,
                   "globaldce,function(sroa),always-inline,globaldce,"
                   "function(sroa,instsimplify,simplifycfg),globaldce");
}

}  // namespace ceria::compiler
