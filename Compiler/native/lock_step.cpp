// Native code runs work-items one after another from barrier to barrier, and groups in any order.
// On a GPU a kernel can get away with counting on more.

#include "Compiler/native/native.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include <bitset>

namespace ceria::compiler {
namespace {

/// The variable or parameter that an access is to; null for the work-item's own memory.
const llvm::Value* shared_object(const llvm::Value* pointer) {
  const llvm::Value* object = llvm::getUnderlyingObject(pointer, 0);
  return llvm::isa<llvm::AllocaInst>(object) ? nullptr : object;
}

bool is_local_object(const llvm::Value* object) {
  return object != nullptr && object->getType()->getPointerAddressSpace() == local_space;
}

bool is_id(const llvm::Value& value) {
  return callee_name(value).contains("local_id") || callee_name(value).contains("global_id");
}

/// Whether two addresses are worked out in the same way. Within local memory a global id counts as
/// the local one: they are equal in the first group, and in any other it is nobody's local id.
bool is_same(const llvm::Value* a, const llvm::Value* b, bool in_local_memory, int depth = 8) {
  const auto* left = llvm::dyn_cast<llvm::Instruction>(a);
  const auto* right = llvm::dyn_cast<llvm::Instruction>(b);
  if (a == b || left == nullptr || right == nullptr) {
    return a == b;
  }
  const auto same_operand = [&](unsigned index) {
    return is_same(left->getOperand(index), right->getOperand(index), in_local_memory, depth - 1);
  };
  if (depth != 0 && in_local_memory && is_id(*left) && is_id(*right)) {
    return same_operand(0);
  }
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
  return is_id(*step) ||
         (keeps_apart && llvm::any_of(step->operand_values(), [&](const llvm::Value* operand) {
            return is_own(operand, depth - 1);
          }));
}

/// A set of the dimensions 0, 1 and 2.
using Dimensions = std::bitset<3>;

/// The dimension of the work-item's id that `value` is; all for a linear id. None if it is no id,
/// or its dimension is not a constant.
Dimensions dimensions_of_id(const llvm::Value& value) {
  if (callee_name(value).contains("linear_id")) {
    return Dimensions().set();
  }
  const auto* dimension =
      is_id(value) ? llvm::dyn_cast<llvm::ConstantInt>(llvm::cast<llvm::User>(value).getOperand(0))
                   : nullptr;
  return dimension != nullptr ? Dimensions(1) << dimension->getZExtValue() : Dimensions();
}

/// Tells whether two steps of a kernel are run by one and the same work-item of a group, as under
/// `if (get_local_id(0) == 0)`. Work-items that the kernel cannot tell apart count as one.
class SoleItems {
 public:
  SoleItems(const llvm::Function& function, const llvm::DominatorTree& order) : order_(order) {
    for (const llvm::Instruction& step : llvm::instructions(function)) {
      const Dimensions dimensions = dimensions_of_id(step);
      told_apart_ |= is_id(step) && dimensions.none() ? ~dimensions : dimensions;
      // An atomic gives each work-item another value.
      told_apart_ |= step.isAtomic() || callee_name(step).contains("atom") ? 1 : 0;
      if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&step);
          branch != nullptr && branch->isConditional()) {
        add_guards({branch->getParent(), branch->getSuccessor(0)}, branch->getCondition(), true);
        add_guards({branch->getParent(), branch->getSuccessor(1)}, branch->getCondition(), false);
      } else if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&step)) {
        for (const auto& way : choice->cases()) {
          add_guard({choice->getParent(), way.getCaseSuccessor()}, choice->getCondition(),
                    way.getCaseValue());
        }
      }
    }
  }

  [[nodiscard]] bool one_runs_both(const llvm::Instruction& a, const llvm::Instruction& b) const {
    Dimensions open = told_apart_;
    for (const Guard& first : guards_) {
      const auto repeats_first = [&](const Guard& second) {
        return first.number == second.number && is_same(first.id, second.id, false) &&
               order_.dominates(second.way, b.getParent());
      };
      if (order_.dominates(first.way, a.getParent()) && llvm::any_of(guards_, repeats_first)) {
        open &= ~dimensions_of_id(*first.id);
      }
    }
    return open.none();
  }

 private:
  /// A way that a work-item takes only if `id` is `number`.
  struct Guard {
    llvm::BasicBlockEdge way;
    const llvm::Value* id;
    std::uint64_t number;
  };

  void add_guards(const llvm::BasicBlockEdge& way, const llvm::Value* condition, bool holds) {
    namespace pattern = llvm::PatternMatch;
    const llvm::Value* left = nullptr;
    const llvm::Value* right = nullptr;
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition);
    if (holds ? match(condition, m_LogicalAnd(pattern::m_Value(left), pattern::m_Value(right)))
              : match(condition, m_LogicalOr(pattern::m_Value(left), pattern::m_Value(right)))) {
      add_guards(way, left, holds);
      add_guards(way, right, holds);
    } else if (test != nullptr && test->isEquality() && test->isTrueWhenEqual() == holds) {
      add_guard(way, test->getOperand(0), test->getOperand(1));
      add_guard(way, test->getOperand(1), test->getOperand(0));
    }
  }

  void add_guard(const llvm::BasicBlockEdge& way, const llvm::Value* tested,
                 const llvm::Value* equal) {
    const llvm::Value* id = without_casts(tested);
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(equal);
    if (number != nullptr && dimensions_of_id(*id).any()) {
      guards_.push_back({way, id, number->getLimitedValue()});
    }
  }

  const llvm::DominatorTree& order_;
  Dimensions told_apart_;
  std::vector<Guard> guards_;
};

