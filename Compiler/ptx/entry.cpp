#include "Compiler/client/calling_convention.hpp"
#include "Compiler/ptx/ptx.hpp"

#include <llvm/ADT/StringExtras.h>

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

/// The function with `local` pointers as offsets, and a `PtxLaunch` at the end.
llvm::Function* declare_entry(llvm::Function& function, const Kernel& kernel) {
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
    parameters.push_back(is_local ? types.getInt32Ty() : argument.getType());
    attributes.push_back(is_local ? llvm::AttributeSet()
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

  llvm::Value* answer(llvm::IRBuilder<>& builder, Query query) const {
    const unsigned d = query.dimension;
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

  llvm::Value* is_in_range(llvm::IRBuilder<>& builder, unsigned d) const {
    return builder.CreateICmpULT(
        thread_number(builder, d),
        builder.CreateTrunc(field(builder, offsetof(PtxLaunch, items), d), builder.getInt32Ty()));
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
};

/// Ends the threads of a last group that lie past the end of the range.
void guard_range(llvm::Function& entry, const PtxQueries& queries, unsigned dimensions) {
  llvm::BasicBlock& start = entry.getEntryBlock();
  llvm::BasicBlock* body = start.splitBasicBlock(start.getTerminator());
  auto* outside = llvm::BasicBlock::Create(entry.getContext(), "outside", &entry);
  llvm::IRBuilder<>(outside).CreateRetVoid();
  start.getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(&start);
  llvm::Value* inside = builder.getTrue();
  for (unsigned d = 0; d < dimensions; ++d) {
    inside = builder.CreateAnd(queries.is_in_range(builder, d), inside);
  }
  builder.CreateCondBr(inside, body, outside);
}

}  // namespace

llvm::Value* read_register(llvm::IRBuilder<>& builder, const char* name, unsigned d) {
  const std::string symbol = std::string("llvm.nvvm.read.ptx.sreg.") + name + "." + "xyz"[d];
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(symbol, builder.getInt32Ty()));
}

void make_ptx_entry(llvm::Function& function, Kernel& kernel, std::uint64_t group_size) {
  llvm::Module& module = *function.getParent();
  llvm::Function* entry = declare_entry(function, kernel);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "start", entry));
  for (llvm::AllocaInst* variable : all_of_type<llvm::AllocaInst>(function)) {
    variable->removeFromParent();
    builder.Insert(variable);
  }
  for (llvm::Argument& argument : function.args()) {
    llvm::Value* value = entry->getArg(argument.getArgNo());
    if (value->getType() != argument.getType()) {
      value = builder.CreateGEP(builder.getInt8Ty(), dynamic_shared_memory(module), value);
    }
    argument.replaceAllUsesWith(value);
  }
  builder.CreateBr(&function.getEntryBlock());
  entry->splice(entry->end(), &function);
  function.eraseFromParent();

  const PtxQueries queries(kernel);
  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(*entry)) {
    builder.SetInsertPoint(call);
    if (const std::optional<Query> query = Query::of(*call)) {
      if (query->kind == Query::global_id && !kernel.sees_groups) {
        kernel.ptx.guarded_dimensions =
            std::max(kernel.ptx.guarded_dimensions, query->dimension + 1);
      }
      call->replaceAllUsesWith(queries.answer(builder, *query));
      call->eraseFromParent();
    } else if (is_barrier(*call)) {
      builder.CreateCall(module.getOrInsertFunction(ptx_barrier_symbol, builder.getVoidTy()));
      call->eraseFromParent();
    }
  }
  guard_range(*entry, queries, kernel.ptx.guarded_dimensions);

  annotate(*entry, "kernel", 1);
  // Smaller groups always find registers, and a bound makes the driver take more than is good.
  const auto [x, y, z] = kernel.required_group;
  group_size = x != 0 ? x * y * z : kernel.max_group_size != 0 ? kernel.max_group_size : group_size;
  if (group_size > 256) {
    annotate(*entry, "maxntidx", group_size);
  }
  kernel.ptx.symbol = entry->getName();
}

}  // namespace ceria::compiler
