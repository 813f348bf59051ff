#include "Compiler/passes/passes.hpp"

namespace ceria::compiler {
namespace {

/// Works out a constant with `argument` in place of `variable`. Null if it does not use that.
// NOLINTNEXTLINE(misc-no-recursion): as deep as one expression
llvm::Value* substitute(llvm::IRBuilder<>& builder, llvm::Value* value, llvm::Value* variable,
                        llvm::Value* argument) {
  const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value);
  if (expression == nullptr) {
    return value == variable ? argument : nullptr;
  }
  llvm::Instruction* copy = nullptr;
  for (const llvm::Use& operand : expression->operands()) {
    if (llvm::Value* changed = substitute(builder, operand, variable, argument)) {
      copy = copy != nullptr ? copy : expression->getAsInstruction();
      copy->setOperand(operand.getOperandNo(), changed);
    }
  }
  return copy != nullptr ? builder.Insert(copy) : nullptr;
}

void replace_variable(llvm::Function& function, llvm::GlobalVariable& variable,
                      llvm::Argument& argument, const std::string& name) {
  llvm::IRBuilder<> builder(&*function.front().getFirstNonPHIOrDbgOrAlloca());
  llvm::DenseMap<llvm::Value*, llvm::Value*> known;  // a phi needs one value for each block
  for (llvm::Instruction* instruction : all_of_type<llvm::Instruction>(function)) {
    for (llvm::Use& operand : instruction->operands()) {
      const auto [entry, is_new] = known.try_emplace(operand, nullptr);
      entry->second = is_new ? substitute(builder, operand, &variable, &argument) : entry->second;
      if (entry->second != nullptr) {
        operand = entry->second;
      }
    }
    if (llvm::is_contained(variables_of(*instruction), &variable)) {
      throw NotTaken(*instruction, "another variable holds the address of " + name);
    }
  }
}

}  // namespace

void pass_symbols(llvm::Function& function, Kernel& kernel) {
  const auto is_symbol = [](const Parameter& parameter) { return parameter.variable_bytes != 0; };
  const std::size_t count = llvm::count_if(kernel.parameters, is_symbol);
  if (count == 0) {
    return;
  }
  llvm::Function* copy =
      copy_with_parameters(function, count, llvm::PointerType::get(function.getContext(), 0));
  try {
    for (std::size_t index = 0; index < count; ++index) {
      const std::string& name = kernel.parameters[kernel.parameters.size() - count + index].name;
      if (llvm::GlobalVariable* variable =
              copy->getParent()->getNamedGlobal(stand_in_symbol(name))) {
        replace_variable(*copy, *variable, *copy->getArg(function.arg_size() + index), name);
      }
    }
  } catch (const NotTaken&) {
    copy->eraseFromParent();
    throw;
  }
  copy->takeName(&function);
  function.eraseFromParent();
}

}  // namespace ceria::compiler
