// The term of each kind of value.
#include "Compiler/facts/reader.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>

namespace ceria::compiler {
namespace {

std::optional<Term::Op> plain_operation(unsigned opcode) {
  using Op = Term::Op;
  using llvm::Instruction;
  static const std::map<unsigned, Op> all{
      {Instruction::Add, Op::add},          {Instruction::Sub, Op::subtract},
      {Instruction::Mul, Op::multiply},     {Instruction::Shl, Op::shift_left},
      {Instruction::LShr, Op::shift_right}, {Instruction::AShr, Op::shift_right_signed},
      {Instruction::And, Op::bit_and},      {Instruction::Or, Op::bit_or},
      {Instruction::Xor, Op::bit_xor}};
  const auto found = all.find(opcode);
  return found != all.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

unsigned Reader::bits_of(const llvm::Type* type) {
  return type->isPointerTy() ? 64
         : type->isIntOrIntVectorTy() && type->getScalarSizeInBits() <= 64
             ? type->getScalarSizeInBits()
             : 0;
}

TermId Reader::of(llvm::Value* value, unsigned lane) {
  lane = value->getType()->isVectorTy() ? lane : 0;
  if (const auto found = known_.find({value, lane}); found != known_.end()) {
    return found->second;
  }
  const TermId id = read(*value, lane, bits_of(value->getType()));
  return known_[{value, lane}] = id;
}

TermId Reader::read(llvm::Value& value, unsigned lane, unsigned bits) {
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(&value)) {
    return terms.constant(bits, bits == 1 ? number->isOne() : number->getSExtValue());
  }
  if (llvm::isa<llvm::UndefValue>(value)) {
    return terms.leaf(Op::undefined, bits, 0);
  }
  if (value.getType()->isPointerTy() && llvm::isa<llvm::Argument, llvm::GlobalVariable>(value)) {
    return terms.constant(64, 0);
  }
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(&value)) {
    return read_scalar(*argument, lane * bits / 8, bits);
  }
  if (const auto field = field_of(value)) {
    return read_scalar(*field->first, field->second + lane * bits / 8, bits);
  }
  std::optional<TermId> found;
  if (auto* operation = llvm::dyn_cast<llvm::Operator>(&value)) {
    found = read_operation(*operation, lane, bits);
  } else if (auto* lanes = llvm::dyn_cast<llvm::Constant>(&value);
             lanes != nullptr && value.getType()->isVectorTy()) {
    found = of(lanes->getAggregateElement(lane));
  }
  return found ? *found : terms.unknown(bits);
}

std::optional<std::pair<const llvm::Argument*, std::uint64_t>> Reader::field_of(
    const llvm::Value& value) const {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
  if (load == nullptr || load->getType()->isPointerTy()) {
    return std::nullopt;
  }
  const llvm::Value* pointer = load->getPointerOperand();
  llvm::APInt offset(layout_.getIndexTypeSizeInBits(pointer->getType()), 0);
  const auto* argument = llvm::dyn_cast<llvm::Argument>(
      pointer->stripAndAccumulateConstantOffsets(layout_, offset, true));
  const Parameter* parameter = argument ? &kernel_.parameters[argument->getArgNo()] : nullptr;
  if (parameter == nullptr || parameter->kind != Parameter::Kind::value ||
      offset.uge(parameter->size) ||
      offset.getZExtValue() + layout_.getTypeStoreSize(load->getType()) > parameter->size) {
    return std::nullopt;
  }
  return std::pair(argument, offset.getZExtValue());
}

TermId Reader::read_scalar(const llvm::Argument& argument, std::uint64_t offset, unsigned bits) {
  const Facts::Scalar wanted{argument.getArgNo(), static_cast<std::uint32_t>(offset),
                             (bits + 7) / 8};
  const std::int64_t index = llvm::find(scalars, wanted) - scalars.begin();
  if (std::cmp_equal(index, scalars.size())) {
    scalars.push_back(wanted);
  }
  return terms.resize(terms.leaf(Op::scalar, 8 * wanted.bytes, index), bits, false);
}

TermId Reader::read_step(llvm::GEPOperator& address) {
  TermId sum = terms.constant(64, 0);
  for (auto step = llvm::gep_type_begin(address); step != llvm::gep_type_end(address); ++step) {
    TermId part = 0;
    if (llvm::StructType* fields = step.getStructTypeOrNull()) {
      const auto field = llvm::cast<llvm::ConstantInt>(step.getOperand())->getZExtValue();
      part = terms.constant(64, layout_.getStructLayout(fields)->getElementOffset(field));
    } else if (bits_of(step.getOperand()->getType()) == 0) {
      part = terms.unknown(64);
    } else {
      const TermId index = terms.resize(of(step.getOperand()), 64, true);
      const TermId size = terms.constant(64, layout_.getTypeAllocSize(step.getIndexedType()));
      part = terms.make(Op::multiply, 64, index, size);
    }
    sum = terms.make(Op::add, 64, sum, part);
  }
  return sum;
}

std::optional<TermId> Reader::read_operation(llvm::Operator& operation, unsigned lane,
                                             unsigned bits) {
  using llvm::Instruction;
  const unsigned opcode = operation.getOpcode();
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&operation)) {
    return read_call(*call, lane, bits);
  }
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&operation)) {
    return read_phi(*phi, lane);
  }
  if (auto* address = llvm::dyn_cast<llvm::GEPOperator>(&operation)) {
    const TermId start = of(address->getPointerOperand());
    return terms.make(Op::add, 64, start, read_step(*address));
  }
  // The lanes of a bit cast are not those of its operand, which may have fewer.
  if (opcode == Instruction::BitCast ||
      !llvm::all_of(operation.operand_values(),
                    [](const llvm::Value* operand) { return bits_of(operand->getType()) != 0; })) {
    return std::nullopt;
  }
  if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&operation)) {
    return read_comparison(*comparison, lane);
  }
  if (opcode == Instruction::ExtractElement || opcode == Instruction::InsertElement ||
      opcode == Instruction::ShuffleVector) {
    return read_lanes(operation, lane, bits);
  }
  llvm::SmallVector<TermId, 3> operands;
  for (llvm::Value* operand : operation.operand_values()) {
    operands.push_back(of(operand, lane));
  }
  if (const std::optional<Op> op = plain_operation(opcode)) {
    const auto* wrapping = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(&operation);
    return terms.make(*op, bits, operands[0], operands[1],
                      wrapping != nullptr && wrapping->hasNoSignedWrap());
  }
  switch (opcode) {
    case Instruction::UDiv:
    case Instruction::SDiv:
      return terms.divide(opcode == Instruction::SDiv, operands[0], operands[1]);
    case Instruction::URem:
    case Instruction::SRem:
      return terms.divide(opcode == Instruction::SRem, operands[0], operands[1]) + 1;
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
      return terms.resize(operands[0], bits, opcode == Instruction::SExt);
    case Instruction::Freeze:
    case Instruction::AddrSpaceCast:
      return operands[0];
    case Instruction::Select:
      return terms.select(operands[0], operands[1], operands[2]);
    default:
      return std::nullopt;
  }
}

