// What checked code does on a GPU when it has a fault, and what the launches after it do.
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/facts.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace ceria::compiler {
namespace {

using detail::FaultFlags;
using detail::FaultReport;

constexpr const char* vote_code =
    "{ .reg .pred mine, any; setp.ne.u32 mine, $1, 0; barrier.red.or.pred any, 0, mine; "
    "selp.u32 $0, 1, 0, any; }";

/// A barrier that the threads of a warp may reach in different places. Returns whether any of the
/// block's has had a fault.
llvm::Value* vote(llvm::IRBuilder<>& builder, bool has_fault) {
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty()}, false);
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(type, vote_code, "=r,r,~{memory}", true), builder.getInt32(has_fault));
  call->setConvergent();
  call->setDoesNotThrow();
  return builder.CreateIsNotNull(call);
}

bool is_pending_fault(const llvm::Value& value) {
  return callee_name(value) == pending_fault_symbol;
}

bool is_print(const llvm::Value& value) { return callee_name(value) == "vprintf"; }

bool is_vote(const llvm::CallInst* call) {
  const auto* code = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
  return code != nullptr && code->getAsmString() == vote_code;
}

/// Moves the builder to a new block, which is rarely entered and ends the thread.
void branch_off(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(
      condition, &*builder.GetInsertPoint(), true,
      llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1 << 20));
  builder.SetInsertPoint(end);
  builder.SetInsertPoint(builder.CreateRetVoid());
  end->eraseFromParent();
}

void only_if(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  builder.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(condition, &*builder.GetInsertPoint(), false));
}

llvm::Value* place_in(llvm::IRBuilder<>& builder, std::size_t field, std::size_t offset) {
  return at_offset(
      builder, builder.CreateIntToPtr(launch_field(builder, field), builder.getPtrTy(global_space)),
      offset);
}

llvm::Value* own_number(llvm::IRBuilder<>& builder) {
  return builder.CreateTrunc(launch_field(builder, offsetof(PtxLaunch, number)),
                             builder.getInt32Ty());
}

/// The block to which a thread takes its encoded fault.
llvm::PHINode* add_report(llvm::Function& entry) {
  const bool votes = llvm::any_of(all_of_type<llvm::CallInst>(entry), is_vote);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(entry.getContext(), "report", &entry));
  llvm::PHINode* fault = builder.CreatePHI(builder.getInt64Ty(), 2);
  llvm::Instruction* end = builder.CreateRetVoid();
  builder.SetInsertPoint(end);
  constexpr std::size_t flags = offsetof(PtxLaunch, flags);
  constexpr std::size_t report = offsetof(PtxLaunch, report);
  constexpr auto order = llvm::AtomicOrdering::Monotonic;
  builder.CreateStore(builder.getInt32(1), place_in(builder, flags, offsetof(FaultFlags, stop)),
                      true);
  llvm::Value* claim =
      builder.CreateAtomicCmpXchg(place_in(builder, flags, offsetof(FaultFlags, launch)),
                                  builder.getInt32(0), own_number(builder), {}, order, order);
  only_if(builder, builder.CreateExtractValue(claim, 1));
  builder.CreateStore(fault, place_in(builder, report, offsetof(FaultReport, fault)), true);
  builder.CreateStore(launch_field(builder, offsetof(PtxLaunch, number)),
                      place_in(builder, report, offsetof(FaultReport, launch)), true);
  builder.SetInsertPoint(end);
  if (votes) {
    vote(builder, true);
  }
  return fault;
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

void skip_after_fault(llvm::Function& entry, Kernel& /*kernel*/) {
  constexpr unsigned most_turns = 4096;
  llvm::DominatorTree dominators(entry);
  llvm::LoopInfo nest(dominators);
  const llvm::TargetLibraryInfoImpl library(llvm::Triple{front_end_triple});
  llvm::TargetLibraryInfo functions(library);
  llvm::AssumptionCache assumptions(entry);
  llvm::ScalarEvolution evolution(entry, functions, assumptions, dominators, nest);
  const auto is_brief = [&](const llvm::BasicBlock& head) {
    return nest.isLoopHeader(&head) &&
           evolution.getSmallConstantMaxTripCount(nest.getLoopFor(&head)) - 1 < most_turns;
  };
  llvm::BasicBlock* gate = nullptr;
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> cycles;
  llvm::FindFunctionBackedges(entry, cycles);
  for (llvm::BasicBlock& block : entry) {
    const bool loops =
        llvm::is_contained(llvm::make_second_range(cycles), &block) && !is_brief(block);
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

void end_groups_at_faults(llvm::Function& function, Kernel& /*kernel*/) {
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (is_barrier(*call)) {
      llvm::IRBuilder<> builder(call);
      branch_off(builder, vote(builder, false));
      call->eraseFromParent();
    }
  }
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
  llvm::PHINode* report = nullptr;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(entry)) {
    const bool is_pending = is_pending_fault(*call);
    if (!is_pending && callee_name(*call) != fault_symbol) {
      continue;
    }
    report = report != nullptr ? report : add_report(entry);
    llvm::IRBuilder<> builder(call);
    llvm::Value* fault = call->getArgOperand(0);
    branch_off(builder, is_pending ? builder.CreateNot(fault) : builder.CreateIsNotNull(fault));
    if (is_pending) {
      fault = encode_fault(builder, call->getArgOperand(1), call->getArgOperand(2));
    }
    report->addIncoming(fault, builder.GetInsertBlock());
    llvm::ReplaceInstWithInst(&*builder.GetInsertPoint(),
                              llvm::BranchInst::Create(report->getParent()));
    call->eraseFromParent();
  }
}

}  // namespace ceria::compiler
