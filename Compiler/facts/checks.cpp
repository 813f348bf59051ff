#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/pending_fault.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>

namespace ceria::compiler {
namespace {

/// With a check for each access, unrolled loops gain a CPU little and are slow to compile.
void keep_loops_rolled(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    loop->setLoopAlreadyUnrolled();
  }
}

/// Within what a `Fault` can hold.
llvm::Value* clamped(llvm::IRBuilder<>& builder, llvm::Value* number) {
  number =
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, number, builder.getInt64(Fault::far));
  return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, number,
                                       builder.getInt64(-Fault::far));
}

class Checker {
 public:
  /// Gives the function one exit. A CPU's call there is the same for every work-item, so that the
  /// loop over them can still be vectorised.
  Checker(llvm::Function& function, const Kernel& kernel, const Sites& found, bool for_gpu)
      : function_(function), kernel_(kernel), found_(found), builder_(function.getContext()) {
    if (for_gpu) {
      pending_.emplace(function);
    }
    const std::vector<llvm::ReturnInst*> returns = all_of_type<llvm::ReturnInst>(function);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(function.getContext(), "exit", &function));
    fault_ = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    if (!for_gpu) {
      call_primitive(builder_, fault_symbol, fault_);
    }
    builder_.CreateRetVoid();
    for (llvm::ReturnInst* end : returns) {
      builder_.SetInsertPoint(end);
      leave(builder_.getInt64(0));
      end->eraseFromParent();
    }
  }

  /// `access` is the first of the site's.
  void check(const Sites::Site& site, std::uint64_t access) {
    auto* instruction = llvm::cast<llvm::Instruction>(site.pointer->getUser());
    const bool is_sure = site.arrays.size() == 1;
    const bool may_divert = PendingFault::suits(site, found_.arrays[site.arrays[0]]);
    llvm::Value* origin = is_sure ? builder_.getInt32(site.arrays[0]) : origin_of(*site.pointer);
    builder_.SetInsertPoint(instruction);
    origin = is_sure ? origin : builder_.CreateFreeze(origin);
    llvm::Value* pointer = is_sure ? site.pointer->get() : builder_.CreateFreeze(*site.pointer);
    llvm::Value* offset = offset_in(site.arrays[0], pointer);
    const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(site.pointer->get());
    if (element == nullptr || element->getNumIndices() != 1 ||
        element->getPointerOperand() != found_.starts[site.arrays[0]]) {
      element = nullptr;
      site.pointer->set(is_sure ? builder_.CreateGEP(builder_.getInt8Ty(),
                                                     start_of(site.arrays[0], pointer), offset)
                                : pointer);
    }

    llvm::Value* size = size_of(site.arrays[0], site.writes);
    llvm::Value* index = builder_.getInt64(access);
    for (const std::uint32_t array : llvm::drop_begin(site.arrays)) {
      llvm::Value* is_it = builder_.CreateICmpEQ(origin, builder_.getInt32(array));
      offset = builder_.CreateSelect(is_it, offset_in(array, pointer), offset);
      size = builder_.CreateSelect(is_it, size_of(array, site.writes), size);
      index = builder_.CreateSelect(is_it, builder_.getInt64(++access), index);
    }
    llvm::Value* bytes = builder_.CreateZExt(site.bytes, builder_.getInt64Ty());
    llvm::Value* room = builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::usub_sat, builder_.CreateAdd(size, builder_.getInt64(1)), bytes);
    llvm::Value* is_inside = builder_.CreateOr(
        element == nullptr ? builder_.CreateICmpULT(offset, room)
        : bytes == size_of(*element)
            ? builder_.CreateICmpULT(index_of(*element), builder_.CreateUDiv(size, bytes))
            : starts_within(*element, room),
        builder_.CreateIsNull(bytes));
    if (pending_ && may_divert) {
      pending_->divert(*llvm::cast<llvm::LoadInst>(instruction), found_.starts[site.arrays[0]],
                       is_inside, access, offset);
      return;
    }

    llvm::BasicBlock* before = instruction->getParent();
    llvm::BasicBlock* inside = before->splitBasicBlock(instruction);
    auto* outside = llvm::BasicBlock::Create(function_.getContext(), "outside", &function_);
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    builder_.CreateCondBr(is_inside, inside, outside,
                          llvm::MDBuilder(function_.getContext()).createBranchWeights(1 << 20, 1));
    builder_.SetInsertPoint(outside);
    if (is_awaited_) {
      builder_.CreateAlignedStore(builder_.getInt32(1), flag(), llvm::Align(4))
          ->setAtomic(llvm::AtomicOrdering::Monotonic);
    }
    if (element != nullptr) {  // the offset of a huge index wraps
      offset = builder_.CreateMul(clamped(builder_, index_of(*element)), size_of(*element));
    }
    leave(encode_fault(builder_, index, offset));
    if (pending_) {
      pending_->end_with(*outside->getTerminator(), index, offset);
    }
  }

  /// A work-item that ends at a check may hold a lock. So every loop that could wait for one also
  /// ends when the launch's flag is set. It reports nothing, as whoever sets the flag does. This
  /// comes before the checks.
  void watch_flag() {
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> cycles;
    llvm::FindFunctionBackedges(function_, cycles);
    llvm::SmallSetVector<llvm::Instruction*, 4> waits;
    for (llvm::Instruction& instruction : llvm::instructions(function_)) {
      const auto is_around = [&](const auto& cycle) {
        return llvm::isPotentiallyReachable(cycle.second, instruction.getParent()) &&
               llvm::isPotentiallyReachable(instruction.getParent(), cycle.first);
      };
      if ((instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty() &&
          llvm::any_of(cycles, is_around)) {
        waits.insert(&instruction);
      }
    }
    for (llvm::Instruction* wait : waits) {
      llvm::BasicBlock* before = wait->getParent();
      llvm::BasicBlock* after = before->splitBasicBlock(wait);
      before->getTerminator()->eraseFromParent();
      builder_.SetInsertPoint(before);
      llvm::LoadInst* stop =
          builder_.CreateAlignedLoad(builder_.getInt32Ty(), flag(), llvm::Align(4));
      stop->setAtomic(llvm::AtomicOrdering::Monotonic);
      builder_.CreateCondBr(builder_.CreateIsNull(stop), after, fault_->getParent());
      fault_->addIncoming(builder_.getInt64(0), before);
      is_awaited_ = true;
    }
  }

 private:
  void leave(llvm::Value* fault) {
    fault_->addIncoming(fault, builder_.GetInsertBlock());
    builder_.CreateBr(fault_->getParent());
  }

  llvm::Value* index_of(const llvm::GetElementPtrInst& element) {
    return builder_.CreateSExtOrTrunc(element.getOperand(1), builder_.getInt64Ty());
  }

  llvm::Value* size_of(const llvm::GetElementPtrInst& element) {
    return builder_.getInt64(std::max<std::uint64_t>(
        function_.getParent()->getDataLayout().getTypeAllocSize(element.getSourceElementType()),
        1));
  }

  /// For a plain `array[index]`. Comparing elements, not bytes, spares an inner loop a shift.
  llvm::Value* starts_within(const llvm::GetElementPtrInst& element, llvm::Value* room) {
    llvm::Value* size = size_of(element);
    llvm::Value* rounded = builder_.CreateAdd(room, builder_.CreateSub(size, builder_.getInt64(1)));
    return builder_.CreateICmpULT(index_of(element), builder_.CreateUDiv(rounded, size));
  }

  llvm::Value* flag() {
    return builder_.CreateIntToPtr(function_.getArg(function_.arg_size() - 1), builder_.getPtrTy());
  }

  /// The index of the array that a pointer was made from. Its address would not tell, as one past
  /// the end of an array may be the start of another.
  llvm::Value* origin_of(llvm::Value* pointer) {
    pointer = llvm::getUnderlyingObject(pointer, 0);
    if (llvm::Value* known = origins_.lookup(pointer)) {
      return known;
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
      auto* merged = llvm::PHINode::Create(builder_.getInt32Ty(), 2, "", phi);
      origins_[phi] = merged;
      for (const llvm::Use& incoming : phi->incoming_values()) {
        merged->addIncoming(origin_of(incoming), phi->getIncomingBlock(incoming));
      }
      return merged;
    }
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
      llvm::Value* unset = llvm::PoisonValue::get(builder_.getInt32Ty());
      auto* chosen = llvm::SelectInst::Create(choice->getCondition(), unset, unset, "", choice);
      origins_[choice] = chosen;
      chosen->setTrueValue(origin_of(choice->getTrueValue()));
      chosen->setFalseValue(origin_of(choice->getFalseValue()));
      return chosen;
    }
    return builder_.getInt32(llvm::find(found_.starts, pointer) - found_.starts.begin());
  }

  llvm::Value* start_of(std::uint32_t array, llvm::Value* like) {
    return builder_.CreateAddrSpaceCast(found_.starts[array], like->getType());
  }

  llvm::Value* offset_in(std::uint32_t array, llvm::Value* pointer) {
    return builder_.CreatePtrDiff(builder_.getInt8Ty(), pointer, start_of(array, pointer));
  }

  llvm::Value* size_of(std::uint32_t array, bool writes) {
    if (found_.arrays[array].kind == Facts::Array::Kind::declared) {
      return builder_.getInt64(found_.arrays[array].bytes);
    }
    return function_.getArg(kernel_.parameters.size() + 2 * array + (writes ? 1 : 0));
  }

  llvm::Function& function_;
  const Kernel& kernel_;
  const Sites& found_;
  llvm::IRBuilder<> builder_;
  llvm::PHINode* fault_ = nullptr;
  bool is_awaited_ = false;
  std::optional<PendingFault> pending_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> origins_;
};

}  // namespace

