#pragma once

#include "Compiler/ir.hpp"

#include <llvm-c/TargetMachine.h>

#include <memory>
#include <string>

namespace ceria::compiler {

/// One of LLVM's targets. It is used through LLVM's C interface, which changes little from one
/// version to the next and is quick to compile.
class Machine {
 public:
  Machine(std::string triple, std::string cpu, std::string features,
          LLVMCodeModel model = LLVMCodeModelDefault);

  /// Makes a module and all its functions this machine's.
  void adopt(llvm::Module& module) const;

  /// Runs LLVM's own passes, named as for `opt -passes`.
  void optimise(llvm::Module& module, const char* passes) const;

  std::string emit(llvm::Module& module, LLVMCodeGenFileType type) const;

 private:
  std::string triple_;
  std::string cpu_;
  std::string features_;
  std::unique_ptr<LLVMOpaqueTargetMachine, void (*)(LLVMTargetMachineRef)> machine_;
};

/// Call once, before making a `Machine`.
void start_llvm();

}  // namespace ceria::compiler
