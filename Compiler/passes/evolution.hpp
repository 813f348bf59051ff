#pragma once

#include "Compiler/ir.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

namespace ceria::compiler {

/// LLVM's analysis of a function's loops and their variables, with all that it needs.
struct Evolution {
  explicit Evolution(llvm::Function& function)
      : dominators(function),
        loops(dominators),
        assumptions(function),
        scalars(function, functions, assumptions, dominators, loops) {}

  /// The blocks at which a cycle starts that may have more than so many turns.
  llvm::SmallVector<const llvm::BasicBlock*> long_cycles(unsigned most_turns) {
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> cycles;
    llvm::FindFunctionBackedges(*dominators.getRoot()->getParent(), cycles);
    llvm::SmallVector<const llvm::BasicBlock*> heads(llvm::make_second_range(cycles));
    llvm::erase_if(heads, [&](const llvm::BasicBlock* head) {
      return loops.isLoopHeader(head) &&
             scalars.getSmallConstantMaxTripCount(loops.getLoopFor(head)) - 1 < most_turns;
    });
    return heads;
  }

  llvm::TargetLibraryInfoImpl library{llvm::Triple{front_end_triple}};
  llvm::TargetLibraryInfo functions{library};
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution scalars;
};

}  // namespace ceria::compiler
