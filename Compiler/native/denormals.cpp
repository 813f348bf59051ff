#include "Compiler/native/native.hpp"

#include <llvm/IR/IntrinsicsX86.h>

namespace ceria::compiler {
namespace {

/// The bits of the register MXCSR that flush subnormal results, and subnormal operands.
constexpr std::uint32_t flush_to_zero = 1U << 15;
constexpr std::uint32_t denormals_are_zero = 1U << 6;

}  // namespace

// LLVM may move arithmetic past a change of the mode, but not out of a function that is called.
void flush_denormals(llvm::Function& function, Kernel& /*kernel*/) {
  llvm::Function* entry = llvm::Function::Create(function.getFunctionType(), function.getLinkage(),
                                                 "", function.getParent());
  entry->takeName(&function);
  entry->setDoesNotThrow();
  function.setName("flushed");
  function.setLinkage(llvm::GlobalValue::InternalLinkage);

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", entry));
  llvm::Value* callers = builder.CreateAlloca(builder.getInt32Ty());
  llvm::Value* flushing = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {}, {callers});
  builder.CreateStore(builder.CreateOr(builder.CreateLoad(builder.getInt32Ty(), callers),
                                       flush_to_zero | denormals_are_zero),
                      flushing);
  builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {}, {flushing});
  llvm::Value* fault = builder.CreateCall(
      &function, llvm::SmallVector<llvm::Value*>(llvm::make_pointer_range(entry->args())));
  builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {}, {callers});
  builder.CreateRet(fault);
}

}  // namespace ceria::compiler