std::optional<TermId> Reader::read_lanes(llvm::Operator& operation, unsigned lane, unsigned bits) {
  llvm::Value* vector = operation.getOperand(0);
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&operation)) {
    const int from = shuffle->getMaskValue(lane);
    return from < 0 ? terms.leaf(Op::undefined, bits, 0)
                    : of(operation.getOperand(from / lanes), from % lanes);
  }
  const auto* index =
      llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(operation.getNumOperands() - 1));
  if (index == nullptr || index->uge(lanes)) {
    return std::nullopt;
  }
  if (operation.getOpcode() == llvm::Instruction::ExtractElement) {
    return of(vector, index->getZExtValue());
  }
  return index->equalsInt(lane) ? of(operation.getOperand(1)) : of(vector, lane);
}

std::optional<TermId> Reader::read_comparison(llvm::ICmpInst& comparison, unsigned lane) {
  llvm::Value* left = comparison.getOperand(0);
  llvm::Value* right = comparison.getOperand(1);
  TermId a = of(left, lane);
  TermId b = of(right, lane);
  bool is_signed = comparison.isSigned();
  if (left->getType()->isPointerTy()) {
    const llvm::Value* object = only_object_of(left);
    if (object == nullptr || object != only_object_of(right)) {
      return std::nullopt;
    }
    // Addresses compare as their offsets do unless they wrap, so a large offset is made undefined.
    const TermId scale = terms.constant(64, std::int64_t{1} << 28);
    a = terms.make(Op::multiply, 64, a, scale, true);
    b = terms.make(Op::multiply, 64, b, scale, true);
    is_signed = true;
  }
  const llvm::CmpInst::Predicate predicate = comparison.getPredicate();
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate)) {
    std::swap(a, b);
  }
  const Op op = comparison.isEquality() ? Op::equal : is_signed ? Op::less_signed : Op::less;
  const TermId strict = terms.make(op, 1, a, b);
  return predicate == llvm::CmpInst::ICMP_NE || comparison.isNonStrictPredicate()
             ? terms.negation(strict)
             : strict;
}

TermId Reader::read_query(Query query) {
  const auto leaf = [&](Op op) { return terms.leaf(op, 64, query.dimension); };
  const TermId size = leaf(Op::group_size);
  switch (query.kind) {
    case Query::global_id:
      return leaf(Op::global_id);
    case Query::group_id:
      return terms.divide(false, leaf(Op::global_id), size);
    case Query::local_id:
      return terms.divide(false, leaf(Op::global_id), size) + 1;
    case Query::group_size:
      return size;
    case Query::group_count:
      return terms.divide(false, leaf(Op::global_size), size);
    case Query::global_size:
      return leaf(Op::global_size);
    case Query::dimensions:
      return leaf(Op::dimensions);
    default:
      return terms.constant(64, 0);  // a task's range starts at 0
  }
}

std::optional<TermId> Reader::read_call(llvm::CallInst& call, unsigned lane, unsigned bits) {
  if (const std::optional<Query> query = Query::of(call)) {
    return read_query(*query);
  }
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
    const TermId a = of(extreme->getLHS(), lane);
    const TermId b = of(extreme->getRHS(), lane);
    const TermId less = terms.make(extreme->isSigned() ? Op::less_signed : Op::less, 1, a, b);
    return llvm::ICmpInst::isLT(extreme->getPredicate()) ? terms.select(less, a, b)
                                                         : terms.select(less, b, a);
  }
  if (call.getIntrinsicID() == llvm::Intrinsic::abs) {
    const TermId number = of(call.getArgOperand(0), lane);
    const TermId zero = terms.constant(bits, 0);
    const TermId negative = terms.make(Op::less_signed, 1, number, zero);
    return terms.select(negative, terms.make(Op::subtract, bits, zero, number, true), number);
  }
  return std::nullopt;
}

}  // namespace ceria::compiler
