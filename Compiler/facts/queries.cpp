// What a kernel asks about its launch.
#include "Compiler/facts/facts.hpp"

namespace ceria::compiler {
namespace {

/// The dimension of the group id that this multiplies by a constant or a parameter.
std::optional<unsigned> scaled_group(const llvm::BinaryOperator& product) {
  const bool multiplies = product.getOpcode() == llvm::Instruction::Mul;
  for (unsigned side = 0; side < (multiplies ? 2 : product.getOpcode() == llvm::Instruction::Shl);
       ++side) {
    const std::optional<Query> query = Query::of(*without_casts(product.getOperand(side)));
    if (query && query->kind == Query::group_id &&
        llvm::isa<llvm::ConstantInt, llvm::Argument>(without_casts(product.getOperand(1 - side)))) {
      return query->dimension;
    }
  }
  return std::nullopt;
}

bool sees_address(const llvm::Instruction& instruction) {
  const auto pointer_in = [](const llvm::Value* value) {
    const auto* number = llvm::dyn_cast<llvm::PtrToIntOperator>(value);
    return number != nullptr ? number->getPointerOperand() : value;
  };
  const auto is_address = [&](const llvm::Value* value) {
    return llvm::isa<llvm::ICmpInst>(instruction) ? pointer_in(value)->getType()->isPointerTy()
                                                  : pointer_in(value) != value;
  };
  if (llvm::none_of(instruction.operand_values(), is_address)) {
    return false;
  }
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
  if (comparison == nullptr && instruction.getOpcode() != llvm::Instruction::Sub) {
    return true;
  }
  const llvm::Value* left = pointer_in(instruction.getOperand(0));
  const llvm::Value* right = pointer_in(instruction.getOperand(1));
  if (!left->getType()->isPointerTy() || !right->getType()->isPointerTy()) {
    return true;
  }
  const bool tests_null =
      comparison != nullptr && comparison->isEquality() &&
      (llvm::isa<llvm::ConstantPointerNull>(left) || llvm::isa<llvm::ConstantPointerNull>(right));
  return !tests_null &&
         (only_object_of(left) == nullptr || only_object_of(left) != only_object_of(right));
}

}  // namespace

void read_queries(llvm::Function& function, Facts& facts) {
  std::array<std::array<bool, 3>, Query::group_memory + 1> asks{};
  for (const llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (const std::optional<Query> query = Query::of(*call)) {
      asks.at(query->kind).at(query->dimension) = true;
      const bool is_size = query->kind == Query::global_size || query->kind == Query::group_count ||
                           query->kind == Query::global_offset;
      if (std::string& place = facts.asks_size.at(query->dimension); is_size && place.empty()) {
        place = place_in_source(*call);
      }
    }
  }
  const auto all = llvm::instructions(function);
  if (const auto first = llvm::find_if(all, sees_address); first != all.end()) {
    facts.sees_address = place_in_source(*first);
  }
  for (const llvm::BinaryOperator* product : all_of_type<llvm::BinaryOperator>(function)) {
    if (const std::optional<unsigned> d = scaled_group(*product);
        d && facts.assumes_group.empty() && asks[Query::local_id].at(*d) &&
        !asks[Query::group_size].at(*d) && !asks[Query::group_count].at(*d)) {
      facts.assumes_group = place_in_source(*product);
    }
  }
}

}  // namespace ceria::compiler
