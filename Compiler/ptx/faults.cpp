// What checked code does on a GPU when it has a fault, and what the launches after it do.
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/facts.hpp"
#include "Compiler/passes/evolution.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace ceria::compiler {
namespace {

using detail::FaultFlags;

bool is_pending_fault(const llvm::Value& value) {
  return callee_name(value) == pending_fault_symbol;
}

bool is_print(const llvm::Value& value) { return callee_name(value) == "vprintf"; }

llvm::Value* own_number(llvm::IRBuilder<>& builder) {
  return builder.CreateTrunc(launch_field(builder, offsetof(PtxLaunch, number)),
                             builder.getInt32Ty());
}

llvm::Value* stop_flag(llvm::IRBuilder<>& builder) {
  return place_in(builder, offsetof(PtxLaunch, flags), offsetof(FaultFlags, stop));
}

/// A group may wait for ever for what a thread would have done after its fault. So each barrier
/// counts the threads, and if some have ended, the rest look whether there has been a fault.
void end_groups_at_faults(llvm::Function& entry) {
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(entry)) {
    if (callee_name(*call) != ptx_barrier_symbol) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    llvm::Type* number = builder.getInt32Ty();
    llvm::Value* threads = builder.getInt32(1);
    for (const unsigned d : {0, 1, 2}) {
      threads = builder.CreateMul(read_register(builder, "ntid", d), threads);
    }
    llvm::Value* arrived =
        call_function(builder, number, "llvm.nvvm.barrier0.popc", {builder.getInt32(1)});
    only_if(builder, builder.CreateICmpNE(arrived, threads));
    branch_off(builder,
               builder.CreateIsNotNull(builder.CreateLoad(number, stop_flag(builder), true)));
    call->eraseFromParent();
  }
}

/// One look is enough for a turn of a loop, however often that is unrolled.
void merge_reports(llvm::Function& entry) {
  llvm::CallInst* earlier = nullptr;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(entry)) {
    if (!is_pending_fault(*call)) {
      continue;
    }
    if (earlier != nullptr && earlier->getParent() == call->getParent() &&
        earlier->getArgOperand(3) == llvm::ConstantInt::getFalse(entry.getContext())) {
      llvm::IRBuilder<> builder(call);
      llvm::Value* was_clean = earlier->getArgOperand(0);
      call->setArgOperand(0, builder.CreateAnd(was_clean, call->getArgOperand(0)));
      for (const unsigned index : {1, 2}) {
        call->setArgOperand(index, builder.CreateSelect(was_clean, call->getArgOperand(index),
                                                        earlier->getArgOperand(index)));
      }
      earlier->eraseFromParent();
    }
    earlier = call;
  }
}

}  // namespace

void only_if(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  builder.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(condition, &*builder.GetInsertPoint(), false));
}

void branch_off(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(
      condition, &*builder.GetInsertPoint(), true,
      llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1 << 20));
  builder.SetInsertPoint(end);
  builder.SetInsertPoint(builder.CreateRetVoid());
  end->eraseFromParent();
}

// The `exit` keeps the driver from joining this path to another.
void report_and_exit(llvm::IRBuilder<>& builder, llvm::Value* fault) {
  constexpr std::size_t flags = offsetof(PtxLaunch, flags);
  constexpr std::size_t report = offsetof(PtxLaunch, report);
  constexpr auto order = llvm::AtomicOrdering::Monotonic;
  llvm::Instruction* end = &*builder.GetInsertPoint();
  builder.CreateStore(builder.getInt32(1), stop_flag(builder), true);
  llvm::Value* claim =
      builder.CreateAtomicCmpXchg(place_in(builder, flags, offsetof(FaultFlags, launch)),
                                  builder.getInt32(0), own_number(builder), {}, order, order);
  only_if(builder, builder.CreateExtractValue(claim, 1));
  builder.CreateStore(fault, place_in(builder, report, offsetof(FaultFlags, fault)), true);
  builder.CreateStore(own_number(builder), place_in(builder, report, offsetof(FaultFlags, launch)),
                      true);
  builder.SetInsertPoint(end);
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                          "membar.cta; exit;", "~{memory}", true));
}

void skip_after_fault(llvm::Function& entry, Kernel& /*kernel*/) {
  constexpr unsigned most_turns = 4096;
  Evolution analysis(entry);
  const llvm::DominatorTree& dominators = analysis.dominators;
  const auto heads = analysis.long_cycles(most_turns);
  llvm::BasicBlock* gate = nullptr;
  for (llvm::BasicBlock& block : entry) {
    const bool loops = llvm::is_contained(heads, &block);
    if (dominators.isReachableFromEntry(&block) && (loops || llvm::any_of(block, is_print))) {
      llvm::BasicBlock* before = loops ? dominators[&block]->getIDom()->getBlock() : &entry.front();
      gate = gate != nullptr ? dominators.findNearestCommonDominator(gate, before) : before;
    }
  }
  if (gate == nullptr) {
    return;
  }
  // The load comes first, to overlap with the kernel's own. Nothing moves it, or branches for it.
  llvm::IRBuilder<> builder(&*entry.front().getFirstNonPHIOrDbgOrAlloca());
  llvm::Value* number = own_number(builder);
  llvm::Value* flag = place_in(builder, offsetof(PtxLaunch, flags), offsetof(FaultFlags, launch));
  auto* type =
      llvm::FunctionType::get(number->getType(), {number->getType(), flag->getType()}, false);
  const char* const load =
      "{ .reg .pred later; setp.gt.u32 later, $1, 1; mov.u32 $0, 0; @later ld.global.u32 $0, [$2]; "
      "}";
  llvm::CallInst* failed =
      builder.CreateCall(llvm::InlineAsm::get(type, load, "=r,r,l", true), {number, flag});
  const auto print = llvm::find_if(*gate, is_print);
  builder.SetInsertPoint(print != gate->end() ? &*print : gate->getTerminator());
  branch_off(builder, builder.CreateAnd(builder.CreateIsNotNull(failed),
                                        builder.CreateICmpNE(failed, number)));
}

void mark_loops_to_unroll(llvm::Function& entry, Kernel& /*kernel*/) {
  constexpr std::size_t most_instructions = 100;
  const llvm::DominatorTree dominators(entry);
  const llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const auto looks = [&](const llvm::Instruction& call) {
      return is_pending_fault(call) && !loop->isLoopInvariant(call.getOperand(0));
    };
    const std::size_t turns = llvm::count_if(*loop->getHeader(), looks);  // LLVM may have begun
    if (loop->getNumBlocks() == 1 && (turns == 1 || turns == 2) &&
        loop->getHeader()->size() < turns * most_instructions &&
        llvm::hasUnrollTransformation(loop) == llvm::TM_Unspecified) {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", 4 / turns);
    }
  }
}

void report_faults(llvm::Function& entry, Kernel& /*kernel*/) {
  merge_reports(entry);
  bool may_fault = false;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(entry)) {
    if (!is_pending_fault(*call)) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    if (llvm::Value* is_clean = call->getArgOperand(0); is_clean != builder.getTrue()) {
      may_fault = true;
      branch_off(builder, builder.CreateNot(is_clean));
      report_and_exit(builder,
                      encode_fault(builder, call->getArgOperand(1), call->getArgOperand(2)));
    }
    call->eraseFromParent();
  }
  if (may_fault) {
    end_groups_at_faults(entry);
  }
}

}  // namespace ceria::compiler
