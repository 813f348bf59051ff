#include "Compiler/facts/reductions.hpp"
#include "Compiler/passes/uniformity.hpp"

#include <ceria/access.hpp>

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

namespace ceria::compiler {
namespace {

constexpr llvm::StringLiteral use_prefix = "__ceria_reduce_";

struct Use {
  llvm::CallInst* call;
  llvm::Argument* parameter;  ///< of the total; null if it may be in another
  bool is_shared = false;     ///< the whole group has the same total

  [[nodiscard]] llvm::Value* total() const { return call->getArgOperand(0); }
  [[nodiscard]] llvm::Value* value() const { return call->getArgOperand(1); }
  /// Such as "sum_double".
  [[nodiscard]] llvm::StringRef name() const {
    return callee_name(*call).drop_front(use_prefix.size());
  }
  [[nodiscard]] Reduction operation() const {
    return name().starts_with("sum") ? sum : name().starts_with("min") ? minimum : maximum;
  }
  [[nodiscard]] bool is_signed() const { return !name().contains("_u"); }
};

llvm::Constant* identity_of(const Use& use) {
  llvm::Type* type = use.value()->getType();
  const bool least = use.operation() == maximum;
  if (type->isFloatingPointTy()) {
    return use.operation() == sum ? llvm::ConstantFP::getNegativeZero(type)
                                  : llvm::ConstantFP::getInfinity(type, least);
  }
  const unsigned bits = type->getIntegerBitWidth();
  const llvm::APInt greatest =
      use.is_signed() ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits);
  return llvm::ConstantInt::get(type, use.operation() == sum ? llvm::APInt(bits, 0)
                                      : least                ? greatest + 1
                                                             : greatest);
}

llvm::Value* combine(llvm::IRBuilder<>& builder, const Use& use, llvm::Value* so_far) {
  const bool is_float = so_far->getType()->isFloatingPointTy();
  if (use.operation() == sum) {
    return is_float ? builder.CreateFAdd(so_far, use.value())
                    : builder.CreateAdd(so_far, use.value());
  }
  const auto less = is_float          ? llvm::CmpInst::FCMP_OLT
                    : use.is_signed() ? llvm::CmpInst::ICMP_SLT
                                      : llvm::CmpInst::ICMP_ULT;
  return builder.CreateSelect(use.operation() == minimum
                                  ? builder.CreateCmp(less, use.value(), so_far)
                                  : builder.CreateCmp(less, so_far, use.value()),
                              use.value(), so_far);
}

/// The one block in which a kernel returns.
class End {
 public:
  explicit End(llvm::Function& function)
      : builder(llvm::BasicBlock::Create(function.getContext(), "end", &function)) {
    for (llvm::ReturnInst* other : all_of_type<llvm::ReturnInst>(function)) {
      llvm::IRBuilder<>(other).CreateBr(builder.GetInsertBlock());
      other->eraseFromParent();
    }
    builder.SetInsertPoint(builder.CreateRetVoid());
    dominators_.recalculate(function);
  }

  /// A value as every work-item has it here, or can work it out; null if it is not such.
  llvm::Value* find(llvm::Value* value) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr) {
      return value;
    }
    llvm::BasicBlock* block = instruction->getParent();
    const auto returns_to_it = [&](llvm::BasicBlock* next) {
      return llvm::isPotentiallyReachable(next, block);
    };
    if (dominators_.dominates(block, builder.GetInsertBlock()) &&
        llvm::none_of(successors(block), returns_to_it)) {
      return value;
    }
    if (instruction->mayReadFromMemory() || !llvm::isSafeToSpeculativelyExecute(instruction)) {
      return nullptr;
    }
    std::vector<llvm::Value*> operands;
    for (llvm::Value* operand : instruction->operand_values()) {
      if (operands.push_back(find(operand)); operands.back() == nullptr) {
        return nullptr;
      }
    }
    llvm::Instruction* again = builder.Insert(instruction->clone());
    again->dropPoisonGeneratingFlags();
    llvm::copy(operands, again->op_begin());
    return again;
  }

  llvm::IRBuilder<> builder;

 private:
  llvm::DominatorTree dominators_;
};

/// Whether a barrier at the kernel's end would meet no other. Also finds `may_miss_reduction`.
bool study_groups(llvm::Function& function, std::vector<Use>& uses, Facts& facts) {
  const Uniformity uniformity(function);
  const llvm::PostDominatorTree post_dominators(function);
  const auto is_reached = [&](const llvm::BasicBlock* block) {
    return post_dominators.dominates(block, &function.front());
  };
  const std::vector<const llvm::BasicBlock*> barriers = barrier_blocks(function);
  std::vector<const llvm::BasicBlock*> meetings = barriers;
  for (Use& use : uses) {
    use.is_shared = !uniformity.varies(use.total());
    meetings.push_back(use.call->getParent());
  }
  const bool together = uniformity.passage(meetings) == Passage::together;
  facts.may_miss_reduction = llvm::any_of(uses, [&](const Use& use) {
    return !use.is_shared || (!together && !is_reached(use.call->getParent()));
  });
  return llvm::all_of(barriers, is_reached) || uniformity.passage(barriers) == Passage::together;
}

