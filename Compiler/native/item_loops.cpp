#include "Compiler/native/group_frame.hpp"
#include "Compiler/native/native.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ceria::compiler {
namespace {

/// Writes the loops over the work-items of one part. A work-item leaves behind the number of the
/// part that it has come to, or 0 once it has ended, and the values that this part needs.
///
/// Where they pass barriers `together`, the group takes that number and the shared values from the
/// last work-item. Otherwise each work-item's number is stored, and the group takes the maximum
/// over all, to which one that has ended gives 0. LLVM can vectorise both forms.
class PartWriter {
 public:
  PartWriter(GroupFrame& frame, llvm::IRBuilder<>& builder, const Parts& parts, unsigned part,
             const llvm::DenseMap<const llvm::Value*, llvm::Value*>& outer_values)
      : frame_(frame),
        builder_(builder),
        parts_(parts),
        part_(part),
        masked_(parts.passage != Passage::together) {
    for (const auto& [original, value] : outer_values) {
      copies_[original] = value;
    }
    originals_.insert(parts.starts[part]);
    for (std::size_t i = 0; i < originals_.size(); ++i) {
      for (llvm::BasicBlock* next : llvm::successors(originals_[i])) {
        if (llvm::is_contained(parts.starts, next)) {
          exits_.insert(llvm::find(parts.starts, next) - parts.starts.begin());
        } else {
          originals_.insert(next);
        }
      }
    }
  }

  /// Writes the loops, and then a jump to the block in `next_blocks` of the part that comes next.
  ItemLoop write(llvm::ArrayRef<llvm::BasicBlock*> next_blocks) {
    begin_outcomes();
    count(2, builder_.getInt64(0), [&] { count(1, builder_.getInt64(0), [&] { write_row(); }); });
    frame_.end_at_fault();
    llvm::SwitchInst* jump = builder_.CreateSwitch(end_outcomes(), next_blocks[0]);
    for (const unsigned exit : exits_) {
      jump->addCase(builder_.getInt32(exit), next_blocks[exit]);
    }
    return std::move(loop_);
  }

 private:
  /// One value that the work-items leave for the group.
  struct Outcome {
    const Parts::Kept* kept;  ///< null for the number of the next part
    unsigned first_bit;
    llvm::AllocaInst* item;
    llvm::AllocaInst* group;
  };

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(builder_.getContext(), name, frame_.entry);
  }
  llvm::Value* load(llvm::AllocaInst* variable) {
    return builder_.CreateLoad(variable->getAllocatedType(), variable);
  }
  llvm::AllocaInst* variable(const Parts::Kept& kept) {
    return llvm::cast<llvm::AllocaInst>(copies_[kept.variable]);
  }

