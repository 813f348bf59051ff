#include "Compiler/client/calling_convention.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ceria::compiler {
namespace {

void annotate(llvm::Function& entry, const std::string& key, std::uint64_t value) {
  llvm::LLVMContext& context = entry.getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  entry.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&entry), llvm::MDString::get(context, key),
                    llvm::ValueAsMetadata::get(number)}));
}

llvm::Constant* dynamic_shared_memory(llvm::Module& module) {
  const char* const name = "__ceria_local_memory";
  llvm::Type* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0);
  return module.getOrInsertGlobal(name, type, [&] {
    auto* memory =
        new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::ExternalLinkage, nullptr,
                                 name, nullptr, llvm::GlobalValue::NotThreadLocal, local_space);
    memory->setAlignment(llvm::Align(local_alignment));
    return memory;
  });
}

const detail::LateForm::Value* find_late(const detail::LateForm& late, unsigned parameter) {
  const auto found = std::ranges::find(late.values, parameter, &detail::LateForm::Value::parameter);
  return found != late.values.end() ? &*found : nullptr;
}

/// The function with `local` pointers as offsets, late values as addresses, and a `PtxLaunch` at
/// the end.
llvm::Function* declare_entry(llvm::Function& function, const Kernel& kernel,
                              const detail::LateForm& late) {
  llvm::IRBuilder<> types(function.getContext());
  std::vector<llvm::Type*> parameters;
  std::vector<llvm::AttributeSet> attributes;
  for (const llvm::Argument& argument : function.args()) {
    const unsigned index = argument.getArgNo();
    const Parameter::Kind kind =
        index < kernel.parameters.size() ? kernel.parameters[index].kind : Parameter::Kind::value;
    if (kind == Parameter::Kind::buffer) {  // a device aligns it for no more than 16 bytes
      function.removeParamAttr(index, llvm::Attribute::Alignment);
    }
    const bool is_local = kind == Parameter::Kind::local;
    const bool is_late = find_late(late, index) != nullptr;
    parameters.push_back(is_local  ? types.getInt32Ty()
                         : is_late ? types.getPtrTy(global_space)
                                   : argument.getType());
    attributes.push_back(is_local || is_late ? llvm::AttributeSet()
                                             : function.getAttributes().getParamAttrs(index));
  }
  parameters.push_back(
      llvm::ArrayType::get(types.getInt64Ty(), sizeof(PtxLaunch) / sizeof(std::uint64_t)));
  // The prefix keeps a kernel's name apart from PTX's own words and from the built-ins.
  auto* entry = llvm::Function::Create(
      llvm::FunctionType::get(types.getVoidTy(), parameters, false),
      llvm::GlobalValue::ExternalLinkage, "cl_" + kernel.name, function.getParent());
  entry->setAttributes(llvm::AttributeList::get(
      function.getContext(), function.getAttributes().getFnAttrs(), {}, attributes));
  // Else the optimiser may freeze it as a whole.
  entry->addParamAttr(function.arg_size(), llvm::Attribute::NoUndef);
  entry->removeFnAttr(llvm::Attribute::AlwaysInline);
  if (!llvm::all_of(kernel.name, [](char c) { return llvm::isAlnum(c) || c == '_'; })) {
    entry->setName("cl_" + llvm::toHex(kernel.name));
  }
  return entry;
}

/// Answers queries from CUDA's registers and the `PtxLaunch`.
class PtxQueries {
 public:
  explicit PtxQueries(const Kernel& kernel) : required_(kernel.required_group) {}

  /// Takes the range's size from `up_to`, and ends the blocks that lie past it.
  void read_count(llvm::IRBuilder<>& builder, detail::Scalar scalar, bool whole_groups) {
    llvm::Value* count = load_count(builder, scalar);
    llvm::Value* items = answer(builder, {Query::group_size, 0});
    llvm::Value* groups = builder.CreateUDiv(
        builder.CreateAdd(count, builder.CreateSub(items, builder.getInt64(1))), items);
    llvm::Value* first = builder.CreateMul(answer(builder, {Query::group_id, 0}), items);
    size_ = whole_groups ? builder.CreateMul(groups, items) : count;
    groups_ = groups;
    llvm::Instruction* rest = &*builder.GetInsertPoint();
    branch_off(builder, builder.CreateICmpUGE(first, count));
    builder.SetInsertPoint(rest);
  }

  llvm::Value* answer(llvm::IRBuilder<>& builder, Query query) const {
    const unsigned d = query.dimension;
    if (size_ != nullptr && d == 0 &&
        (query.kind == Query::global_size || query.kind == Query::group_count)) {
      return query.kind == Query::global_size ? size_ : groups_;
    }
    switch (query.kind) {
      case Query::local_id:
        return wide(builder, read_register(builder, "tid", d));
      case Query::group_size:
        return wide(builder, group_size(builder, d));
      case Query::group_id:
        return builder.CreateNUWAdd(field(builder, offsetof(PtxLaunch, first_group), d),
                                    wide(builder, read_register(builder, "ctaid", d)));
      case Query::global_id:
        return builder.CreateAdd(field(builder, offsetof(PtxLaunch, first_id), d),
                                 wide(builder, thread_number(builder, d)));
      default:
        return field(builder, offsetof(PtxLaunch, grid) + query.place_in_grid().value(), 0);
    }
  }

