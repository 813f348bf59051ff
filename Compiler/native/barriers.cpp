#include "Compiler/native/native.hpp"

#include <llvm/Transforms/Utils/Local.h>

namespace ceria::compiler {
namespace {

/// Storing a value and loading it again is cheaper than more instructions than this.
constexpr int most_recomputed = 32;

llvm::BasicBlock* block_of(const llvm::Use& use) {
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser())) {
    return phi->getIncomingBlock(use);
  }
  return llvm::cast<llvm::Instruction>(use.getUser())->getParent();
}

class Cutter {
 public:
  explicit Cutter(llvm::Function& function) : function_(function), uniformity_(function) {}

  Parts cut() {
    parts_.passage = uniformity_.passage(barrier_blocks(function_));
    parts_.arrays = all_of_type<llvm::AllocaInst>(function_);
    parts_.starts.push_back(&function_.getEntryBlock());
    for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function_)) {
      if (is_barrier(*call)) {
        parts_.starts.push_back(call->getParent()->splitBasicBlock(call, "part"));
        if (call->hasFnAttr(first_goes_on) && parts_.passage != Passage::unknown) {
          parts_.first_only = parts_.starts.back();
        }
        call->eraseFromParent();
      }
    }
    if (parts_.starts.size() > 1) {
      recompute_what_is_cheap();
      keep_the_rest();
    }
    return std::move(parts_);
  }

 private:
  /// For each part, whether `value` is needed at its start.
  [[nodiscard]] llvm::BitVector liveness(const llvm::Instruction& value) const {
    llvm::SmallPtrSet<const llvm::BasicBlock*, 16> live;
    llvm::SmallVector<const llvm::BasicBlock*> next;
    llvm::transform(value.uses(), std::back_inserter(next), block_of);
    while (!next.empty()) {
      const llvm::BasicBlock* block = next.pop_back_val();
      if (block != value.getParent() && live.insert(block).second) {
        llvm::append_range(next, llvm::predecessors(block));
      }
    }
    llvm::BitVector at_starts(parts_.starts.size());
    for (unsigned part = 0; part < at_starts.size(); ++part) {
      at_starts[part] = live.contains(parts_.starts[part]) && !llvm::isa<llvm::AllocaInst>(value);
    }
    return at_starts;
  }

  [[nodiscard]] bool is_shared(const llvm::Value& value) const {
    const llvm::Type* type = value.getType();
    const bool is_one_number = type->isPointerTy() || type->isFloatTy() || type->isDoubleTy() ||
                               (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
    return !uniformity_.varies(&value) && (parts_.passage == Passage::together ||
                                           (parts_.passage == Passage::dropouts && is_one_number));
  }

  /// Whether every part can have `value` at no cost.
  [[nodiscard]] bool is_at_hand(const llvm::Value& value) const {
    return !llvm::isa<llvm::Instruction>(value) || llvm::isa<llvm::AllocaInst>(value) ||
           (is_shared(value) && !is_index_arithmetic(llvm::cast<llvm::Instruction>(value)));
  }

  static bool is_index_arithmetic(const llvm::Instruction& instruction) {
    const bool is_cheap =
        llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::ICmpInst,
                  llvm::SelectInst, llvm::MinMaxIntrinsic, llvm::FreezeInst>(instruction);
    return Query::of(instruction) || (is_cheap && instruction.getType()->isIntOrPtrTy());
  }

  [[nodiscard]] bool can_recompute(const llvm::Instruction& instruction, int& budget) const {
    return is_index_arithmetic(instruction) && --budget >= 0 &&
           llvm::all_of(instruction.operand_values(), [&](const llvm::Value* operand) {
             return is_at_hand(*operand) ||
                    can_recompute(*llvm::cast<llvm::Instruction>(operand), budget);
           });
  }

  using Copies = llvm::DenseMap<std::pair<llvm::Value*, llvm::BasicBlock*>, llvm::Value*>;

  llvm::Value* recompute(llvm::Value* value, llvm::Instruction* before, Copies& copies) {
    if (is_at_hand(*value)) {
      return value;
    }
    if (llvm::Value* known = copies.lookup({value, before->getParent()})) {
      return known;
    }
    llvm::Instruction* copy = llvm::cast<llvm::Instruction>(value)->clone();
    for (llvm::Use& operand : copy->operands()) {
      operand = recompute(operand, before, copies);
    }
    copy->insertBefore(before);
    return copies[{value, before->getParent()}] = copy;
  }

  /// An index that is worked out again stays visibly linear in the work-item's number, and so its
  /// accesses become vector loads and stores. One that is loaded needs gathers.
  void recompute_what_is_cheap() {
    std::vector<llvm::Use*> uses;
    llvm::DenseMap<llvm::BasicBlock*, llvm::Instruction*> tops;
    llvm::SmallVector<llvm::WeakTrackingVH> originals;
    for (llvm::Instruction& value : llvm::instructions(function_)) {
      if (int budget = most_recomputed; can_recompute(value, budget) && liveness(value).any()) {
        originals.emplace_back(&value);
        for (llvm::Use& use : value.uses()) {
          if (block_of(use) != value.getParent()) {
            uses.push_back(&use);
            tops[block_of(use)] = block_of(use)->getFirstNonPHI();
          }
        }
      }
    }
    // All copies are made from the originals, and only then put to use.
    Copies copies;
    std::vector<llvm::Value*> replacements;
    replacements.reserve(uses.size());
    for (llvm::Use* use : uses) {
      replacements.push_back(recompute(*use, tops[block_of(*use)], copies));
    }
    for (std::size_t i = 0; i < uses.size(); ++i) {
      uses[i]->set(replacements[i]);
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(originals);
  }

  /// A loop's running sum is one phi at its start and another at its exit. In one column they take
  /// one store, whichever way the loop goes.
  void share_columns(const std::vector<llvm::Instruction*>& values) {
    llvm::DenseMap<const llvm::Value*, std::size_t> column_of_source;
    std::vector<llvm::BitVector> taken;
    for (std::size_t i = 0; i < values.size(); ++i) {
      Parts::Kept& kept = parts_.kept[i];
      taken.push_back(kept.live);
      if (kept.shared || !llvm::isa<llvm::PHINode>(values[i])) {
        continue;
      }
      for (const llvm::Value* source : values[i]->operand_values()) {
        const std::size_t column = column_of_source.try_emplace(source, kept.column).first->second;
        if (!llvm::isa<llvm::Constant>(source) && kept.column == i &&
            parts_.kept[column].column == column && !taken[column].anyCommon(kept.live)) {
          kept.column = column;
          taken[column] |= kept.live;
        }
      }
    }
  }

  void keep_the_rest() {
    std::vector<llvm::Instruction*> values;
    for (llvm::Instruction& value : llvm::instructions(function_)) {
      if (llvm::BitVector live = liveness(value); live.any()) {
        values.push_back(&value);
        parts_.kept.push_back({nullptr, is_shared(value), std::move(live), values.size() - 1});
      }
    }
    share_columns(values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      parts_.kept[i].variable = llvm::DemoteRegToStack(*values[i]);
    }
  }

  llvm::Function& function_;
  const Uniformity uniformity_;
  Parts parts_;
};

}  // namespace

Parts cut_at_barriers(llvm::Function& function) { return Cutter(function).cut(); }

}  // namespace ceria::compiler
