#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/facts.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

namespace ceria::compiler {
namespace {

llvm::Function* copy_with_sizes(llvm::Function& function, std::size_t arrays) {
  std::vector<llvm::Type*> types = function.getFunctionType()->params();
  types.resize(types.size() + 2 * arrays, llvm::Type::getInt64Ty(function.getContext()));
  llvm::Function* copy =
      llvm::Function::Create(llvm::FunctionType::get(function.getReturnType(), types, false),
                             function.getLinkage(), "", function.getParent());
  llvm::ValueToValueMapTy copies;
  for (const llvm::Argument& argument : function.args()) {
    copies[&argument] = copy->getArg(argument.getArgNo());
  }
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(copy, &function, copies, llvm::CloneFunctionChangeType::LocalChangesOnly,
                          returns);
  return copy;
}

class Checker {
 public:
  /// Gives the function one exit. Its call there is the same for every work-item, so that the loop
  /// over them can still be vectorised.
  Checker(llvm::Function& function, const Kernel& kernel, const Sites& found)
      : function_(function), kernel_(kernel), found_(found), builder_(function.getContext()) {
    const std::vector<llvm::ReturnInst*> returns = all_of_type<llvm::ReturnInst>(function);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(function.getContext(), "exit", &function));
    fault_ = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    llvm::FunctionCallee tell = function.getParent()->getOrInsertFunction(
        fault_symbol, builder_.getVoidTy(), builder_.getInt64Ty());
    auto* declared = llvm::cast<llvm::Function>(tell.getCallee());
    declared->setOnlyAccessesInaccessibleMemory();
    declared->setDoesNotThrow();
    declared->setWillReturn();
    builder_.CreateCall(tell, {fault_});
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
    builder_.SetInsertPoint(instruction);
    // An index that was never set must have the same value in the test as in the access.
    llvm::Value* offset = builder_.CreateFreeze(offset_in(site.arrays[0], *site.pointer));
    llvm::Value* pointer =
        builder_.CreateGEP(builder_.getInt8Ty(), start_of(site.arrays[0], *site.pointer), offset);
    if (site.arrays.size() > 1) {
      pointer = builder_.CreateFreeze(*site.pointer);
    }
    site.pointer->set(pointer);

    llvm::Value* bytes = builder_.CreateZExt(site.bytes, builder_.getInt64Ty());
    llvm::Value* is_inside = builder_.CreateIsNull(bytes);
    for (const std::uint32_t array : site.arrays) {
      llvm::Value* room = builder_.CreateBinaryIntrinsic(
          llvm::Intrinsic::usub_sat,
          builder_.CreateAdd(size_of(array, site.writes), builder_.getInt64(1)), bytes);
      llvm::Value* within = array == site.arrays[0] ? offset : offset_in(array, pointer);
      is_inside = builder_.CreateOr(is_inside, builder_.CreateICmpULT(within, room));
    }

    llvm::BasicBlock* before = instruction->getParent();
    llvm::BasicBlock* inside = before->splitBasicBlock(instruction);
    auto* outside = llvm::BasicBlock::Create(function_.getContext(), "outside", &function_);
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    builder_.CreateCondBr(is_inside, inside, outside);
    builder_.SetInsertPoint(outside);
    leave(fault(access, site.arrays.size() == 1 ? offset : builder_.getInt64(Fault::far)));
  }

 private:
  void leave(llvm::Value* fault) {
    fault_->addIncoming(fault, builder_.GetInsertBlock());
    builder_.CreateBr(fault_->getParent());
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

  llvm::Value* fault(std::uint64_t access, llvm::Value* offset) {
    offset = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, offset,
                                            builder_.getInt64(Fault::far));
    offset = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, offset,
                                            builder_.getInt64(-Fault::far));
    return builder_.CreateAdd(offset, builder_.getInt64(Fault{access, 0}.encode()));
  }

  llvm::Function& function_;
  const Kernel& kernel_;
  const Sites& found_;
  llvm::IRBuilder<> builder_;
  llvm::PHINode* fault_ = nullptr;
};

}  // namespace

llvm::Function* copy_with_checks(llvm::Function& function, const Kernel& kernel, Checks checks) {
  llvm::Function* copy = copy_with_sizes(function, kernel.facts.arrays.size());
  // The optimiser must not take an address to be in bounds, nor an index to be free of overflow.
  for (llvm::Instruction& instruction : llvm::instructions(*copy)) {
    if (llvm::isa<llvm::GetElementPtrInst>(instruction) ||
        (checks == Checks::all && instruction.getType()->isIntOrIntVectorTy())) {
      instruction.dropPoisonGeneratingFlags();
    }
  }
  const Sites found(*copy, kernel);
  Checker checker(*copy, kernel, found);
  std::uint64_t access = 0;
  for (const Sites::Site& site : found.sites) {
    if (checks == Checks::all || kernel.facts.accesses[access].indirect) {
      checker.check(site, access);
    }
    access += site.arrays.size();
  }
  return copy;
}

}  // namespace ceria::compiler
