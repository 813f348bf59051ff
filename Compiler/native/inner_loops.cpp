#include "Compiler/native/native.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

namespace ceria::compiler {
namespace {

/// In a narrower group the work-item loop would hardly ever fill a vector.
constexpr std::uint64_t least_group_width = 8;
/// With barriers each work-item needs its own private arrays, which must not cost much memory.
constexpr std::uint64_t most_array_bytes = 1024;

/// Estimates by how much a value grows from one work-item to the next along dimension 0. It
/// ignores overflow, and so serves only to choose what is fast.
class Strides {
 public:
  using Stride = std::optional<std::int64_t>;

  Strides(const Uniformity& uniformity, const llvm::DataLayout& layout)
      : uniformity_(uniformity), layout_(layout) {}

  Stride of(llvm::Value* value) {
    if (!uniformity_.varies(value)) {
      return 0;
    }
    if (const auto known = known_.find(value); known != known_.end()) {
      return known->second;
    }
    const Stride stride = work_out(*llvm::cast<llvm::Instruction>(value));
    return known_[value] = stride && std::abs(*stride) <= largest ? stride : std::nullopt;
  }

 private:
  static constexpr std::int64_t largest = 1 << 20;

  static Stride sum(Stride a, Stride b, std::int64_t factor) {
    return a && b && (*b == 0 || std::abs(factor) <= largest) ? Stride(*a + *b * factor)
                                                              : std::nullopt;
  }

  Stride work_out(llvm::Instruction& instruction) {
    using namespace llvm::PatternMatch;
    if (const std::optional<Query> query = Query::of(instruction)) {
      return query->dimension == 0 ? 1 : 0;
    }
    if (llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) ||
        instruction.mayReadOrWriteMemory()) {
      return std::nullopt;
    }
    if (llvm::all_of(instruction.operands(), [&](llvm::Value* v) { return of(v) == 0; })) {
      return 0;
    }
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
      Stride stride = of(address->getPointerOperand());
      for (auto step = llvm::gep_type_begin(address); step != llvm::gep_type_end(address); ++step) {
        stride =
            sum(stride, of(step.getOperand()), layout_.getTypeAllocSize(step.getIndexedType()));
      }
      return stride;
    }
    llvm::Value* a = nullptr;
    llvm::Value* b = nullptr;
    std::uint64_t shift = 0;
    // The mask and the pair of shifts are how LLVM writes an extension from 32 bits.
    if (match(&instruction, m_ZExtOrSExt(m_Value(a))) || match(&instruction, m_Trunc(m_Value(a))) ||
        match(&instruction, m_And(m_Value(a), m_SpecificInt(0xFFFFFFFF)))) {
      return of(a);
    }
    if (match(&instruction, m_AShr(m_Shl(m_Value(a), m_SpecificInt(32)), m_ConstantInt(shift))) &&
        shift <= 32) {
      return sum(0, of(a), std::int64_t{1} << (32 - shift));
    }
    if (match(&instruction, m_Add(m_Value(a), m_Value(b)))) {
      return sum(of(a), of(b), 1);
    }
    if (match(&instruction, m_Sub(m_Value(a), m_Value(b)))) {
      return sum(of(a), of(b), -1);
    }
    return std::nullopt;
  }

  const Uniformity& uniformity_;
  const llvm::DataLayout& layout_;
  llvm::DenseMap<const llvm::Value*, Stride> known_;
};

bool vectorises_well(llvm::Instruction& instruction, const Uniformity& uniformity,
                     Strides& strides) {
  if (instruction.isAtomic() || instruction.isVolatile()) {
    return false;
  }
  if (llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
    llvm::Type* type = llvm::getLoadStoreType(&instruction);
    const std::int64_t size = instruction.getModule()->getDataLayout().getTypeAllocSize(type);
    const Strides::Stride stride = strides.of(address);
    return (stride == 0 && llvm::isa<llvm::LoadInst>(instruction)) ||
           (stride == size && !type->isVectorTy());
  }
  if (llvm::isa<llvm::CallInst>(instruction)) {
    return !instruction.mayReadOrWriteMemory() && !is_barrier(instruction);
  }
  return !instruction.isTerminator() || !uniformity.varies(&instruction) ||
         llvm::isa<llvm::BranchInst>(instruction);
}

bool is_worth_cutting(const llvm::Loop& loop, const Uniformity& uniformity, Strides& strides) {
  bool any_varies = false;
  for (llvm::BasicBlock* block : loop.blocks()) {
    if (loop.isLoopExiting(block) && uniformity.varies(block->getTerminator())) {
      return false;
    }
    for (llvm::Instruction& instruction : *block) {
      if (!vectorises_well(instruction, uniformity, strides)) {
        return false;
      }
      any_varies = any_varies || uniformity.varies(&instruction);
    }
  }
  return any_varies && loop.hasDedicatedExits();
}

/// The header and the exits of each loop that is to be cut.
std::vector<llvm::BasicBlock*> choose_cuts(llvm::Function& function) {
  const Uniformity uniformity(function);
  Strides strides(uniformity, function.getParent()->getDataLayout());
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  std::vector<llvm::BasicBlock*> cuts;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost() && is_worth_cutting(*loop, uniformity, strides)) {
      llvm::SmallVector<llvm::BasicBlock*> more;
      loop->getUniqueExitBlocks(more);
      more.push_back(loop->getHeader());
      std::vector<const llvm::BasicBlock*> barriers = barrier_blocks(function);
      llvm::append_range(barriers, cuts);
      llvm::append_range(barriers, more);
      if (uniformity.passage(barriers) != Passage::unknown) {
        llvm::append_range(cuts, more);
      }
    }
  }
  return cuts;
}

/// LLVM does not vectorise a loop that computes with vectors, such as `float4`.
void split_vectors(llvm::Function& function) {
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  llvm::ScalarizerPass().run(function, analyses);
}

}  // namespace

void cut_inner_loops(llvm::Function& function, Kernel& kernel) {
  if ((kernel.required_group[0] != 0 && kernel.required_group[0] < least_group_width) ||
      private_array_bytes(function) > most_array_bytes) {
    return;
  }
  const std::vector<llvm::BasicBlock*> cuts = choose_cuts(function);
  if (!cuts.empty()) {
    split_vectors(function);
  }
  for (llvm::BasicBlock* block : cuts) {
    llvm::IRBuilder<> builder(block, block->getFirstInsertionPt());
    call_function(builder, builder.getVoidTy(), barrier_symbol);
  }
}

}  // namespace ceria::compiler