llvm::Value* encode_fault(llvm::IRBuilder<>& builder, llvm::Value* access, llvm::Value* offset) {
  const std::uint64_t first = Fault{0, 0}.encode();
  llvm::Value* step = builder.getInt64(Fault{1, 0}.encode() - first);
  llvm::Value* place = builder.CreateMul(builder.CreateZExt(access, builder.getInt64Ty()), step);
  return builder.CreateAdd(clamped(builder, offset),
                           builder.CreateAdd(place, builder.getInt64(first)));
}

void add_checks(llvm::Function& function, const Kernel& kernel, Checks checks, bool for_gpu) {
  llvm::Function* copy = copy_with_parameters(function, 2 * kernel.facts.arrays.size() + 1,
                                              llvm::Type::getInt64Ty(function.getContext()));
  copy->takeName(&function);
  function.eraseFromParent();
  define_integers(*copy);
  if (checks == Checks::all && !for_gpu) {
    keep_loops_rolled(*copy);
  }
  const Sites found(*copy, kernel);
  Checker checker(*copy, kernel, found, for_gpu);
  checker.watch_flag();
  std::uint64_t access = 0;
  for (const Sites::Site& site : found.sites) {
    if (checks == Checks::all || kernel.facts.accesses[access].indirect) {
      checker.check(site, access);
    }
    access += site.arrays.size();
  }
}

}  // namespace ceria::compiler
