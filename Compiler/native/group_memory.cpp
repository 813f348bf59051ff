#include "Compiler/client/calling_convention.hpp"
#include "Compiler/native/native.hpp"

namespace ceria::compiler {
namespace {

/// Little enough for any thread, however deep it is in other tasks.
constexpr std::uint64_t most_stack_bytes = 16 << 10;
/// More than a process can address, and small enough that sums of sizes do not overflow.
constexpr std::uint64_t most_bytes = std::uint64_t{1} << 48;

using Places = llvm::DenseMap<const llvm::Value*, llvm::Value*>;

/// `value` with the variables in it replaced, which turns constant expressions into instructions.
llvm::Value* with_places(llvm::Value* value, const Places& places, llvm::IRBuilder<>& builder) {
  if (llvm::Value* place = places.lookup(value)) {
    return place;
  }
  if (!llvm::isa<llvm::ConstantExpr, llvm::ConstantAggregate>(value)) {
    return value;
  }
  auto* constant = llvm::cast<llvm::Constant>(value);
  std::vector<llvm::Value*> operands;
  for (llvm::Value* operand : constant->operands()) {
    operands.push_back(with_places(operand, places, builder));
  }
  if (llvm::equal(operands, constant->operand_values())) {
    return value;
  }
  if (auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(constant)) {
    llvm::Instruction* instruction = expression->getAsInstruction();
    llvm::copy(operands, instruction->op_begin());
    return builder.Insert(instruction);
  }
  llvm::Value* whole = llvm::PoisonValue::get(value->getType());
  for (unsigned i = 0; i < operands.size(); ++i) {
    whole = value->getType()->isVectorTy() ? builder.CreateInsertElement(whole, operands[i], i)
                                           : builder.CreateInsertValue(whole, operands[i], i);
  }
  return whole;
}

}  // namespace

void place_in_group_memory(llvm::Function& function, Kernel& kernel) {
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  const auto check = [&](std::uint64_t bytes) {
    if (bytes > most_bytes) {
      throw NotTaken(kernel.place + ": the arrays of " + kernel.name + " fit in no memory");
    }
    return bytes;
  };

  llvm::IRBuilder<> builder(&function.front().front());
  llvm::Value* const memory =
      call_function(builder, builder.getPtrTy(local_space), "__ceria_group_memory_0");
  std::uint64_t used = 0;
  const auto take = [&](std::uint64_t bytes, llvm::Align alignment) {
    const std::uint64_t offset = llvm::alignTo(used, alignment);
    used = check(offset + bytes);
    return at_offset(builder, memory, offset);
  };

  Places places;
  const std::vector<llvm::GlobalVariable*> variables = variables_of(function);
  for (const llvm::GlobalVariable* variable : variables) {
    if (variable->getAddressSpace() == local_space && !variable->isDeclaration()) {
      places[variable] = take(layout.getTypeAllocSize(variable->getValueType()),
                              layout.getPreferredAlign(variable));
    }
  }

  // With barriers, each work-item needs its own arrays. Without, one set serves them in turn.
  const bool has_barriers = !barrier_blocks(function).empty();
  std::uint64_t stack_bytes = 0;
  for (llvm::AllocaInst* array : all_of_type<llvm::AllocaInst>(function)) {
    const std::uint64_t bytes = array->getAllocationSize(layout).value();
    if (has_barriers || stack_bytes + bytes <= most_stack_bytes) {
      stack_bytes = check(stack_bytes + bytes);
    } else {
      places[array] = builder.CreateAddrSpaceCast(take(bytes, array->getAlign()), array->getType());
      function.addFnAttr(shares_private_arrays);
    }
  }

  // CUDA's `extern __shared__` arrays all start where the launch's local memory does.
  kernel.native.group_bytes = llvm::alignTo(used, local_alignment);
  for (const llvm::GlobalVariable* variable : variables) {
    if (variable->getAddressSpace() == local_space && variable->isDeclaration()) {
      places[variable] = at_offset(builder, memory, kernel.native.group_bytes);
    }
  }

  llvm::DenseMap<llvm::Value*, llvm::Value*> replaced;
  for (llvm::Instruction* instruction : all_of_type<llvm::Instruction>(function)) {
    for (llvm::Use& operand : instruction->operands()) {
      if (llvm::isa<llvm::Constant, llvm::AllocaInst>(operand.get())) {
        llvm::Value*& replacement = replaced[operand];
        replacement = replacement != nullptr ? replacement : with_places(operand, places, builder);
        operand = replacement;
      }
    }
  }
  for (llvm::AllocaInst* array : all_of_type<llvm::AllocaInst>(function)) {
    if (array->use_empty()) {
      array->eraseFromParent();
    }
  }
}

}  // namespace ceria::compiler
