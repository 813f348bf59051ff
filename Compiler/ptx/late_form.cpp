// What an entry reads from the device's memory as it starts.
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/facts.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ceria::compiler {
namespace {

using detail::Scalar;

/// Loads an integer or a float, and widens it.
llvm::Value* load_number(llvm::IRBuilder<>& builder, llvm::Value* address, Scalar scalar,
                         llvm::Type* wanted) {
  if (scalar == Scalar::f32) {
    return builder.CreateFPExt(builder.CreateLoad(builder.getFloatTy(), address), wanted);
  }
  // From `i8` on, each width has a signed and then an unsigned one.
  const unsigned rank = static_cast<unsigned>(scalar) - static_cast<unsigned>(Scalar::i8);
  return builder.CreateIntCast(builder.CreateLoad(builder.getIntNTy(8U << rank / 2), address),
                               wanted, rank % 2 == 0);
}

}  // namespace

llvm::Value* load_late_value(llvm::IRBuilder<>& builder, llvm::Value* address, Scalar scalar,
                             const llvm::Argument& parameter) {
  llvm::Type* type = parameter.getType();
  if (parameter.hasByValAttr()) {
    return builder.CreateAddrSpaceCast(address, type);
  }
  return scalar == Scalar::none ? builder.CreateLoad(type, address)
                                : load_number(builder, address, scalar, type);
}

llvm::Value* load_count(llvm::IRBuilder<>& builder, Scalar scalar) {
  llvm::Value* address = builder.CreateIntToPtr(launch_field(builder, offsetof(PtxLaunch, count)),
                                                builder.getPtrTy(global_space));
  llvm::Value* count = load_number(builder, address, scalar, builder.getInt64Ty());
  llvm::Value* capacity = launch_field(builder, offsetof(PtxLaunch, grid) + offsetof(Grid, size));
  llvm::Instruction* rest = &*builder.GetInsertPoint();
  branch_off(builder, builder.CreateICmpUGT(count, capacity));
  report_and_exit(builder, encode_fault(builder, builder.getInt32(Fault::overflow), count));
  builder.SetInsertPoint(rest);
  return count;
}

// An early launch starts when all blocks of the one before have ended. What those wrote shows only
// after the wait, but they have waited themselves, so all that is older shows at once. Letting the
// next start sooner still, by `launch_dependents`, gains nothing and slows a large grid by 40%.
//
// The branch depends on a load after the wait, so that the driver cannot move the kernel's own
// loads before it, as it would those of memory that it takes for constant.
void add_gate(llvm::Function& entry, Kernel& kernel, int compute_capability) {
  kernel.ptx.starts_early = compute_capability >= 90;
  const std::string code =
      std::string(
          "{ .reg .pred early, late; setp.ne.u64 early, $1, 0; setp.ne.u64 late, $2, 0; "
          "mov.u32 $0, 0; @early ld.volatile.global.u32 $0, [$1]; ") +
      (kernel.ptx.starts_early ? "griddepcontrol.wait; " : "") + "@late ld.global.u32 $0, [$2]; }";
  llvm::IRBuilder<> builder(&*entry.front().getFirstNonPHIOrDbgOrAlloca());
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(),
                                       {builder.getInt64Ty(), builder.getInt64Ty()}, false);
  llvm::Value* over =
      builder.CreateCall(llvm::InlineAsm::get(type, code, "=&r,l,l,~{memory}", true),
                         {launch_field(builder, offsetof(PtxLaunch, early_gate)),
                          launch_field(builder, offsetof(PtxLaunch, late_gate))});
  branch_off(builder, builder.CreateIsNotNull(over));
}

}  // namespace ceria::compiler
