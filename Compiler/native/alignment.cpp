#include "Compiler/native/native.hpp"

namespace ceria::compiler {
namespace {

// x86-64 is as fast without the promise, and the optimiser finds again what it can prove.
template <class Access>
void relax_accesses(llvm::Function& function) {
  for (Access* access : all_of_type<Access>(function)) {
    if (!access->isAtomic()) {
      access->setAlignment(llvm::Align(1));
    }
  }
}

}  // namespace

void relax_alignment(llvm::Function& function, Kernel& /*kernel*/) {
  relax_accesses<llvm::LoadInst>(function);
  relax_accesses<llvm::StoreInst>(function);
  for (llvm::MemIntrinsic* call : all_of_type<llvm::MemIntrinsic>(function)) {
    call->setDestAlignment(llvm::Align(1));
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(call)) {
      copy->setSourceAlignment(llvm::Align(1));
    }
  }
}

}  // namespace ceria::compiler
