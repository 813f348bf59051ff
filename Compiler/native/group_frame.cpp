#include "Compiler/native/group_frame.hpp"

#include "Compiler/client/calling_convention.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace ceria::compiler {
namespace {

/// The parameters of `NativeEntry`.
enum EntryParameter : std::uint8_t {
  grid_parameter,
  arguments_parameter,
  first_parameter,
  end_parameter,
  group_memory_parameter,
  item_memory_parameter,
};

llvm::Function* declare_native_entry(llvm::Function& function) {
  llvm::IRBuilder<> types(function.getContext());
  auto* type =
      llvm::FunctionType::get(types.getInt64Ty(),
                              {types.getPtrTy(), types.getPtrTy(), types.getInt64Ty(),
                               types.getInt64Ty(), types.getPtrTy(local_space), types.getPtrTy()},
                              false);
  auto* entry =
      llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "", function.getParent());
  entry->takeName(&function);
  entry->setDoesNotThrow();
  // Without these, LLVM uses half of AVX-512's width.
  entry->addFnAttr("prefer-vector-width", "512");
  entry->addFnAttr("min-legal-vector-width", "512");
  for (const unsigned memory : {group_memory_parameter, item_memory_parameter}) {
    entry->addParamAttr(memory, llvm::Attribute::NoAlias);
  }
  return entry;
}

}  // namespace

GroupFrame::GroupFrame(llvm::Function& function, const Parts& parts, Kernel& kernel,
                       llvm::IRBuilder<>& builder)
    : entry(declare_native_entry(function)), builder_(builder) {
  builder_.SetInsertPoint(llvm::BasicBlock::Create(entry->getContext(), "start", entry));
  for (unsigned d = 0; d < 3; ++d) {
    for (const Query::Kind kind :
         {Query::group_size, Query::group_count, Query::global_size, Query::global_offset}) {
      answers_[kind][d] = load_grid({kind, d});
    }
    if (kernel.required_group[d] != 0) {
      answers_[Query::group_size][d] = builder_.getInt64(kernel.required_group[d]);
    }
  }
  for (const Query::Kind kind : {Query::dimensions, Query::exact_sums}) {
    answers_[kind][0] = load_grid({kind, 0});
  }
  answers_[Query::group_memory][0] = entry->getArg(group_memory_parameter);
  load_arguments(function, kernel);
  kernel.native.item_bytes = lay_out_storage(parts);
  open_group_loop(kernel.sees_groups);
}

llvm::Value* GroupFrame::load_grid(Query query) {
  llvm::LoadInst* field = builder_.CreateLoad(
      builder_.getInt64Ty(),
      at_offset(builder_, entry->getArg(grid_parameter), query.place_in_grid().value()));
  if (query.kind == Query::group_size) {
    field->setMetadata(llvm::LLVMContext::MD_range,
                       llvm::MDBuilder(entry->getContext())
                           .createRange(llvm::APInt(64, 1), llvm::APInt(64, max_group_items + 1)));
  }
  return field;
}

void GroupFrame::load_arguments(const llvm::Function& function, const Kernel& kernel) {
  for (const llvm::Argument& argument : function.args()) {
    const Parameter::Kind kind = argument.getArgNo() < kernel.parameters.size()
                                     ? kernel.parameters[argument.getArgNo()].kind
                                     : Parameter::Kind::value;  // an array's size
    llvm::Value* place = builder_.CreateLoad(builder_.getPtrTy(),
                                             at_offset(builder_, entry->getArg(arguments_parameter),
                                                       argument.getArgNo() * sizeof(void*)));
    if (kind == Parameter::Kind::local) {
      llvm::Value* offset = builder_.CreateLoad(builder_.getInt32Ty(), place);
      arguments.push_back(builder_.CreateInBoundsGEP(
          builder_.getInt8Ty(),
          at_offset(builder_, entry->getArg(group_memory_parameter), kernel.native.group_bytes),
          builder_.CreateZExt(offset, builder_.getInt64Ty())));
    } else if (kind == Parameter::Kind::value && argument.getType()->isPointerTy()) {
      arguments.push_back(place);  // a struct
    } else {
      arguments.push_back(builder_.CreateLoad(argument.getType(), place));
    }
  }
}

// Each variable gets a column with an element for each work-item. With the most strictly aligned
// first, every column is aligned whatever the size of the group.
std::uint64_t GroupFrame::lay_out_storage(const Parts& parts) {
  struct Wanted {
    const llvm::AllocaInst* variable;
    llvm::Type* element;
    llvm::Align alignment;
  };
  const llvm::DataLayout& layout = entry->getParent()->getDataLayout();
  std::vector<Wanted> wanted;
  if (parts.passage != Passage::together) {
    wanted.push_back({nullptr, builder_.getInt32Ty(), llvm::Align(4)});
  }
  for (const Parts::Kept& kept : parts.kept) {
    if (!kept.shared && &parts.kept[kept.column] == &kept) {
      llvm::Type* element = stored_type(kept.variable->getAllocatedType());
      wanted.push_back({kept.variable, element, layout.getABITypeAlign(element)});
    }
  }
  for (std::size_t i = 0; parts.starts.size() > 1 && i < parts.arrays.size(); ++i) {
    const llvm::AllocaInst* array = parts.arrays[i];
    const std::uint64_t bytes =
        alignTo(array->getAllocationSize(layout).value(), array->getAlign());
    wanted.push_back({array, llvm::ArrayType::get(builder_.getInt8Ty(), bytes), array->getAlign()});
  }
  llvm::stable_sort(wanted, [](const auto& a, const auto& b) { return a.alignment > b.alignment; });

  const Triple& size = answers_[Query::group_size];
  llvm::Value* items = builder_.CreateNUWMul(builder_.CreateNUWMul(size[0], size[1]), size[2]);
  std::uint64_t bytes = 0;
  for (const Wanted& column : wanted) {
    llvm::Value* offset = builder_.CreateNUWMul(items, builder_.getInt64(bytes));
    columns_[column.variable] = {
        builder_.CreateInBoundsGEP(builder_.getInt8Ty(), entry->getArg(item_memory_parameter),
                                   offset),
        column.element};
    bytes += layout.getTypeAllocSize(column.element);
  }
  return bytes;
}

