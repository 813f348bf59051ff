// Lets one block of threads run several work-groups, one after another.
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/passes/evolution.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ceria::compiler {
namespace {

/// A longer kernel gains nothing, and its blocks would end less evenly.
bool is_brief(llvm::Function& entry) {
  constexpr unsigned most_instructions = 400;
  constexpr unsigned most_turns = 8;
  return entry.getInstructionCount() <= most_instructions &&
         Evolution(entry).long_cycles(most_turns).empty();
}

}  // namespace

void stride_over_groups(llvm::Function& entry, Kernel& kernel) {
  std::vector<llvm::CallInst*> reads = all_of_type<llvm::CallInst>(entry);
  llvm::erase_if(reads,
                 [](auto* call) { return callee_name(*call) != register_symbol("ctaid", 0); });
  // One that talks may count on a warp's lock step, and a warp need not start a later turn
  // together.
  const bool keeps_to_itself = !kernel.sees_groups && !kernel.facts.gathers && !kernel.facts.talks;
  if (reads.empty() || !keeps_to_itself || !is_brief(entry)) {
    return;
  }
  llvm::LLVMContext& context = entry.getContext();
  llvm::BasicBlock* body = &entry.front();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", &entry, body));
  move_variables(entry, builder);
  llvm::PHINode* group = llvm::PHINode::Create(builder.getInt32Ty(), 2, "", &body->front());
  group->addIncoming(read_register(builder, "ctaid", 0), builder.GetInsertBlock());
  builder.CreateBr(body);
  for (llvm::CallInst* read : reads) {
    read->replaceAllUsesWith(group);
    read->eraseFromParent();
  }

  auto* latch = llvm::BasicBlock::Create(context, "", &entry);
  for (llvm::ReturnInst* end : all_of_type<llvm::ReturnInst>(entry)) {
    llvm::ReplaceInstWithInst(end, llvm::BranchInst::Create(latch));
  }
  auto* done = llvm::BasicBlock::Create(context, "", &entry);
  llvm::ReturnInst::Create(context, done);
  builder.SetInsertPoint(latch);
  llvm::Value* next = builder.CreateAdd(group, read_register(builder, "nctaid", 0));
  group->addIncoming(next, latch);
  llvm::Value* groups =
      builder.CreateTrunc(launch_field(builder, offsetof(PtxLaunch, groups)), next->getType());
  describe_loop(*builder.CreateCondBr(builder.CreateICmpULT(next, groups), body, done));
}

}  // namespace ceria::compiler
