#include "Compiler/facts/pending_fault.hpp"

#include "Compiler/client/calling_convention.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ceria::compiler {
namespace {

llvm::Constant* zeros_for(llvm::LoadInst& load) {
  llvm::Module& module = *load.getModule();
  const unsigned space =
      load.getPointerAddressSpace() == constant_space ? constant_space : global_space;
  const std::string name = "ceria.zeros." + std::to_string(space);
  llvm::Type* type =
      llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), local_alignment);
  // Were it a constant, LLVM would branch around the load after all.
  return module.getOrInsertGlobal(name, type, [&] {
    auto* zeros = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::ExternalLinkage,
                                           llvm::Constant::getNullValue(type), name, nullptr,
                                           llvm::GlobalValue::NotThreadLocal, space);
    zeros->setAlignment(llvm::Align(local_alignment));
    return zeros;
  });
}

}  // namespace

PendingFault::PendingFault(llvm::Function& function) {
  llvm::IRBuilder<> builder(&function.front().front());
  access_ = builder.CreateAlloca(builder.getInt32Ty());
  offset_ = builder.CreateAlloca(builder.getInt64Ty());
  is_clean_ = builder.CreateAlloca(builder.getInt1Ty());
  builder.CreateStore(builder.getTrue(), is_clean_);

  for (llvm::ReturnInst* end : all_of_type<llvm::ReturnInst>(function)) {
    report_on_ways_through(*end->getParent());
  }
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> cycles;
  llvm::FindFunctionBackedges(function, cycles);
  const auto heads = llvm::make_second_range(cycles);
  for (llvm::BasicBlock& block : function) {
    if (llvm::is_contained(heads, &block)) {
      report(*block.getFirstNonPHI(), false);
    }
  }
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (is_barrier(*call)) {
      report(*call, true);
    }
  }
}

bool PendingFault::suits(const Sites::Site& site, const Facts::Array& array) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(site.pointer->getUser());
  if (load == nullptr || !load->isSimple() || site.arrays.size() != 1) {
    return false;
  }
  const std::uint64_t bytes = llvm::cast<llvm::ConstantInt>(site.bytes)->getZExtValue();
  const auto* object = llvm::dyn_cast_or_null<llvm::GlobalVariable>(only_object_of(*site.pointer));
  return array.kind == Facts::Array::Kind::declared
             ? object != nullptr && bytes <= array.bytes &&
                   load->getAlign() <= object->getAlign().valueOrOne()
             : array.kind == Facts::Array::Kind::parameter &&
                   load->getPointerAddressSpace() != local_space && bytes <= local_alignment;
}

void PendingFault::divert(llvm::LoadInst& load, llvm::Value* start, llvm::Value* is_inside,
                          std::uint64_t access, llvm::Value* offset) const {
  llvm::IRBuilder<> builder(&load);
  note(builder, is_inside, builder.getInt32(access), offset);

  llvm::Use& pointer = load.getOperandUse(0);
  llvm::Value* harmless = llvm::isa<llvm::Argument>(start) ? zeros_for(load) : start;
  pointer = builder.CreateSelect(is_inside, pointer,
                                 builder.CreateAddrSpaceCast(harmless, pointer->getType()));
}

void PendingFault::end_with(llvm::Instruction& before, llvm::Value* access,
                            llvm::Value* offset) const {
  llvm::IRBuilder<> builder(&before);
  note(builder, builder.getFalse(), builder.CreateTrunc(access, builder.getInt32Ty()), offset);
  report(before, true);
}

void PendingFault::note(llvm::IRBuilder<>& builder, llvm::Value* is_inside, llvm::Value* access,
                        llvm::Value* offset) const {
  // Only the flag decides a branch, so the rest is worked out where there has been a fault.
  const auto value_of = [&](llvm::AllocaInst* variable) {
    return builder.CreateLoad(variable->getAllocatedType(), variable);
  };
  llvm::Value* is_first = value_of(is_clean_);
  builder.CreateStore(builder.CreateAnd(is_first, is_inside), is_clean_);
  builder.CreateStore(builder.CreateSelect(is_first, access, value_of(access_)), access_);
  builder.CreateStore(builder.CreateSelect(is_first, offset, value_of(offset_)), offset_);
}

void PendingFault::report(llvm::Instruction& before, bool is_needed) const {
  llvm::IRBuilder<> builder(&before);
  call_primitive(builder, pending_fault_symbol,
                 {builder.CreateLoad(builder.getInt1Ty(), is_clean_),
                  builder.CreateLoad(builder.getInt32Ty(), access_),
                  builder.CreateLoad(builder.getInt64Ty(), offset_), builder.getInt1(is_needed)})
      ->setCannotMerge();
  builder.CreateStore(builder.getTrue(), is_clean_);
}

void PendingFault::report_on_ways_through(llvm::BasicBlock& last) const {
  const auto works = [](const llvm::Instruction& instruction) {
    return instruction.mayReadOrWriteMemory() && !instruction.isLifetimeStartOrEnd();
  };
  if (llvm::any_of(last, works)) {
    report(*last.getTerminator(), true);
    return;
  }
  for (llvm::BasicBlock* before :
       llvm::SmallSetVector<llvm::BasicBlock*, 4>(pred_begin(&last), pred_end(&last))) {
    if (before->getSingleSuccessor() != nullptr) {
      report_on_ways_through(*before);
    } else {
      report(*llvm::SplitBlockPredecessors(&last, before, "")->getTerminator(), true);
    }
  }
}

}  // namespace ceria::compiler
