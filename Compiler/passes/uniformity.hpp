#pragma once

#include "Compiler/ir.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/PostDominators.h>

#include <vector>

namespace ceria::compiler {

/// How the work-items of a group pass a kernel's barriers.
enum class Passage : std::uint8_t {
  together,  ///< all reach the same ones
  dropouts,  ///< the same, except that some may end early
  unknown,   ///< neither could be proved
};

/// Finds the values that are the same for all work-items of a group that get that far. It errs
/// towards "varies". The function must be in LCSSA form, so that what leaves a loop passes a phi.
class Uniformity {
 public:
  explicit Uniformity(llvm::Function& function);

  /// For a branch: whether work-items may go different ways.
  [[nodiscard]] bool varies(const llvm::Value* value) const { return varying_.contains(value); }

  /// For barriers in the given blocks.
  [[nodiscard]] Passage passage(llvm::ArrayRef<const llvm::BasicBlock*> barriers) const;

 private:
  using Blocks = llvm::DenseSet<const llvm::BasicBlock*>;

  /// A branch that varies, and for each way the blocks on it before all ways meet again.
  struct Fork {
    std::vector<const llvm::BasicBlock*> starts;
    std::vector<Blocks> ways;
  };

  void mark(const llvm::Value* value);
  void add_fork(const llvm::Instruction& branch);

  llvm::PostDominatorTree post_dominators_;
  llvm::DenseSet<const llvm::Value*> varying_;
  std::vector<const llvm::Value*> unvisited_;
  std::vector<Fork> forks_;
  bool irreducible_ = false;
};

/// The blocks that hold a barrier.
std::vector<const llvm::BasicBlock*> barrier_blocks(const llvm::Function& function);

}  // namespace ceria::compiler
