// Native code runs work-items one after another from barrier to barrier, and groups in any order.
// On a GPU a kernel can get away with counting on more.

#include "Compiler/native/native.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

namespace ceria::compiler {
namespace {

/// The variable or parameter that an access is to; null for the work-item's own memory.
const llvm::Value* shared_object(const llvm::Value* pointer) {
  const llvm::Value* object = llvm::getUnderlyingObject(pointer, 0);
  return llvm::isa<llvm::AllocaInst>(object) ? nullptr : object;
}

/// Whether two addresses are worked out in the same way.
bool is_same(const llvm::Value* a, const llvm::Value* b, int depth = 8) {
  const auto* left = llvm::dyn_cast<llvm::Instruction>(a);
  const auto* right = llvm::dyn_cast<llvm::Instruction>(b);
  if (a == b || left == nullptr || right == nullptr) {
    return a == b;
  }
  const auto same_operand = [&](unsigned index) {
    return is_same(left->getOperand(index), right->getOperand(index), depth - 1);
  };
  return depth != 0 && !llvm::isa<llvm::PHINode>(left) && !left->mayReadFromMemory() &&
         left->isSameOperationAs(right) &&
         llvm::all_of(llvm::seq(0U, left->getNumOperands()), same_operand);
}

/// Whether an address grows with a work-item's index, and so is no other work-item's.
bool is_own(const llvm::Value* address, int depth = 12) {
  const auto* step = llvm::dyn_cast<llvm::Instruction>(address);
  if (step == nullptr || depth == 0) {
    return false;
  }
  // The last stands for sums, differences, products and left shifts.
  const bool keeps_apart =
      llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::OverflowingBinaryOperator>(step);
  return callee_name(*step).contains("local_id") || callee_name(*step).contains("global_id") ||
         (keeps_apart && llvm::any_of(step->operand_values(), [&](const llvm::Value* operand) {
            return is_own(operand, depth - 1);
          }));
}

/// A load that may follow `store` without a barrier, and is meant to see other work-items' stores:
/// it is `volatile`, or comes after a fence.
const llvm::LoadInst* find_racing_load(const llvm::StoreInst& store,
                                       const llvm::DominatorTree& order) {
  const auto reads_own_store = [&](const llvm::LoadInst& load) {
    return is_same(load.getPointerOperand(), store.getPointerOperand()) &&
           (order.dominates(&store, &load) || is_own(load.getPointerOperand()));
  };
  const llvm::Value* const object = shared_object(store.getPointerOperand());
  llvm::SetVector<std::pair<const llvm::Instruction*, unsigned>> starts;
  starts.insert({store.getNextNode(), 0});
  const bool is_local =
      object != nullptr && object->getType()->getPointerAddressSpace() == local_space;
  for (std::size_t next = 0; object != nullptr && next < starts.size(); ++next) {
    auto [step, fenced] = starts[next];
    for (; step != nullptr && !callee_name(*step).contains("barrier"); step = step->getNextNode()) {
      fenced |= is_local && callee_name(*step).contains("mem_fence") ? 1 : 0;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(step);
      if (load != nullptr && (load->isVolatile() || fenced != 0) &&
          shared_object(load->getPointerOperand()) == object && !reads_own_store(*load)) {
        return load;
      }
      for (unsigned index = 0; step->isTerminator() && index < step->getNumSuccessors(); ++index) {
        starts.insert({&step->getSuccessor(index)->front(), fenced});
      }
    }
  }
  return nullptr;
}

/// What an operation does to memory that other work-items may change.
enum class Touch { none, looks, changes };

Touch touch_of(const llvm::Instruction& step) {
  using llvm::PatternMatch::m_Zero;
  using llvm::PatternMatch::match;
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&step)) {
    return load->isVolatile() && shared_object(load->getPointerOperand()) ? Touch::looks
                                                                          : Touch::none;
  }
  // OpenCL's atomics are calls still, with the operands of LLVM's own.
  const llvm::StringRef name = callee_name(step);
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&step);
  if (update == nullptr && !llvm::isa<llvm::AtomicCmpXchgInst>(step) && !name.contains("atom")) {
    return Touch::none;
  }
  const bool compares = llvm::isa<llvm::AtomicCmpXchgInst>(step) || name.contains("cmpxchg");
  const bool swaps =
      update ? update->getOperation() == llvm::AtomicRMWInst::Xchg : name.contains("xchg");
  // To take a lock is to expect 0. Any other constant is a sign from another work-item.
  const llvm::Value* const first = step.getOperand(1);
  const bool is_zero = match(first, m_Zero());
  const bool is_idle =
      compares ? first == step.getOperand(2) || (llvm::isa<llvm::Constant>(first) && !is_zero)
               : !swaps && is_zero;
  return is_idle ? Touch::looks : Touch::changes;
}

/// Whether a look's address comes from what an earlier look of the loop has found.
bool follows_links(const llvm::Instruction& look, const llvm::Loop& loop) {
  llvm::SetVector<const llvm::Value*> sources;
  sources.insert(look.getOperand(0));
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto* step = llvm::dyn_cast<llvm::Instruction>(sources[next]);
    if (step != nullptr && loop.contains(step) && !llvm::isa<llvm::CmpInst>(step)) {
      if (touch_of(*step) == Touch::looks) {
        return true;
      }
      sources.insert(step->value_op_begin(), step->value_op_end());
    }
  }
  return false;
}

/// The look at shared memory that a loop's end depends on, if it changes nothing there meanwhile.
const llvm::Instruction* find_spin(const llvm::Loop& loop) {
  llvm::SetVector<const llvm::Instruction*> causes;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    const auto ends_spin = [](const llvm::Instruction& step) {
      return touch_of(step) == Touch::changes;
    };
    if (llvm::any_of(*block, ends_spin)) {
      return nullptr;
    }
    if (loop.isLoopExiting(block)) {
      causes.insert(block->getTerminator());
    }
  }
  for (std::size_t next = 0; next < causes.size(); ++next) {
    const llvm::Instruction& cause = *causes[next];
    if (touch_of(cause) == Touch::looks && !follows_links(cause, loop)) {
      return &cause;
    }
    for (const llvm::Value* operand : cause.operands()) {
      if (const auto* made = llvm::dyn_cast<llvm::Instruction>(operand);
          made && loop.contains(made)) {
        causes.insert(made);
      }
    }
  }
  return nullptr;
}

}  // namespace

void screen_lock_step(llvm::Function& function, Kernel& /*kernel*/) {
  const llvm::DominatorTree order(function);
  const llvm::LoopInfo loops(order);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (const llvm::Instruction* look = find_spin(*loop)) {
      throw NotTaken(*look, "this loop waits for another work-item, which needs a GPU");
    }
  }
  for (const llvm::StoreInst* store : all_of_type<llvm::StoreInst>(function)) {
    if (const llvm::LoadInst* load = find_racing_load(*store, order)) {
      throw NotTaken(
          *load,
          "this reads what another work-item may have stored since the last barrier, and "
          "so relies on a GPU's lock step; add a barrier");
    }
  }
}

}  // namespace ceria::compiler
