#include "Compiler/native/native.hpp"

namespace ceria::compiler {

// This comes before the checks: a fault ends its whole group at the next barrier anyway.
void answer_arrivals(llvm::Function& function, Kernel& /*kernel*/) {
  std::optional<bool> all_arrive;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (callee_name(*call) == all_arrive_symbol) {
      if (!all_arrive) {
        all_arrive = Uniformity(function).passage(barrier_blocks(function)) == Passage::together;
      }
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), *all_arrive ? 1 : 0));
      call->eraseFromParent();
    }
  }
}

}  // namespace ceria::compiler
