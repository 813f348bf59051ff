#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"

namespace ceria::compiler {

/// Replaces a kernel by a CUDA entry point that follows the calling convention, and in which the
/// primitives are CUDA's registers and barrier.
void make_ptx_entry(llvm::Function& function, Kernel& kernel, const Request& request);

/// Emits the load of a late value from its address, for the parameter that it stands in for.
llvm::Value* load_late_value(llvm::IRBuilder<>& builder, llvm::Value* address,
                             detail::Scalar scalar, const llvm::Argument& parameter);
/// Emits the load of `up_to`'s count. A thread ends there if that is too large, with a fault.
llvm::Value* load_count(llvm::IRBuilder<>& builder, detail::Scalar scalar);
/// Makes an entry that is optimised wait for the launch before it, and end at a closed gate. One
/// that begins a round of a loop also counts that, or closes the gate.
void add_gate(llvm::Function& entry, Kernel& kernel, int compute_capability);

/// Moves the builder to a new block, after which the code goes on as before.
void only_if(llvm::IRBuilder<>& builder, llvm::Value* condition);
/// Moves the builder to a new block, which is rarely entered and ends the thread.
void branch_off(llvm::IRBuilder<>& builder, llvm::Value* condition);
/// In such a block: tells of an encoded `Fault`.
void report_and_exit(llvm::IRBuilder<>& builder, llvm::Value* fault);

inline constexpr llvm::StringLiteral ptx_barrier_symbol = "llvm.nvvm.barrier0";

/// The function that reads one dimension of `tid`, `ntid`, `ctaid` or `nctaid`.
inline std::string register_symbol(const char* name, unsigned d) {
  return std::string("llvm.nvvm.read.ptx.sreg.") + name + "." + "xyz"[d];
}
inline llvm::Value* read_register(llvm::IRBuilder<>& builder, const char* name, unsigned d) {
  return call_function(builder, builder.getInt32Ty(), register_symbol(name, d));
}

/// Reads 64 bits of an entry's `PtxLaunch`.
inline llvm::Value* launch_field(llvm::IRBuilder<>& builder, std::size_t offset) {
  llvm::Function& entry = *builder.GetInsertBlock()->getParent();
  return builder.CreateExtractValue(entry.getArg(entry.arg_size() - 1),
                                    offset / sizeof(std::uint64_t));
}

/// The address of a member of the `FaultFlags` that a field of the `PtxLaunch` points to.
inline llvm::Value* place_in(llvm::IRBuilder<>& builder, std::size_t field, std::size_t offset) {
  return at_offset(
      builder, builder.CreateIntToPtr(launch_field(builder, field), builder.getPtrTy(global_space)),
      offset);
}

/// After the fault of an earlier launch with the same flags, an entry's input may be anything. Its
/// output is spoiled too, so that matters only to a loop, which might never end, and to `printf`.
/// This ends the entry before those.
void skip_after_fault(llvm::Function& entry, Kernel& kernel);

/// A brief thread spends a good part of its life on starting. This puts a loop around such an entry
/// that is optimised, so that it may be launched with fewer blocks than `PtxLaunch::groups`.
void stride_over_groups(llvm::Function& entry, Kernel& kernel);

/// Replaces an entry's `PtxLaunch` by the words of it that are read.
void keep_used_launch_words(llvm::Function& entry, Kernel& kernel);

/// Checks make a small loop too large for LLVM to unroll, and its loads would then not overlap.
void mark_loops_to_unroll(llvm::Function& entry, Kernel& kernel);

/// Replaces the calls of `pending_fault_symbol` in an entry that is optimised.
/// A thread ends at its fault, and the rest of its group at their next barrier.
void report_faults(llvm::Function& entry, Kernel& kernel);

/// LLVM 16's PTX for a rotation of 64 bits is wrong for a count above 63. This reduces the count.
void mask_rotations(llvm::Module& module);

}  // namespace ceria::compiler
