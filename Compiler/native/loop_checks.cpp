#include "Compiler/native/native.hpp"
#include "Compiler/passes/evolution.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace ceria::compiler {
namespace {

/// LLVM makes no second copy of a larger loop, and there the checks matter less.
constexpr std::size_t most_instructions = 48;

/// Works out, before a loop, whether a check in it will hold in every turn.
class Foresight {
 public:
  Foresight(llvm::Loop& loop, llvm::ScalarEvolution& evolution)
      : loop_(loop),
        evolution_(evolution),
        builder_(loop.getLoopPreheader()->getTerminator()),
        expander_(evolution, loop.getHeader()->getModule()->getDataLayout(), "foreseen"),
        last_turn_(evolution.getExitCount(&loop, loop.getLoopLatch())) {}

  /// True only if `check` never leaves the loop. Null if that cannot be told.
  llvm::Value* stays(llvm::BranchInst& check) {
    if (!is_known(last_turn_)) {
      return nullptr;
    }
    if (const llvm::SCEV* turn = evolution_.getExitCount(&loop_, check.getParent());
        is_known(turn)) {
      llvm::Value* last = wide(last_turn_);
      return builder_.CreateICmpULT(last, wide(turn));
    }
    auto* test = llvm::dyn_cast<llvm::ICmpInst>(check.getCondition());
    if (test == nullptr) {
      return nullptr;
    }
    const auto inside =
        loop_.contains(check.getSuccessor(0)) ? test->getPredicate() : test->getInversePredicate();
    return inside == llvm::ICmpInst::ICMP_ULT   ? is_below(test->getOperand(0), test->getOperand(1))
           : inside == llvm::ICmpInst::ICMP_UGT ? is_below(test->getOperand(1), test->getOperand(0))
                                                : nullptr;
  }

 private:
  /// For an index with a constant step, which may wrap. If it lies between 0 and 2^31 in the first
  /// turn and in the last, it has not, and is the same in any width of 32 bits or more.
  llvm::Value* is_below(llvm::Value* value, llvm::Value* bound) {
    const llvm::SCEV* index = evolution_.getSCEV(value);
    if (llvm::isa<llvm::SCEVZeroExtendExpr, llvm::SCEVSignExtendExpr>(index)) {
      index = llvm::cast<llvm::SCEVCastExpr>(index)->getOperand();
    }
    const auto* series = llvm::dyn_cast<llvm::SCEVAddRecExpr>(index);
    if (series == nullptr || series->getLoop() != &loop_ || !is_known(series->getStart()) ||
        series->getType()->getIntegerBitWidth() < 32 || !is_known(evolution_.getSCEV(bound))) {
      return nullptr;
    }
    const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(series->getStepRecurrence(evolution_));
    if (step == nullptr || !step->getAPInt().isSignedIntN(31)) {
      return nullptr;
    }
    llvm::Value* most = builder_.getInt64(1ULL << 31U);
    llvm::Value* end = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin,
                                                      wide(evolution_.getSCEV(bound)), most);
    llvm::Value* turns = wide(last_turn_);
    llvm::Value* first = wide(series->getStart());
    llvm::Value* last = builder_.CreateAdd(
        first, builder_.CreateMul(turns, builder_.getInt64(step->getAPInt().getSExtValue())));
    return builder_.CreateAnd({builder_.CreateICmpULT(turns, most),
                               builder_.CreateICmpULT(first, end),
                               builder_.CreateICmpULT(last, end)});
  }

  bool is_known(const llvm::SCEV* number) const {
    return !llvm::isa<llvm::SCEVCouldNotCompute>(number) && number->getType()->isIntegerTy() &&
           number->getType()->getIntegerBitWidth() <= 64 &&
           evolution_.isLoopInvariant(number, &loop_) &&
           expander_.isSafeToExpandAt(number, &*builder_.GetInsertPoint());
  }

  llvm::Value* wide(const llvm::SCEV* number) {
    return builder_.CreateZExt(
        expander_.expandCodeFor(number, number->getType(), &*builder_.GetInsertPoint()),
        builder_.getInt64Ty());
  }

  llvm::Loop& loop_;
  llvm::ScalarEvolution& evolution_;
  llvm::IRBuilder<> builder_;
  llvm::SCEVExpander expander_;
  const llvm::SCEV* last_turn_;
};

bool is_small_and_plain(const llvm::Loop& loop) {
  std::size_t size = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    size += llvm::any_of(*block, is_barrier) ? most_instructions + 1 : block->size();
  }
  return loop.isInnermost() && loop.isLoopSimplifyForm() && size <= most_instructions;
}

}  // namespace

void foresee_loop_checks(llvm::Function& function, Kernel& /*kernel*/) {
  Evolution analysis(function);
  for (llvm::Loop* loop : analysis.loops.getLoopsInPreorder()) {
    if (!is_small_and_plain(*loop)) {
      continue;
    }
    Foresight foresight(*loop, analysis.scalars);
    llvm::SmallVector<llvm::BasicBlock*> exits;
    loop->getExitingBlocks(exits);
    std::vector<llvm::BranchInst*> checks;
    std::vector<llvm::Value*> answers;
    for (llvm::BasicBlock* block : exits) {
      auto* check = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
      if (check == nullptr || block == loop->getLoopLatch() || !llvm::hasBranchWeightMD(*check)) {
        continue;
      }
      if (llvm::Value* answer = foresight.stays(*check)) {
        checks.push_back(check);
        answers.push_back(answer);
      }
    }
    if (checks.empty()) {
      continue;
    }
    llvm::IRBuilder<> builder(loop->getLoopPreheader()->getTerminator());
    llvm::Value* all_hold = builder.CreateFreeze(builder.CreateAnd(answers));
    for (llvm::BranchInst* check : checks) {
      builder.SetInsertPoint(check);
      llvm::Value* condition = check->getCondition();
      if (!loop->contains(check->getSuccessor(0))) {
        condition = builder.CreateNot(condition);
        check->swapSuccessors();
      }
      check->setCondition(builder.CreateLogicalOr(all_hold, condition));
    }
    analysis.scalars.forgetTopmostLoop(loop);
  }
}

}  // namespace ceria::compiler
