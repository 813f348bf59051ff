#include "Compiler/passes/passes.hpp"
#include "Compiler/resources.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

namespace ceria::compiler {
namespace {

bool lacks_functions(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
           !function.getName().starts_with(primitive_prefix);
  });
}

void link_library(llvm::Module& module, llvm::StringRef bitcode) {
  if (!lacks_functions(module)) {
    return;
  }
  auto library = llvm::getLazyBitcodeModule({bitcode, "built-ins"}, module.getContext());
  if (!library) {
    throw std::invalid_argument("a library of built-in functions is not bitcode for this LLVM: " +
                                llvm::toString(library.takeError()));
  }
  // "libclc.NAME" asks for libclc's NAME, where one of ours has taken that name.
  for (const llvm::Function& function : module) {
    llvm::StringRef name = function.getName();
    if (bitcode.data() == resources::libclc.data() && name.consume_front("libclc.")) {
      if (llvm::Function* original = (*library)->getFunction(name)) {
        original->setName(function.getName());
      }
    }
  }
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    throw std::logic_error("cannot link the built-in functions");
  }
}

/// Clang says of every function that it may wait for other work-items. Only a barrier does.
void describe_primitive(llvm::Function& function) {
  function.setDoesNotThrow();
  function.setWillReturn();
  if (function.doesNotAccessMemory()) {
    function.setNotConvergent();
    function.setSpeculatable();
    for (llvm::User* user : function.users()) {
      llvm::cast<llvm::CallInst>(user)->setAttributes({});
    }
  }
}

}  // namespace

void link_builtins(llvm::Module& module, llvm::ArrayRef<llvm::StringRef> libraries,
                   const Machine& machine) {
  llvm::StringSet<> kernels;
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasExternalLinkage()) {
      kernels.insert(function.getName());
    }
  }
  link_library(module, resources::common_builtins);
  for (const llvm::StringRef library : libraries) {
    link_library(module, library);
  }
  link_library(module, resources::libclc);
  // libclc leaves the work-item functions to others, and uses them for its copies.
  link_library(module, resources::common_builtins);

  for (llvm::Function& function : module) {
    function.removeFnAttr("no-builtins");
    function.removeFnAttr("frame-pointer");
    if (function.getName().starts_with(primitive_prefix) && function.isDeclaration()) {
      describe_primitive(function);
    } else if (!function.isDeclaration() && !kernels.contains(function.getName())) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      if (!function.hasFnAttribute(llvm::Attribute::NoInline)) {
        function.addFnAttr(llvm::Attribute::AlwaysInline);
      }
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(llvm::LLVMContext::MD_tbaa, nullptr);
    }
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    // As internal variables, those in local memory would be taken for one work-item's own.
    if (!variable.isDeclaration()) {
      variable.setLinkage(variable.getAddressSpace() == local_space
                              ? llvm::GlobalValue::ExternalLinkage
                              : llvm::GlobalValue::InternalLinkage);
    }
  }
  machine.adopt(module);
  machine.optimise(module, "always-inline,globaldce");
}

}  // namespace ceria::compiler
