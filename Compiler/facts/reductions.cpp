#include "Compiler/facts/facts.hpp"
#include "Compiler/passes/uniformity.hpp"

namespace ceria::compiler {

// This comes before the checks: a fault ends its whole group at the next barrier anyway.
void read_reductions(llvm::Function& function, Kernel& kernel) {
  std::vector<llvm::Instruction*> answers;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (callee_name(*call) != all_arrive_symbol) {
      continue;
    }
    const auto* total = llvm::dyn_cast_or_null<llvm::Argument>(only_object_of(call->getOperand(0)));
    const auto* operation = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(1));
    if (total != nullptr && operation != nullptr) {
      kernel.facts.reductions.push_back({total->getArgNo(),
                                         static_cast<std::uint8_t>(operation->getZExtValue()),
                                         place_in_source(*call)});
    }
    // Whatever the answer, it is the same for all work-items.
    answers.push_back(new llvm::FreezeInst(llvm::ConstantInt::get(call->getType(), 1), "", call));
    call->replaceAllUsesWith(answers.back());
    call->eraseFromParent();
  }
  if (answers.empty() ||
      Uniformity(function).passage(barrier_blocks(function)) == Passage::together) {
    return;
  }
  const llvm::PostDominatorTree post_dominators(function);
  for (llvm::Instruction* answer : answers) {
    if (!post_dominators.dominates(answer->getParent(), &function.front())) {
      answer->setOperand(0, llvm::ConstantInt::get(answer->getType(), 0));
      kernel.facts.may_miss_reduction = true;
    }
  }
}

}  // namespace ceria::compiler
