// When a work-item comes to each block, and so which value a phi takes.
#include "Compiler/facts/reader.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>

namespace ceria::compiler {

// Reading every value in order keeps the recursion shallow, however long the kernel is.
Reader::Reader(llvm::Function& function, const Kernel& kernel)
    : kernel_(kernel),
      layout_(function.getParent()->getDataLayout()),
      dominators_(function),
      loops_(dominators_) {
  llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  irreducible_ = llvm::containsIrreducibleCFG<llvm::BasicBlock*>(order, loops_) ||
                 llvm::any_of(loops_.getLoopsInPreorder(), [&](const llvm::Loop* loop) {
                   return !loop->isLoopSimplifyForm() || !loop->isLCSSAForm(dominators_);
                 });
  for (llvm::BasicBlock* block : order) {
    enter(*block);
    for (llvm::Instruction& instruction : *block) {
      const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
      const unsigned lanes = vector != nullptr ? vector->getNumElements() : 1;
      for (unsigned lane = 0; lane < lanes && bits_of(instruction.getType()) != 0; ++lane) {
        of(&instruction, lane);
      }
    }
  }
  for (const llvm::Loop* loop : loops_.getLoopsInPreorder()) {
    if (!irreducible_) {
      terms.close_loop(turns_[loop], edge(loop->getLoopLatch(), loop->getHeader()));
    }
  }
}

void Reader::enter(llvm::BasicBlock& block) {
  const llvm::Loop* loop = loops_.getLoopFor(&block);
  if (block.isEntryBlock() || irreducible_ || loops_.isLoopHeader(&block)) {
    paths_[&block] =
        irreducible_ && !block.isEntryBlock() ? terms.unknown(1) : terms.constant(1, 1);
    if (loop != nullptr) {
      turns_[loop] = terms.fresh({Op::turn});
    }
    return;
  }
  const llvm::DomTreeNode* above = dominators_[&block]->getIDom();
  while (loops_.getLoopFor(above->getBlock()) != loop) {
    above = above->getIDom();
  }
  TermId path = paths_[above->getBlock()];
  if (!always_leads_to(above->getBlock(), &block)) {
    TermId ways = terms.constant(1, 0);
    for (const llvm::BasicBlock* from : llvm::predecessors(&block)) {
      ways = terms.either(ways, edge(from, &block));
    }
    path = block.getUniquePredecessor() != nullptr ? ways : terms.both(path, ways);
  }
  paths_[&block] = path;
}

/// Both are of one loop, or of none. An inner loop is taken to end.
bool Reader::always_leads_to(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const {
  const llvm::Loop* loop = loops_.getLoopFor(to);
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> seen{to};
  for (std::vector unvisited{from}; !unvisited.empty();) {
    const llvm::BasicBlock* block = unvisited.back();
    unvisited.pop_back();
    const auto ends_turn = [&](const llvm::BasicBlock* next) {
      return loop != nullptr && (next == loop->getHeader() || !loop->contains(next));
    };
    if (llvm::succ_empty(block) || llvm::any_of(llvm::successors(block), ends_turn)) {
      return false;
    }
    llvm::copy_if(llvm::successors(block), std::back_inserter(unvisited),
                  [&](const llvm::BasicBlock* next) { return seen.insert(next).second; });
  }
  return true;
}

TermId Reader::branch(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
  if (from->getUniqueSuccessor() != nullptr) {
    return terms.constant(1, 1);
  }
  if (const auto* fork = llvm::dyn_cast<llvm::BranchInst>(from->getTerminator())) {
    const TermId condition = of(fork->getCondition());
    return fork->getSuccessor(0) == to ? condition : terms.negation(condition);
  }
  const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(from->getTerminator());
  if (choice == nullptr || bits_of(choice->getCondition()->getType()) == 0) {
    return terms.unknown(1);
  }
  const bool by_default = choice->getDefaultDest() == to;
  const TermId chosen = of(choice->getCondition());
  TermId listed = terms.constant(1, 0);
  for (const auto& entry : choice->cases()) {
    if ((entry.getCaseSuccessor() == to) != by_default) {
      const TermId label = of(const_cast<llvm::ConstantInt*>(entry.getCaseValue()));
      listed = terms.either(listed, terms.make(Op::equal, 1, chosen, label));
    }
  }
  return by_default ? terms.negation(listed) : listed;
}

TermId Reader::edge(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
  if (const auto found = edges_.find({from, to}); found != edges_.end()) {
    return found->second;
  }
  const llvm::Loop* left = nullptr;  // the outermost loop that the edge leaves
  for (const llvm::Loop* loop = loops_.getLoopFor(from); loop != nullptr && !loop->contains(to);
       loop = loop->getParentLoop()) {
    left = loop;
  }
  TermId taken = terms.constant(1, 0);
  if (left != nullptr) {
    taken = terms.both(paths_[left->getLoopPreheader()], terms.unknown(1));
    taken = left->getUniqueExitBlock() == to ? paths_[left->getLoopPreheader()] : taken;
  } else if (dominators_.isReachableFromEntry(from)) {
    taken = terms.both(paths_[from], branch(from, to));
  }
  return edges_[{from, to}] = taken;
}

TermId Reader::guard(const llvm::BasicBlock* block) {
  const llvm::Loop* loop = loops_.getLoopFor(block);
  if (!dominators_.isReachableFromEntry(block)) {
    return terms.constant(1, 0);
  }
  if (loop == nullptr || irreducible_) {
    return paths_[block];
  }
  const TermId entered = guard(loop->getLoopPreheader());
  return terms.both(terms.both(entered, terms.make(Op::reached, 1, turns_[loop])), paths_[block]);
}

std::optional<TermId> Reader::read_phi(llvm::PHINode& phi, unsigned lane) {
  const llvm::BasicBlock* block = phi.getParent();
  if (irreducible_ || !dominators_.isReachableFromEntry(block)) {
    return std::nullopt;
  }
  const llvm::Loop* loop = loops_.getLoopFor(block);
  if (loops_.isLoopHeader(block)) {
    return phi.getType()->isVectorTy() ? std::nullopt : read_counter(phi, *loop);
  }
  std::optional<TermId> chosen;
  for (unsigned index = phi.getNumIncomingValues(); index-- > 0;) {
    const llvm::BasicBlock* from = phi.getIncomingBlock(index);
    if (!dominators_.isReachableFromEntry(from)) {
      continue;
    }
    TermId incoming = of(phi.getIncomingValue(index), lane);
    if (const llvm::Loop* left = loops_.getLoopFor(from); left != loop) {
      const std::uint8_t bits = terms[incoming].bits;
      if (left->getParentLoop() != loop || bits == 1 || phi.getNumIncomingValues() != 1) {
        return std::nullopt;
      }
      const TermId leaves = terms.both(paths_[from], branch(from, block));
      incoming = terms.make({Op::last, bits, false, {turns_[left], leaves, incoming}});
    }
    chosen = chosen ? terms.select(edge(from, block), incoming, *chosen) : incoming;
  }
  return chosen;
}

}  // namespace ceria::compiler