  /// In the first so many dimensions.
  llvm::Value* is_in_range(llvm::IRBuilder<>& builder, unsigned dimensions) const {
    llvm::Value* inside = builder.getTrue();
    for (unsigned d = 0; d < dimensions; ++d) {
      llvm::Value* items =
          builder.CreateTrunc(field(builder, offsetof(PtxLaunch, items), d), builder.getInt32Ty());
      inside = builder.CreateAnd(builder.CreateICmpULT(thread_number(builder, d), items), inside);
    }
    return size_ == nullptr
               ? inside
               : builder.CreateAnd(
                     builder.CreateICmpULT(answer(builder, {Query::global_id, 0}), size_), inside);
  }

 private:
  static llvm::Value* wide(llvm::IRBuilder<>& builder, llvm::Value* number) {
    return builder.CreateZExt(number, builder.getInt64Ty());
  }

  llvm::Value* group_size(llvm::IRBuilder<>& builder, unsigned d) const {
    return required_[d] != 0 ? builder.getInt32(required_[d]) : read_register(builder, "ntid", d);
  }

  llvm::Value* thread_number(llvm::IRBuilder<>& builder, unsigned d) const {
    llvm::Value* block = read_register(builder, "ctaid", d);
    llvm::Value* first = builder.CreateNUWMul(block, group_size(builder, d));
    return builder.CreateNUWAdd(first, read_register(builder, "tid", d));
  }

  static llvm::Value* field(llvm::IRBuilder<>& builder, std::size_t offset, unsigned d) {
    return launch_field(builder, offset + d * sizeof(std::uint64_t));
  }

  std::array<std::uint64_t, 3> required_;
  llvm::Value* size_ = nullptr;  ///< of a range that `up_to` gives
  llvm::Value* groups_ = nullptr;
};

}  // namespace

void make_ptx_entry(llvm::Function& function, Kernel& kernel, const Request& request) {
  llvm::Module& module = *function.getParent();
  llvm::Function* entry = declare_entry(function, kernel, request.late);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "start", entry));
  move_variables(function, builder);
  for (llvm::Argument& argument : function.args()) {
    llvm::Value* value = entry->getArg(argument.getArgNo());
    if (const auto* late = find_late(request.late, argument.getArgNo())) {
      value = load_late_value(builder, value, late->scalar, argument);
    } else if (value->getType() != argument.getType()) {
      value = builder.CreateGEP(builder.getInt8Ty(), dynamic_shared_memory(module), value);
    }
    argument.replaceAllUsesWith(value);
  }
  llvm::Instruction* body = builder.CreateBr(&function.getEntryBlock());
  entry->splice(entry->end(), &function);
  function.eraseFromParent();

  PtxQueries queries(kernel);
  builder.SetInsertPoint(body);
  if (request.late.count != detail::Scalar::none) {
    queries.read_count(builder, request.late.count, kernel.sees_groups);
  }
  bool guards_itself = false;
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(*entry)) {
    builder.SetInsertPoint(call);
    if (const std::optional<Query> query = Query::of(*call)) {
      if (query->kind == Query::global_id && !kernel.sees_groups) {
        kernel.ptx.guarded_dimensions =
            std::max(kernel.ptx.guarded_dimensions, query->dimension + 1);
      }
      call->replaceAllUsesWith(queries.answer(builder, *query));
      call->eraseFromParent();
    } else if (callee_name(*call) == in_range_symbol) {
      guards_itself = true;
      call->replaceAllUsesWith(queries.is_in_range(builder, kernel.ptx.guarded_dimensions = 3));
      call->eraseFromParent();
    } else if (is_barrier(*call)) {
      call_function(builder, builder.getVoidTy(), ptx_barrier_symbol);
      call->eraseFromParent();
    }
  }
  if (!guards_itself) {  // the threads of a last group that lie past the range's end
    builder.SetInsertPoint(body);
    llvm::Value* inside = queries.is_in_range(builder, kernel.ptx.guarded_dimensions);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder.CreateNot(inside), body, true));
    llvm::ReplaceInstWithInst(&*builder.GetInsertPoint(),
                              llvm::ReturnInst::Create(module.getContext()));
  }

  annotate(*entry, "kernel", 1);
  // Smaller groups always find registers, and a bound makes the driver take more than is good.
  const auto [x, y, z] = kernel.required_group;
  const std::uint64_t group_size = x != 0                       ? x * y * z
                                   : kernel.max_group_size != 0 ? kernel.max_group_size
                                                                : request.group_size;
  if (group_size > 256) {
    annotate(*entry, "maxntidx", group_size);
  }
  kernel.ptx.symbol = entry->getName();
}

}  // namespace ceria::compiler
