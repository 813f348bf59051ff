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
  for (const llvm::BinaryOperator* product : all_of_type<llvm::BinaryOperator>(function)) {
    if (const std::optional<unsigned> d = scaled_group(*product);
        d && facts.assumes_group.empty() && asks[Query::local_id].at(*d) &&
        !asks[Query::group_size].at(*d) && !asks[Query::group_count].at(*d)) {
      facts.assumes_group = place_in_source(*product);
    }
  }
}

}  // namespace ceria::compiler
