#pragma once

#include "Compiler/facts/facts.hpp"

namespace ceria::compiler {

/// On a GPU, a branch before each load keeps loads from overlapping. So there a load that is
/// outside reads a harmless place instead, and its work-item goes on to the next barrier or turn of
/// a loop. What it does meanwhile is proved or checked for any value that the load might give.
///
/// Ways out of the kernel do not join before their reports. At a join the driver makes a thread
/// wait for the rest of its warp, which may be waiting for it at a barrier.
class PendingFault {
 public:
  /// Adds the calls of `pending_fault_symbol`, so this comes before any check.
  explicit PendingFault(llvm::Function& function);

  /// Whether the access may be left to `divert`.
  static bool suits(const Sites::Site& site, const Facts::Array& array);

  /// `start` is that of the load's array.
  void divert(llvm::LoadInst& load, llvm::Value* start, llvm::Value* is_inside,
              std::uint64_t access, llvm::Value* offset) const;

  /// Ends the work-item before an instruction, with this fault unless it has an earlier one.
  void end_with(llvm::Instruction& before, llvm::Value* access, llvm::Value* offset) const;

 private:
  void note(llvm::IRBuilder<>& builder, llvm::Value* is_inside, llvm::Value* access,
            llvm::Value* offset) const;
  /// Reports the fault before an instruction, if there is one.
  void report(llvm::Instruction& before, bool is_needed) const;
  /// Only the return comes after `last`.
  void report_on_ways_through(llvm::BasicBlock& last) const;

  llvm::AllocaInst* is_clean_;
  llvm::AllocaInst* access_;
  llvm::AllocaInst* offset_;
};

}  // namespace ceria::compiler
