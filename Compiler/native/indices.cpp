#include "Compiler/native/native.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ceria::compiler {
namespace {

constexpr unsigned half_bits = 32;

bool has_empty_low_half(const llvm::Value* value, const llvm::DataLayout& layout) {
  return llvm::computeKnownBits(value, layout).countMinTrailingZeros() >= half_bits;
}

/// The high half of a number whose low half is 0, worked out in 32 bits. Known bits are followed
/// only a few steps deep, which bounds the recursion.
llvm::Value* high_half(llvm::Value* value, llvm::IRBuilder<>& builder,
                       const llvm::DataLayout& layout) {
  using namespace llvm::PatternMatch;
  const auto low = [&](llvm::Value* of) { return builder.CreateTrunc(of, builder.getInt32Ty()); };
  const auto high = [&](llvm::Value* of) { return high_half(of, builder, layout); };
  llvm::Value* a = nullptr;
  llvm::Value* b = nullptr;
  std::uint64_t shift = 0;
  if (match(value, m_Shl(m_Value(a), m_ConstantInt(shift))) && shift >= half_bits) {
    return builder.CreateShl(low(a), shift - half_bits);
  }
  if (match(value, m_BinOp(m_Value(a), m_Value(b)))) {
    const auto operation = llvm::cast<llvm::Operator>(value)->getOpcode();
    const bool a_fits = has_empty_low_half(a, layout);
    const bool b_fits = has_empty_low_half(b, layout);
    if (operation == llvm::Instruction::Mul && (a_fits || b_fits)) {
      return builder.CreateMul(high(a_fits ? a : b), low(a_fits ? b : a));
    }
    if ((operation == llvm::Instruction::Add || operation == llvm::Instruction::Sub ||
         operation == llvm::Instruction::Or) &&
        a_fits && b_fits) {
      llvm::Value* left = high(a);
      return builder.CreateBinOp(static_cast<llvm::Instruction::BinaryOps>(operation), left,
                                 high(b));
    }
  }
  return low(builder.CreateLShr(value, half_bits));
}

/// `(int)(first + counter)` becomes `(int)first + (int)counter`. The vectoriser counts in 32 bits
/// only where the counter itself is cut, and would otherwise cut two wide vectors in each step.
void narrow_counters(llvm::Function& function,
                     llvm::SmallVectorImpl<llvm::WeakTrackingVH>& replaced) {
  using namespace llvm::PatternMatch;
  for (llvm::TruncInst* cut : all_of_type<llvm::TruncInst>(function)) {
    llvm::Value* a = nullptr;
    llvm::Value* b = nullptr;
    if (cut->getType()->isIntegerTy(half_bits) &&
        match(cut->getOperand(0), m_Add(m_Value(a), m_Value(b))) &&
        (llvm::isa<llvm::PHINode>(a) || llvm::isa<llvm::PHINode>(b))) {
      llvm::IRBuilder<> builder(cut);
      llvm::Value* left = builder.CreateTrunc(a, cut->getType());
      cut->replaceAllUsesWith(builder.CreateAdd(left, builder.CreateTrunc(b, cut->getType())));
      replaced.emplace_back(cut);
    }
  }
}

}  // namespace

void restore_int_indices(llvm::Function& function, Kernel& /*kernel*/) {
  using namespace llvm::PatternMatch;
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::BinaryOperator* shift : all_of_type<llvm::BinaryOperator>(function)) {
    llvm::Value* shifted = nullptr;
    std::uint64_t bits = 0;
    if (shift->getType()->isIntegerTy(64) &&
        match(shift, m_AShr(m_Value(shifted), m_ConstantInt(bits))) && bits <= half_bits &&
        has_empty_low_half(shifted, layout)) {
      llvm::IRBuilder<> builder(shift);
      llvm::Value* index =
          builder.CreateSExt(high_half(shifted, builder, layout), shift->getType());
      shift->replaceAllUsesWith(builder.CreateShl(index, half_bits - bits));
      replaced.emplace_back(shift);
    }
  }
  narrow_counters(function, replaced);
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace ceria::compiler
