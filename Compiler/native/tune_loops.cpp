#include "Compiler/native/group_frame.hpp"
#include "Compiler/native/native.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace ceria::compiler {
namespace {

/// Moves what is the same for a whole row out of the start of its loop. LLVM would not: it cannot
/// tell that some work-item runs the block, or that no other work-item may write what it loads.
void hoist_row_values(const ItemLoop& loop) {
  const auto is_outside = [&](const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction == nullptr ||
           !loop.blocks.contains(const_cast<llvm::BasicBlock*>(instruction->getParent()));
  };
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(*loop.first)) {
    if (instruction.mayHaveSideEffects() || instruction.isTerminator()) {
      return;
    }
    if (!llvm::isa<llvm::PHINode>(instruction) &&
        llvm::all_of(instruction.operand_values(), is_outside)) {
      instruction.moveBefore(loop.before->getTerminator());
    }
  }
}

bool is_local(const llvm::Value* address) {
  return llvm::getUnderlyingObject(address, 0)->getType()->getPointerAddressSpace() == local_space;
}

/// Only this thread can reach the group's local memory, so its atomics need no lock.
void unlock_local_atomic(llvm::Instruction& instruction) {
  if (auto* change = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    if (is_local(change->getPointerOperand())) {
      llvm::lowerAtomicRMWInst(change);
    }
  } else if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    if (is_local(swap->getPointerOperand())) {
      llvm::lowerAtomicCmpXchgInst(swap);
    }
  }
}

}  // namespace

void tune_item_loop(const ItemLoop& loop, bool shares_arrays) {
  llvm::LLVMContext& context = loop.latch->getContext();
  const auto property = [&](const char* name, llvm::Metadata* value) {
    return llvm::MDNode::get(context, {llvm::MDString::get(context, name), value});
  };
  // Groups are often only one vector wide.
  std::vector<llvm::Metadata*> properties{
      property("llvm.loop.interleave.count",
               llvm::ConstantAsMetadata::get(llvm::IRBuilder<>(context).getInt32(1)))};

  std::vector<llvm::Instruction*> accesses;
  for (llvm::BasicBlock* block : loop.blocks) {
    for (llvm::Instruction& instruction : *block) {
      if (instruction.mayReadOrWriteMemory()) {
        accesses.push_back(&instruction);
      }
    }
  }
  const bool independent = !shares_arrays && llvm::none_of(accesses, [](llvm::Instruction* access) {
    return access->isAtomic() || access->isVolatile();
  });
  if (independent) {
    llvm::MDNode* group = llvm::MDNode::getDistinct(context, {});
    for (llvm::Instruction* access : accesses) {
      access->setMetadata(llvm::LLVMContext::MD_access_group, group);
    }
    properties.push_back(property("llvm.loop.parallel_accesses", group));
    hoist_row_values(loop);
  } else {
    llvm::for_each(accesses, [](llvm::Instruction* access) { unlock_local_atomic(*access); });
  }
  describe_loop(*loop.latch, properties);
}

}  // namespace ceria::compiler