void GroupFrame::open_group_loop(bool whole_groups) {
  llvm::LLVMContext& context = entry->getContext();
  llvm::Value* rest = entry->getArg(first_parameter);
  auto* first = llvm::BasicBlock::Create(context, "first_group", entry);
  group_start_ = llvm::BasicBlock::Create(context, "group", entry);
  done_ = llvm::BasicBlock::Create(context, "done", entry);
  fault_ = new_variable(builder_.getInt64Ty());
  builder_.CreateStore(builder_.getInt64(0), fault_);
  llvm::IRBuilder<> end(done_);
  end.CreateRet(end.CreateLoad(end.getInt64Ty(), fault_));
  builder_.CreateCondBr(builder_.CreateICmpULT(rest, entry->getArg(end_parameter)), first, done_);

  builder_.SetInsertPoint(first);
  group_number_ = new_variable(builder_.getInt64Ty());
  builder_.CreateStore(rest, group_number_);
  for (unsigned d = 0; d < 3; ++d) {
    group_id_[d] = new_variable(builder_.getInt64Ty());
    builder_.CreateStore(builder_.CreateURem(rest, answers_[Query::group_count][d]), group_id_[d]);
    rest = builder_.CreateUDiv(rest, answers_[Query::group_count][d]);
  }
  builder_.CreateBr(group_start_);

  builder_.SetInsertPoint(group_start_);
  for (unsigned d = 0; d < 3; ++d) {
    llvm::Value* id = builder_.CreateLoad(builder_.getInt64Ty(), group_id_[d]);
    llvm::Value* size = answers_[Query::group_size][d];
    llvm::Value* before = builder_.CreateNUWMul(id, size);
    answers_[Query::group_id][d] = id;
    first_id_[d] = builder_.CreateAdd(before, answers_[Query::global_offset][d]);
    extent[d] = whole_groups ? size
                             : builder_.CreateBinaryIntrinsic(
                                   llvm::Intrinsic::umin, size,
                                   builder_.CreateSub(answers_[Query::global_size][d], before));
  }
}

void GroupFrame::close() {
  llvm::Value* carry = builder_.getInt64(1);
  for (unsigned d = 0; d < 3; ++d) {
    llvm::Value* id = builder_.CreateAdd(answers_[Query::group_id][d], carry);
    llvm::Value* wraps = builder_.CreateICmpEQ(id, answers_[Query::group_count][d]);
    builder_.CreateStore(builder_.CreateSelect(wraps, builder_.getInt64(0), id), group_id_[d]);
    carry = builder_.CreateZExt(wraps, builder_.getInt64Ty());
  }
  llvm::Value* next = builder_.CreateNUWAdd(
      builder_.CreateLoad(builder_.getInt64Ty(), group_number_), builder_.getInt64(1));
  builder_.CreateStore(next, group_number_);
  describe_loop(*builder_.CreateCondBr(builder_.CreateICmpULT(next, entry->getArg(end_parameter)),
                                       group_start_, done_));

  for (llvm::CallInst* call : all_of_type<llvm::CallInst>(*entry)) {
    if (callee_name(*call) == fault_symbol) {
      builder_.SetInsertPoint(call);
      llvm::Value* earlier = builder_.CreateLoad(builder_.getInt64Ty(), fault_);
      builder_.CreateStore(
          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, earlier, call->getArgOperand(0)),
          fault_);
      call->eraseFromParent();
    }
  }
}

void GroupFrame::end_at_fault() {
  auto* next = llvm::BasicBlock::Create(entry->getContext(), "no_fault", entry);
  builder_.CreateCondBr(builder_.CreateIsNull(builder_.CreateLoad(builder_.getInt64Ty(), fault_)),
                        next, done_);
  builder_.SetInsertPoint(next);
}

llvm::Value* GroupFrame::answer(Query query, const Triple& local_id) {
  const unsigned d = query.dimension;
  switch (query.kind) {
    case Query::local_id:
      return local_id[d];
    case Query::global_id:
      return builder_.CreateAdd(first_id_[d], local_id[d]);
    default:
      return answers_[query.kind][d];
  }
}

llvm::Value* GroupFrame::storage(const llvm::AllocaInst* variable, llvm::Value* item) {
  const Column column = columns_.lookup(variable);
  return builder_.CreateInBoundsGEP(column.element, column.start, item);
}

llvm::AllocaInst* GroupFrame::new_variable(llvm::Type* type) {
  return variables_.emplace_back(llvm::IRBuilder<>(&entry->front().front()).CreateAlloca(type));
}

void GroupFrame::promote_variables() {
  llvm::DominatorTree dominators(*entry);
  llvm::PromoteMemToReg(variables_, dominators);
}

}  // namespace ceria::compiler
