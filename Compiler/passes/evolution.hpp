#pragma once

#include "Compiler/ir.hpp"

#include <llvm/Analysis/AssumptionCache.h>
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

  llvm::TargetLibraryInfoImpl library{llvm::Triple{front_end_triple}};
  llvm::TargetLibraryInfo functions{library};
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution scalars;
};

}  // namespace ceria::compiler
