#include "Compiler/ir.hpp"

#include <llvm-c/Core.h>
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/front/files.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ceria::compiler {

std::string place_in_source(const llvm::Instruction& instruction) {
  const llvm::DILocation* place = instruction.getDebugLoc();
  while (place != nullptr && (place->getFilename().starts_with(own_headers_path) ||
                              place->getFilename().ends_with("ceria/reduce.h"))) {
    place = place->getInlinedAt();
  }
  if (place != nullptr && place->getLine() != 0) {
    return place->getFilename().str() + ":" + std::to_string(place->getLine());
  }
  const llvm::DISubprogram* kernel = instruction.getFunction()->getSubprogram();
  return kernel != nullptr ? kernel->getFilename().str() + ":" + std::to_string(kernel->getLine())
                           : instruction.getModule()->getSourceFileName();
}

NotTaken::NotTaken(const llvm::Instruction& where, const std::string& reason)
    : std::runtime_error(place_in_source(where) + ": " + reason) {}

std::optional<Query> Query::of(const llvm::Value& value) {
  static constexpr std::array<llvm::StringLiteral, group_memory + 1> names{
      "global_id_",   "local_id_",      "group_id_",   "group_size_", "group_count_",
      "global_size_", "global_offset_", "dimensions_", "exact_sums_", "group_memory_"};
  llvm::StringRef name = callee_name(value);
  if (name.consume_front(primitive_prefix)) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (name.drop_back() == names[i]) {
        return Query{static_cast<Kind>(i), static_cast<unsigned>(name.back() - '0')};
      }
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> Query::place_in_grid() const {
  const std::size_t within = dimension * sizeof(std::uint64_t);
  switch (kind) {
    case group_size:
      return offsetof(Grid, group_size) + within;
    case group_count:
      return offsetof(Grid, group_count) + within;
    case global_size:
      return offsetof(Grid, size) + within;
    case global_offset:
      return offsetof(Grid, offset) + within;
    case dimensions:
      return offsetof(Grid, dimensions);
    case exact_sums:
      return offsetof(Grid, exact_sums);
    default:
      return std::nullopt;
  }
}

void heed_only_errors(llvm::LLVMContext& context) {
  LLVMContextSetDiagnosticHandler(
      llvm::wrap(&context),
      [](LLVMDiagnosticInfoRef diagnostic, void* /*data*/) {
        if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
          llvm::report_fatal_error(LLVMGetDiagInfoDescription(diagnostic));
        }
      },
      nullptr);
}

llvm::CallInst* call_function(llvm::IRBuilder<>& builder, llvm::Type* result,
                              const llvm::Twine& name, llvm::ArrayRef<llvm::Value*> arguments) {
  std::vector<llvm::Type*> types(arguments.size());
  llvm::transform(arguments, types.begin(), [](llvm::Value* value) { return value->getType(); });
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name.str(), llvm::FunctionType::get(result, types, false)),
      arguments);
}

llvm::CallInst* call_primitive(llvm::IRBuilder<>& builder, llvm::StringRef name,
                               llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::CallInst* call = call_function(builder, builder.getVoidTy(), name, arguments);
  auto* declared = llvm::cast<llvm::Function>(call->getCalledOperand());
  declared->setOnlyAccessesInaccessibleMemory();
  declared->setDoesNotThrow();
  declared->setWillReturn();
  return call;
}

llvm::StringRef callee_name(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const auto* callee = call ? llvm::dyn_cast<llvm::Function>(call->getCalledOperand()) : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

void describe_loop(llvm::BranchInst& latch, llvm::ArrayRef<llvm::Metadata*> more) {
  llvm::LLVMContext& context = latch.getContext();
  std::vector<llvm::Metadata*> properties{
      nullptr,
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))};
  llvm::append_range(properties, more);
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, properties);
  loop->replaceOperandWith(0, loop);
  latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

void move_variables(llvm::Function& function, llvm::IRBuilder<>& builder) {
  for (llvm::AllocaInst* variable : all_of_type<llvm::AllocaInst>(function)) {
    variable->removeFromParent();
    builder.Insert(variable);
  }
}

std::uint64_t private_array_bytes(llvm::Function& function) {
  std::uint64_t bytes = 0;
  for (const llvm::AllocaInst* array : all_of_type<llvm::AllocaInst>(function)) {
    bytes = llvm::SaturatingAdd<std::uint64_t>(
        bytes, array->getAllocationSize(function.getParent()->getDataLayout()).value());
  }
  return bytes;
}

std::vector<llvm::GlobalVariable*> variables_of(llvm::Instruction& instruction) {
  std::vector<llvm::GlobalVariable*> variables;
  llvm::SmallSetVector<llvm::User*, 8> users;
  users.insert(&instruction);
  for (std::size_t i = 0; i < users.size(); ++i) {
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(users[i])) {
      variables.push_back(variable);
    }
    for (llvm::Value* operand : users[i]->operands()) {
      if (llvm::isa<llvm::GlobalVariable, llvm::ConstantExpr, llvm::ConstantAggregate>(operand)) {
        users.insert(llvm::cast<llvm::User>(operand));
      }
    }
  }
  return variables;
}

std::vector<llvm::GlobalVariable*> variables_of(llvm::Function& function) {
  llvm::SetVector<llvm::GlobalVariable*> variables;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::GlobalVariable* variable : variables_of(instruction)) {
      variables.insert(variable);
    }
  }
  return {variables.begin(), variables.end()};
}

llvm::Function* copy_with_parameters(llvm::Function& function, std::size_t count,
                                     llvm::Type* type) {
  std::vector<llvm::Type*> types = function.getFunctionType()->params();
  types.resize(types.size() + count, type);
  llvm::Function* copy =
      llvm::Function::Create(llvm::FunctionType::get(function.getReturnType(), types, false),
                             function.getLinkage(), "", function.getParent());
  llvm::ValueToValueMapTy copies;
  for (const llvm::Argument& argument : function.args()) {
    copies[&argument] = copy->getArg(argument.getArgNo());
  }
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(copy, &function, copies, llvm::CloneFunctionChangeType::LocalChangesOnly,
                          returns);
  return copy;
}

}  // namespace ceria::compiler