/// The parameters of floats that only these uses touch, and only to add to them.
std::uint64_t find_summed(llvm::Function& function, const Kernel& kernel,
                          llvm::ArrayRef<Use> uses) {
  std::uint64_t summed = 0;
  std::uint64_t others = 0;
  const auto bit_of = [](std::uint64_t parameter) {
    return parameter < 64 ? std::uint64_t{1} << parameter : 0;
  };
  for (const Use& use : uses) {
    if (use.parameter == nullptr) {
      return 0;
    }
    const detail::Scalar scalar = kernel.parameters.at(use.parameter->getArgNo()).scalar;
    const bool suits = (scalar == detail::Scalar::f32 && use.name() == "sum_float") ||
                       (scalar == detail::Scalar::f64 && use.name() == "sum_double");
    (suits ? summed : others) |= bit_of(use.parameter->getArgNo());
  }
  const Sites found(function, kernel);
  for (const Sites::Site& site : found.sites) {
    if (llvm::cast<llvm::Instruction>(site.pointer->getUser())->hasMetadata(marker_kind)) {
      continue;
    }
    for (const std::uint32_t array : site.arrays) {
      const bool is_parameter = found.arrays[array].kind == Facts::Array::Kind::parameter;
      others |= is_parameter ? bit_of(found.arrays[array].parameter) : 0;
    }
  }
  return found.untraced == nullptr ? summed & ~others : 0;
}

}  // namespace

bool has_reductions(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.getName().starts_with(use_prefix);
  });
}

void defer_reductions(llvm::Function& function, Kernel& kernel) {
  std::vector<Use> uses;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
    if (callee_name(*call).starts_with(use_prefix)) {
      const auto* object =
          llvm::dyn_cast_or_null<llvm::Argument>(only_object_of(call->getOperand(0)));
      uses.push_back({call, object != nullptr ? function.getArg(object->getArgNo()) : nullptr});
    }
  }
  if (uses.empty()) {
    return;
  }
  Facts& facts = kernel.facts;
  const bool may_gather = study_groups(function, uses, facts);
  End end(function);
  llvm::IRBuilder<> start(&function.front().front());
  std::vector<std::pair<std::string, std::array<llvm::Value*, 4>>> gathers;
  for (const Use& use : uses) {
    llvm::IRBuilder<> builder(use.call);
    llvm::Value* total =
        may_gather && use.is_shared && use.parameter != nullptr ? end.find(use.total()) : nullptr;
    llvm::LLVMContext& context = function.getContext();
    builder
        .CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, use.total(), use.value(), {},
                         llvm::AtomicOrdering::Monotonic)
        ->setMetadata(marker_kind,
                      llvm::MDNode::get(context, llvm::MDString::get(
                                                     context, total != nullptr ? "" : use.name())));
    if (use.parameter != nullptr) {
      facts.reductions.push_back({use.parameter->getArgNo(),
                                  static_cast<std::uint8_t>(use.operation()),
                                  place_in_source(*use.call)});
    }
    if (total != nullptr) {
      llvm::Type* type = use.value()->getType();
      llvm::AllocaInst* own = start.CreateAlloca(type);
      start.CreateStore(identity_of(use), own);
      builder.CreateStore(combine(builder, use, builder.CreateLoad(type, own)), own);
      llvm::Value* first = end.builder.CreateAddrSpaceCast(use.parameter, total->getType());
      // `CreatePtrDiff` would divide by a size that is spelled as an address, and so forbid cuts.
      llvm::Value* address = end.builder.CreatePtrToInt(total, builder.getInt64Ty());
      llvm::Value* offset =
          end.builder.CreateSub(address, end.builder.CreatePtrToInt(first, address->getType()));
      gathers.push_back({(gather_prefix + use.name()).str(),
                         {builder.getInt32(use.parameter->getArgNo()), offset,
                          end.builder.CreateLoad(type, own), identity_of(use)}});
    }
  }
  // The checks end a group at a barrier, if one of its work-items has had a fault.
  if (facts.gathers = !gathers.empty(); facts.gathers) {
    call_function(end.builder, start.getVoidTy(), barrier_symbol);
  }
  for (const auto& [name, arguments] : gathers) {
    call_primitive(end.builder, name, arguments);
  }
  for (const Use& use : uses) {
    use.call->removeFromParent();
  }
  facts.summed = find_summed(function, kernel, uses);
  for (const Use& use : uses) {
    use.call->deleteValue();
  }
}

}  // namespace ceria::compiler
