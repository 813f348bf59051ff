// What an entry reads from the device's memory as it starts.
#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/facts.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ceria::compiler {
namespace {

using detail::FaultFlags;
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

/// As the kernel `begin_round` of Gpu/chores.cl, but with no limit on the rounds. The launch does
/// not write the flag, so its threads agree unless it faults itself, and the first tells the later
/// launches.
void begin_round(llvm::IRBuilder<>& builder) {
  constexpr std::size_t flags = offsetof(PtxLaunch, flags);
  constexpr std::size_t report = offsetof(PtxLaunch, report);
  constexpr std::size_t word = offsetof(PtxLaunch, loop_word);
  llvm::Type* wide = builder.getInt64Ty();
  llvm::Instruction* rest = &*builder.GetInsertPoint();
  llvm::Value* ends = builder.CreateIsNull(
      builder.CreateAnd(builder.CreateLoad(wide, place_in(builder, word, 0)),
                        launch_field(builder, offsetof(PtxLaunch, loop_mask))));
  llvm::Value* failed = builder.CreateLoad(builder.getInt32Ty(),
                                           place_in(builder, flags, offsetof(FaultFlags, launch)));
  llvm::Value* closes = builder.CreateOr(ends, builder.CreateIsNotNull(failed));
  llvm::Value* place = builder.getInt32(0);
  for (const unsigned d : {0, 1, 2}) {
    place = builder.CreateOr(
        {read_register(builder, "tid", d), read_register(builder, "ctaid", d), place});
  }
  only_if(builder, builder.CreateIsNull(place));
  llvm::Value* counter = place_in(builder, flags, offsetof(FaultFlags, rounds));
  llvm::Value* rounds = builder.CreateLoad(wide, counter);
  builder.CreateStore(
      builder.CreateAdd(rounds, builder.CreateZExt(builder.CreateNot(closes), wide)), counter);
  only_if(builder, closes);
  builder.CreateStore(rounds, place_in(builder, report, offsetof(FaultFlags, rounds)), true);
  for (const std::size_t copy : {flags, report}) {
    builder.CreateStore(builder.getInt32(1), place_in(builder, copy, offsetof(FaultFlags, over)),
                        true);
  }
  builder.SetInsertPoint(rest);
  branch_off(builder, closes);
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

// An early launch starts when all blocks of the one before have ended, or called it. What those
// write shows only after the wait, but they have waited themselves, so all that is older shows at
// once.
//
// The branch depends on a load after the wait, so that the driver cannot move the kernel's own
// loads before it, as it would those of memory that it takes for constant.
void add_gate(llvm::Function& entry, Kernel& kernel, int compute_capability) {
  kernel.ptx.starts_early = compute_capability >= 90;
  const std::string wait = "griddepcontrol.wait; @$4 griddepcontrol.launch_dependents; ";
  const std::string code = "{ mov.u32 $0, 0; @$2 ld.volatile.global.u32 $0, [$1]; " +
                           (kernel.ptx.starts_early ? wait : "") + "@$3 ld.global.u32 $0, [$1]; }";
  llvm::IRBuilder<> builder(&*entry.front().getFirstNonPHIOrDbgOrAlloca());
  llvm::Value* gate = launch_field(builder, offsetof(PtxLaunch, gate));
  const auto has = [&](std::uint64_t bit) {
    return builder.CreateIsNotNull(builder.CreateAnd(gate, bit));
  };
  llvm::Value* address = builder.CreateAnd(
      gate, ~(PtxLaunch::reads_late | PtxLaunch::begins_round | PtxLaunch::calls_next));
  llvm::Value* is_late = has(PtxLaunch::reads_late);
  llvm::Value* is_early = builder.CreateXor(builder.CreateIsNotNull(address), is_late);
  llvm::Type* bit = builder.getInt1Ty();
  auto* type =
      llvm::FunctionType::get(builder.getInt32Ty(), {address->getType(), bit, bit, bit}, false);
  llvm::Value* over =
      builder.CreateCall(llvm::InlineAsm::get(type, code, "=&r,l,b,b,b,~{memory}", true),
                         {address, is_early, is_late, has(PtxLaunch::calls_next)});
  llvm::Instruction* rest = &*builder.GetInsertPoint();
  branch_off(builder, builder.CreateIsNotNull(over));
  builder.SetInsertPoint(rest);
  only_if(builder, has(PtxLaunch::begins_round));
  begin_round(builder);
}

}  // namespace ceria::compiler