/// The store of a loop that repeats it until the value stays in local memory. On a GPU that makes
/// an update atomic within a warp. Here no other work-item comes between, so one round is enough.
const llvm::StoreInst* find_retried_store(const llvm::Loop* loop,
                                          const llvm::DominatorTree& order) {
  const llvm::BasicBlock* last = loop != nullptr ? loop->getExitingBlock() : nullptr;
  const auto* branch = last ? llvm::dyn_cast<llvm::BranchInst>(last->getTerminator()) : nullptr;
  const auto* test = branch ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition()) : nullptr;
  if (test == nullptr || !test->isEquality() ||
      loop->contains(branch->getSuccessor(test->isTrueWhenEqual() ? 0 : 1))) {
    return nullptr;
  }
  const llvm::StoreInst* store = nullptr;
  for (const llvm::BasicBlock* block : loop->blocks()) {
    for (const llvm::Instruction& step : *block) {
      // LLVM counts a volatile load as a write.
      if (step.mayWriteToMemory() && !llvm::isa<llvm::LoadInst>(step)) {
        if (store != nullptr || !llvm::isa<llvm::StoreInst>(step)) {
          return nullptr;
        }
        store = llvm::cast<llvm::StoreInst>(&step);
      }
    }
  }
  const auto reads_it_back = [&](unsigned side) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(without_casts(test->getOperand(side)));
    return load != nullptr && order.dominates(store, load) &&
           is_same(load->getPointerOperand(), store->getPointerOperand(), false) &&
           without_casts(test->getOperand(1 - side)) == without_casts(store->getValueOperand());
  };
  const bool is_retried = store != nullptr &&
                          is_local_object(shared_object(store->getPointerOperand())) &&
                          (reads_it_back(0) || reads_it_back(1));
  return is_retried ? store : nullptr;
}

/// A load that may follow `store` without a barrier, and is meant to see other work-items' stores:
/// it is `volatile`, or comes after a fence.
const llvm::LoadInst* find_racing_load(const llvm::StoreInst& store,
                                       const llvm::DominatorTree& order,
                                       const llvm::LoopInfo& loops, const SoleItems& items) {
  const llvm::Value* const object = shared_object(store.getPointerOperand());
  const auto reads_own_store = [&](const llvm::LoadInst& load) {
    return items.one_runs_both(store, load) ||
           (is_same(load.getPointerOperand(), store.getPointerOperand(), is_local_object(object)) &&
            (order.dominates(&store, &load) || is_own(load.getPointerOperand())));
  };
  const auto is_in_retry = [&](const llvm::Instruction& access) {
    const auto* retried = find_retried_store(loops.getLoopFor(access.getParent()), order);
    return retried != nullptr &&
           is_same(llvm::getLoadStorePointerOperand(&access), retried->getPointerOperand(), false);
  };
  const auto is_harmless = [&](const llvm::LoadInst& load) {
    return reads_own_store(load) || (is_in_retry(store) && is_in_retry(load));
  };
  llvm::SetVector<std::pair<const llvm::Instruction*, unsigned>> starts;
  starts.insert({store.getNextNode(), 0});
  for (std::size_t next = 0; object != nullptr && next < starts.size(); ++next) {
    auto [step, fenced] = starts[next];
    for (; step != nullptr && !callee_name(*step).contains("barrier"); step = step->getNextNode()) {
      fenced |= is_local_object(object) && callee_name(*step).contains("mem_fence") ? 1 : 0;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(step);
      if (load != nullptr && (load->isVolatile() || fenced != 0) &&
          shared_object(load->getPointerOperand()) == object && !is_harmless(*load)) {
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
    const llvm::Instruction* look = find_spin(*loop);
    if (look != nullptr && find_retried_store(loop, order) == nullptr) {
      throw NotTaken(*look, "this loop waits for another work-item, which needs a GPU");
    }
  }
  const SoleItems items(function, order);
  for (const llvm::StoreInst* store : all_of_type<llvm::StoreInst>(function)) {
    if (const llvm::LoadInst* load = find_racing_load(*store, order, loops, items)) {
      throw NotTaken(
          *load,
          "this reads what another work-item may have stored since the last barrier, and "
          "so relies on a GPU's lock step; add a barrier");
    }
  }
}

}  // namespace ceria::compiler
