#include "Compiler/machine.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>

namespace ceria::compiler {
namespace {

[[noreturn]] void throw_message(char* message, void (*dispose)(char*)) {
  const std::unique_ptr<char, void (*)(char*)> owned(message, dispose);
  throw std::runtime_error(std::string("LLVM: ") + message);
}

LLVMTargetRef find_target(const std::string& triple) {
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple.c_str(), &target, &message) != 0) {
    throw_message(message, LLVMDisposeMessage);
  }
  return target;
}

}  // namespace

void start_llvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // In a loop marked as parallel, LLVM would join strided accesses by moving them past others of
  // the same iteration. That is wrong when one buffer is passed for two parameters.
  const std::array options{"ceria-compiler", "-enable-interleaved-mem-accesses=false"};
  LLVMParseCommandLineOptions(options.size(), options.data(), "");
}

Machine::Machine(std::string triple, std::string cpu, std::string features, LLVMCodeModel model)
    : triple_(std::move(triple)),
      cpu_(std::move(cpu)),
      features_(std::move(features)),
      machine_(LLVMCreateTargetMachine(find_target(triple_), triple_.c_str(), cpu_.c_str(),
                                       features_.c_str(), LLVMCodeGenLevelAggressive, LLVMRelocPIC,
                                       model),
               LLVMDisposeTargetMachine) {}

void Machine::adopt(llvm::Module& module) const {
  module.setTargetTriple(triple_);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine_.get());
  LLVMSetModuleDataLayout(llvm::wrap(&module), layout);
  LLVMDisposeTargetData(layout);
  for (llvm::Function& function : module) {
    if (!function.isIntrinsic()) {
      function.addFnAttr("target-cpu", cpu_);
      function.addFnAttr("target-features", features_);
    }
  }
}

void Machine::optimise(llvm::Module& module, const char* passes) const {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes, machine_.get(), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) {
    throw_message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  }
}

std::string Machine::emit(llvm::Module& module, LLVMCodeGenFileType type) const {
  LLVMMemoryBufferRef buffer = nullptr;
  char* message = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), llvm::wrap(&module), type, &message,
                                          &buffer) != 0) {
    throw_message(message, LLVMDisposeMessage);
  }
  std::string bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return bytes;
}

}  // namespace ceria::compiler
