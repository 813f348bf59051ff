#pragma once

#include "Compiler/facts/term_table.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace ceria::compiler {

/// Turns a kernel's integers, pointers and branches into terms. A pointer's term is its offset in
/// its array, and a vector has a term for each lane.
class Reader {
 public:
  Reader(llvm::Function& function, const Kernel& kernel);

  TermId of(llvm::Value* value, unsigned lane = 0);
  /// True exactly when a work-item comes to the block, at the present turn of each loop around it.
  TermId guard(const llvm::BasicBlock* block);

  TermTable terms;
  std::vector<Facts::Scalar> scalars;

 private:
  using Op = Term::Op;

  // values.cpp
  /// 0 for a type that terms do not follow.
  static unsigned bits_of(const llvm::Type* type);
  TermId read(llvm::Value& value, unsigned lane, unsigned bits);
  std::optional<TermId> read_operation(llvm::Operator& operation, unsigned lane, unsigned bits);
  std::optional<TermId> read_call(llvm::CallInst& call, unsigned lane, unsigned bits);
  std::optional<TermId> read_lanes(llvm::Operator& operation, unsigned lane, unsigned bits);
  std::optional<TermId> read_comparison(llvm::ICmpInst& comparison, unsigned lane);
  TermId read_query(Query query);
  TermId read_scalar(const llvm::Argument& argument, std::uint64_t offset, unsigned bits);
  /// What an address computation adds to its pointer.
  TermId read_step(llvm::GEPOperator& address);
  /// The parameter and the offset in it that a load reads, if it reads one that is passed by value.
  [[nodiscard]] std::optional<std::pair<const llvm::Argument*, std::uint64_t>> field_of(
      const llvm::Value& value) const;

  // paths.cpp
  void enter(llvm::BasicBlock& block);
  /// When a work-item at the end of `from` goes to `to`.
  TermId branch(const llvm::BasicBlock* from, const llvm::BasicBlock* to);
  /// When it takes that edge, within one turn of the loop of `to`.
  TermId edge(const llvm::BasicBlock* from, const llvm::BasicBlock* to);
  [[nodiscard]] bool always_leads_to(const llvm::BasicBlock* from,
                                     const llvm::BasicBlock* to) const;
  std::optional<TermId> read_phi(llvm::PHINode& phi, unsigned lane);

  // counters.cpp
  std::optional<TermId> read_counter(llvm::PHINode& phi, const llvm::Loop& loop);
  bool is_steady(const llvm::Value* value, const llvm::Loop& loop, unsigned depth = 0) const;

  const Kernel& kernel_;
  const llvm::DataLayout& layout_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  bool irreducible_ = false;  ///< it has a loop with several entries, so no path is followed
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, TermId> known_;
  /// When a work-item that starts a turn of the block's loop comes to it in that turn.
  llvm::DenseMap<const llvm::BasicBlock*, TermId> paths_;
  llvm::DenseMap<const llvm::Loop*, TermId> turns_;
  llvm::DenseMap<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>, TermId> edges_;
};

}  // namespace ceria::compiler