  [[nodiscard]] bool is_written(const Parts::Kept& kept) const {
    return llvm::any_of(kept.variable->users(), [&](llvm::User* user) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      return store != nullptr && originals_.contains(store->getParent());
    });
  }

  /// A loop over dimension `d` from `first`, which is within the group.
  llvm::BranchInst* count(unsigned d, llvm::Value* first, llvm::function_ref<void()> body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* header = new_block(d == 0 ? "item" : d == 1 ? "row" : "plane");
    builder_.CreateBr(header);
    builder_.SetInsertPoint(header);
    llvm::PHINode* id = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    id_[d] = id;
    body();
    llvm::Value* next = builder_.CreateAdd(id, builder_.getInt64(1), "", true, true);
    id->addIncoming(first, before);
    id->addIncoming(next, builder_.GetInsertBlock());
    llvm::BasicBlock* after = new_block("counted");
    llvm::Value* end = originals_[0] == parts_.first_only ? builder_.getInt64(1) : frame_.extent[d];
    llvm::BranchInst* latch =
        builder_.CreateCondBr(builder_.CreateICmpULT(next, end), header, after);
    describe_loop(*latch);
    builder_.SetInsertPoint(after);
    return latch;
  }

  void begin_outcomes() {
    const auto add = [&](const Parts::Kept* kept, llvm::Type* type, unsigned first_bit) {
      outcomes_.push_back({kept, first_bit, frame_.new_variable(type), frame_.new_variable(type)});
      builder_.CreateStore(llvm::Constant::getNullValue(type), outcomes_.back().group);
    };
    add(nullptr, builder_.getInt32Ty(), 0);
    for (const Parts::Kept& kept : parts_.kept) {
      llvm::Type* type = kept.variable->getAllocatedType();
      if (kept.shared && kept.live[part_]) {
        incoming_[&kept] = load(variable(kept));
      }
      if (kept.shared && is_written(kept)) {
        // A maximum of 64 bits would halve the width of the loop's vectors.
        add(&kept, masked_ ? builder_.getInt32Ty() : type, 0);
        if (masked_ && (type->isPointerTy() || type->getScalarSizeInBits() > 32)) {
          add(&kept, builder_.getInt32Ty(), 32);
        }
      }
    }
  }

  /// Returns the number of the next part.
  llvm::Value* end_outcomes() {
    for (const Parts::Kept& kept : parts_.kept) {
      if (llvm::Value* unchanged = incoming_.lookup(&kept)) {
        builder_.CreateStore(unchanged, variable(kept));
      }
    }
    llvm::Value* value = nullptr;
    for (const Outcome& outcome : llvm::drop_begin(outcomes_)) {
      llvm::Value* bits = load(outcome.group);
      value =
          outcome.first_bit == 0
              ? bits
              : builder_.CreateOr(builder_.CreateShl(widen(bits), outcome.first_bit), widen(value));
      builder_.CreateStore(recast(value, outcome.kept->variable->getAllocatedType()),
                           variable(*outcome.kept));
    }
    return load(outcomes_[0].group);
  }

  llvm::Value* widen(llvm::Value* value) { return recast(value, builder_.getInt64Ty()); }

  /// The same bits as another type, which may be wider or narrower.
  llvm::Value* recast(llvm::Value* value, llvm::Type* type) {
    if (value->getType() == type) {
      return value;
    }
    const llvm::DataLayout& layout = frame_.entry->getParent()->getDataLayout();
    const auto bits = [&](llvm::Type* of) {
      return builder_.getIntNTy(layout.getTypeSizeInBits(of));
    };
    value = builder_.CreateBitOrPointerCast(value, bits(value->getType()));
    return builder_.CreateBitOrPointerCast(builder_.CreateZExtOrTrunc(value, bits(type)), type);
  }

  void hand_over(const Outcome& outcome, llvm::Value* value) {
    builder_.CreateStore(
        masked_ ? builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, load(outcome.group), value)
                : value,
        outcome.group);
  }

  llvm::Value* item_number() {
    llvm::Value* number = id_[2];
    for (const unsigned d : {1, 0}) {
      number = builder_.CreateMul(number, frame_.extent[d], "", true, true);
      number = builder_.CreateAdd(number, id_[d], "", true, true);
    }
    return number;
  }

  llvm::Value* load_waiting_part() {
    return builder_.CreateLoad(builder_.getInt32Ty(), frame_.storage(nullptr, item_number()));
  }

  /// Goes on only if `waiting` is this part, and else to `skip`.
  void guard(llvm::Value* waiting, llvm::BasicBlock* skip) {
    llvm::BasicBlock* here = new_block("waits_here");
    builder_.CreateCondBr(builder_.CreateICmpEQ(waiting, builder_.getInt32(part_)), here, skip);
    builder_.SetInsertPoint(here);
  }

  void write_row() {
    llvm::Value* first = builder_.getInt64(0);
    llvm::BasicBlock* row_end = new_block("row_end");
    if (masked_ && part_ != 0) {
      // Starts at the first work-item that waits here, if there is one.
      llvm::BasicBlock* found = nullptr;
      count(0, first, [&] {
        llvm::BasicBlock* skip = new_block("skip");
        llvm::Value* waiting = load_waiting_part();
        guard(waiting, skip);
        found = builder_.GetInsertBlock();
        builder_.SetInsertPoint(skip);
        hand_over(outcomes_[0], waiting);
      });
      builder_.CreateBr(row_end);
      builder_.SetInsertPoint(found);
      first = id_[0];
    }
    loop_.before = builder_.GetInsertBlock();
    llvm::BasicBlock* last_outside = &frame_.entry->back();
    loop_.latch = count(0, first, [&] { write_item(); });
    for (auto block = std::next(last_outside->getIterator()); &*block != builder_.GetInsertBlock();
         ++block) {
      loop_.blocks.insert(&*block);
    }
    builder_.CreateBr(row_end);
    builder_.SetInsertPoint(row_end);
  }

  /// All ways through the part end in the same stores, and a work-item that is not here stores
  /// what it had. Stores that depend on the way taken would become masked ones, or scatters.
  void write_item() {
    const bool guarded = masked_ && part_ != 0;
    item_ = item_number();
    for (const Outcome& outcome : outcomes_) {
      llvm::Type* type = outcome.item->getAllocatedType();
      builder_.CreateStore(
          masked_ ? llvm::Constant::getNullValue(type) : llvm::UndefValue::get(type), outcome.item);
    }
    for (const Parts::Kept& kept : parts_.kept) {
      if (!kept.shared && is_written(kept) && to_store_.count(kept.column) == 0) {
        llvm::Type* type = stored_type(kept.variable->getAllocatedType());
        llvm::Value* before = llvm::UndefValue::get(type);
        before = guarded ? builder_.CreateLoad(type, storage(kept.column)) : before;
        builder_.CreateStore(before, to_store_[kept.column] = frame_.new_variable(type));
      }
    }
    llvm::BasicBlock* item_end = new_block("item_end");
    if (guarded) {
      llvm::Value* waiting = load_waiting_part();
      builder_.CreateStore(waiting, outcomes_[0].item);
      guard(waiting, item_end);
    }
    loop_.first = builder_.GetInsertBlock();
    bring_in_values();
    copy_blocks(item_end);

    builder_.SetInsertPoint(item_end);
    for (const auto& [column, value] : to_store_) {
      builder_.CreateStore(load(value), storage(column));
    }
    if (masked_) {
      builder_.CreateStore(load(outcomes_[0].item), frame_.storage(nullptr, item_));
    }
    for (const Outcome& outcome : outcomes_) {
      hand_over(outcome, load(outcome.item));
    }
  }

  /// Sets every variable, so that no value seems to pass from one work-item to the next.
  void bring_in_values() {
    for (const Parts::Kept& kept : parts_.kept) {
      llvm::Type* type = kept.variable->getAllocatedType();
      llvm::Value* value = llvm::UndefValue::get(type);
      if (kept.live[part_]) {
        value = kept.shared
                    ? incoming_[&kept]
                    : recast(builder_.CreateLoad(stored_type(type), storage(kept.column)), type);
      }
      builder_.CreateStore(value, variable(kept));
    }
    for (std::size_t i = 0; parts_.starts.size() > 1 && i < parts_.arrays.size(); ++i) {
      copies_[parts_.arrays[i]] = frame_.storage(parts_.arrays[i], item_);
    }
  }

  llvm::Value* storage(std::size_t column) {
    return frame_.storage(parts_.kept[column].variable, item_);
  }

  /// What a work-item does on coming to part `next`.
  llvm::BasicBlock* write_exit(unsigned next, llvm::BasicBlock* item_end) {
    builder_.SetInsertPoint(new_block("leave"));
    builder_.CreateStore(builder_.getInt32(next), outcomes_[0].item);
    const auto leave = [&](const Parts::Kept& kept, unsigned first_bit, llvm::AllocaInst* place) {
      if (place != nullptr && kept.live[next]) {
        llvm::Value* value = load(variable(kept));
        value = first_bit == 0 ? value : builder_.CreateLShr(widen(value), first_bit);
        builder_.CreateStore(recast(value, place->getAllocatedType()), place);
      }
    };
    for (const Outcome& outcome : llvm::drop_begin(outcomes_)) {
      leave(*outcome.kept, outcome.first_bit, outcome.item);
    }
    for (const Parts::Kept& kept : parts_.kept) {
      leave(kept, 0, to_store_.lookup(kept.column));
    }
    return builder_.CreateBr(item_end)->getParent();
  }

  void copy_blocks(llvm::BasicBlock* item_end) {
    // The start is never jumped to from within its part, so its copy goes on in the current block.
    copies_[originals_[0]] = loop_.first;
    for (llvm::BasicBlock* original : llvm::drop_begin(originals_)) {
      copies_[original] = new_block("");
    }
    llvm::DenseMap<const llvm::BasicBlock*, llvm::BasicBlock*> exits;
    for (const unsigned exit : exits_) {
      exits[parts_.starts[exit]] = write_exit(exit, item_end);
    }

    std::vector<llvm::Instruction*> copied;
    for (llvm::BasicBlock* original : originals_) {
      auto* block = llvm::cast<llvm::BasicBlock>(copies_[original]);
      for (llvm::Instruction& instruction : *original) {
        // Unreachable code ends a work-item too: a kernel's mistake must not derail the loop.
        llvm::BasicBlock* exit = llvm::isa<llvm::ReturnInst, llvm::UnreachableInst>(instruction)
                                     ? write_exit(0, item_end)
                                 : instruction.isTerminator()
                                     ? exits.lookup(original->getSingleSuccessor())
                                     : nullptr;
        builder_.SetInsertPoint(block);
        if (exit != nullptr) {
          builder_.CreateBr(exit);
        } else if (const std::optional<Query> query = Query::of(instruction)) {
          copies_[&instruction] = frame_.answer(*query, id_);
        } else if (!llvm::isa<llvm::AllocaInst>(instruction)) {
          copies_[&instruction] = copied.emplace_back(builder_.Insert(instruction.clone()));
        }
      }
    }
    for (llvm::Instruction* copy : copied) {
      drop_ways_from_other_parts(*copy);
      llvm::RemapInstruction(copy, copies_, llvm::RF_NoModuleLevelChanges);
    }
  }

  void drop_ways_from_other_parts(llvm::Instruction& copy) const {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(&copy);
    for (unsigned i = phi != nullptr ? phi->getNumIncomingValues() : 0; i-- > 0;) {
      if (!originals_.contains(phi->getIncomingBlock(i))) {
        phi->removeIncomingValue(i, false);
      }
    }
  }

  GroupFrame& frame_;
  llvm::IRBuilder<>& builder_;
  const Parts& parts_;
  unsigned part_;
  bool masked_;
  llvm::SmallSetVector<llvm::BasicBlock*, 16> originals_;
  llvm::SmallSetVector<unsigned, 4> exits_;
  llvm::ValueToValueMapTy copies_;
  llvm::DenseMap<const Parts::Kept*, llvm::Value*> incoming_;
  std::vector<Outcome> outcomes_;
  llvm::MapVector<std::size_t, llvm::AllocaInst*> to_store_;  ///< by column
  GroupFrame::Triple id_{};
  llvm::Value* item_ = nullptr;
  ItemLoop loop_;
};

}  // namespace

