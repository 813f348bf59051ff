#include "Compiler/passes/passes.hpp"

#include <llvm/Demangle/Demangle.h>

namespace ceria::compiler {
namespace {

std::string plain_name(llvm::StringRef symbol) {
  const std::string name = llvm::demangle(symbol.str());
  return name.substr(0, name.find('('));
}

void screen_call(const llvm::CallInst& call) {
  if (call.isInlineAsm()) {
    throw NotTaken(call, "inline assembly is for one kind of processor");
  }
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) {
    throw NotTaken(call, "a call through a pointer, or with other types than the function has");
  }
  const std::string name = plain_name(callee->getName());
  if (!callee->isDeclaration()) {
    throw NotTaken(call, name + " is recursive, or takes any number of arguments");
  }
  if (callee->isTargetIntrinsic()) {
    throw NotTaken(call, name + " is for one kind of processor");
  }
  if (llvm::StringRef(name).contains("_image") || name == "__translate_sampler_initializer") {
    throw NotTaken(call, "images and samplers need an OpenCL driver");
  }
}

void screen_variable(const llvm::Instruction& user, const llvm::GlobalVariable& variable) {
  // A CUDA `__constant__` without a value is one that the host is to fill.
  const bool has_value =
      variable.hasInitializer() && !(variable.isExternallyInitialized() &&
                                     (variable.getInitializer()->isNullValue() ||
                                      llvm::isa<llvm::UndefValue>(variable.getInitializer())));
  const bool is_fixed =
      has_value && (variable.isConstant() || variable.getAddressSpace() == constant_space);
  if (!is_fixed && variable.getAddressSpace() != local_space) {
    const std::string name = plain_name(variable.getName());
    throw NotTaken(user, name + " is a variable that outlives the kernel, or is set from outside" +
                             (variable.isExternallyInitialized()
                                  ? "; give it a buffer with ceria::symbol(\"" + name + "\", ...)"
                                  : ""));
  }
}

}  // namespace

void screen_kernel(llvm::Function& function, Kernel& kernel) {
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind == Parameter::Kind::unsupported) {
      throw NotTaken(kernel.place + ": the parameter " + parameter.name + " of " + kernel.name +
                     " is of type " + parameter.type_name + ", which needs a driver's compiler");
    }
  }
  if (function.arg_size() != kernel.parameters.size()) {
    throw NotTaken(kernel.place + ": " + kernel.name + " has a parameter without any bytes");
  }
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      screen_call(*call);
    }
    const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (array != nullptr && !array->isStaticAlloca()) {
      throw NotTaken(instruction, "an array whose size is not a constant");
    }
    for (const llvm::GlobalVariable* variable : variables_of(instruction)) {
      screen_variable(instruction, *variable);
    }
  }
}

void screen_calls(llvm::Function& function, Kernel& /*kernel*/) {
  for (const llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    const llvm::Function* callee = call->getCalledFunction();
    if (callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic() &&
        !callee->getName().starts_with(primitive_prefix)) {
      throw NotTaken(*call, llvm::demangle(callee->getName().str()) +
                                " is neither defined in the file nor part of OpenCL C 1.2");
    }
  }
}

}  // namespace ceria::compiler
