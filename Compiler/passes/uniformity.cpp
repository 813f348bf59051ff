#include "Compiler/passes/uniformity.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>

namespace ceria::compiler {
namespace {

/// Kernels race on flags in global memory, and mean no harm. So only what they never write counts
/// as steady, and local memory, which they guard with barriers.
bool reads_steady_memory(const llvm::LoadInst& load) {
  const llvm::Value* object = llvm::getUnderlyingObject(load.getPointerOperand(), 0);
  const unsigned space = object->getType()->getPointerAddressSpace();
  const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
  return load.isSimple() && (space == local_space || space == constant_space ||
                             (argument != nullptr && argument->onlyReadsMemory()));
}

bool varies_by_itself(const llvm::Instruction& instruction) {
  if (const std::optional<Query> query = Query::of(instruction)) {
    return query->differs_by_item();
  }
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return !reads_steady_memory(*load);
  }
  return llvm::isa<llvm::AllocaInst>(instruction) || instruction.mayReadOrWriteMemory();
}

/// The blocks that can be reached from `start` without entering `stop`.
llvm::DenseSet<const llvm::BasicBlock*> reach(const llvm::BasicBlock* start,
                                              const llvm::BasicBlock* stop) {
  llvm::DenseSet<const llvm::BasicBlock*> found;
  for (std::vector next{start}; !next.empty();) {
    const llvm::BasicBlock* block = next.back();
    next.pop_back();
    if (block != stop && found.insert(block).second) {
      llvm::append_range(next, llvm::successors(block));
    }
  }
  return found;
}

bool has_irreducible_loops(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
  return llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops);
}

}  // namespace

Uniformity::Uniformity(llvm::Function& function)
    : post_dominators_(function), irreducible_(has_irreducible_loops(function)) {
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (varies_by_itself(instruction)) {
      mark(&instruction);
    }
  }
  while (!unvisited_.empty()) {
    const auto* instruction = llvm::cast<llvm::Instruction>(unvisited_.back());
    unvisited_.pop_back();
    for (const llvm::User* user : instruction->users()) {
      mark(user);
    }
    if (instruction->isTerminator() && instruction->getNumSuccessors() > 1) {
      add_fork(*instruction);
    }
  }
}

void Uniformity::mark(const llvm::Value* value) {
  if (varying_.insert(value).second) {
    unvisited_.push_back(value);
  }
}

void Uniformity::add_fork(const llvm::Instruction& branch) {
  const auto* after = post_dominators_.getNode(branch.getParent())->getIDom();
  const llvm::BasicBlock* meeting = after != nullptr ? after->getBlock() : nullptr;
  const auto mark_phis = [this](const llvm::BasicBlock* block) {
    for (const llvm::PHINode& phi : block->phis()) {
      mark(&phi);
    }
  };
  if (meeting != nullptr) {
    mark_phis(meeting);
  }

  Fork& fork = forks_.emplace_back();
  Blocks on_some_way;
  for (const llvm::BasicBlock* start : llvm::successors(&branch)) {
    if (!llvm::is_contained(fork.starts, start)) {
      fork.starts.push_back(start);
      for (const llvm::BasicBlock* block : fork.ways.emplace_back(reach(start, meeting))) {
        if (!on_some_way.insert(block).second) {
          mark_phis(block);
        }
      }
    }
  }
}

Passage Uniformity::passage(llvm::ArrayRef<const llvm::BasicBlock*> barriers) const {
  const auto has_barrier = [&](const Blocks& blocks) {
    return llvm::any_of(barriers, [&](const auto* block) { return blocks.contains(block); });
  };
  if (irreducible_ && !barriers.empty()) {
    return Passage::unknown;
  }
  Passage found = Passage::together;
  for (const Fork& fork : forks_) {
    if (llvm::any_of(fork.ways, has_barrier)) {
      if (llvm::count_if(fork.starts, [&](const llvm::BasicBlock* start) {
            return has_barrier(reach(start, nullptr));
          }) > 1) {
        return Passage::unknown;
      }
      found = Passage::dropouts;
    }
  }
  return found;
}

std::vector<const llvm::BasicBlock*> barrier_blocks(const llvm::Function& function) {
  std::vector<const llvm::BasicBlock*> blocks;
  for (const llvm::BasicBlock& block : function) {
    if (llvm::any_of(block, is_barrier)) {
      blocks.push_back(&block);
    }
  }
  return blocks;
}

}  // namespace ceria::compiler