void make_item_loops(llvm::Function& function, const Parts& parts, Kernel& kernel) {
  llvm::IRBuilder<> builder(function.getContext());
  GroupFrame frame(function, parts, kernel, builder);

  llvm::DenseMap<const llvm::Value*, llvm::Value*> outer_values;
  for (const llvm::Argument& argument : function.args()) {
    outer_values[&argument] = frame.arguments[argument.getArgNo()];
  }
  for (const Parts::Kept& kept : parts.kept) {
    outer_values[kept.variable] = frame.new_variable(kept.variable->getAllocatedType());
  }
  const bool shares_stack = parts.starts.size() == 1 && !parts.arrays.empty();
  for (std::size_t i = 0; shares_stack && i < parts.arrays.size(); ++i) {
    outer_values[parts.arrays[i]] =
        llvm::IRBuilder<>(&frame.entry->front().front()).Insert(parts.arrays[i]->clone());
  }

  // Nothing comes back to part 0, so its number stands for the end of the group.
  std::vector<llvm::BasicBlock*> blocks(parts.starts.size());
  for (llvm::BasicBlock*& block : blocks) {
    block = llvm::BasicBlock::Create(function.getContext(), "part", frame.entry);
  }
  std::vector<ItemLoop> loops;
  for (unsigned part = 0; part < blocks.size(); ++part) {
    if (part != 0) {
      builder.SetInsertPoint(blocks[part]);
    }
    loops.push_back(PartWriter(frame, builder, parts, part, outer_values).write(blocks));
  }
  builder.SetInsertPoint(blocks[0]);
  frame.close();
  frame.promote_variables();

  for (const ItemLoop& loop : loops) {
    tune_item_loop(loop, shares_stack || function.hasFnAttribute(shares_private_arrays));
  }
  function.eraseFromParent();
}

}  // namespace ceria::compiler
