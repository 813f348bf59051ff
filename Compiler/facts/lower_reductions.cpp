#include "Compiler/facts/reductions.hpp"
#include "Compiler/passes/passes.hpp"
#include "Compiler/resources.hpp"

namespace ceria::compiler {
namespace {

/// The elements of room for a group: one for each warp, or for each work-item and a warp's padding.
constexpr std::uint64_t room_on_gpu = 32;
constexpr std::uint64_t room_on_workers = 4096 + 32;

llvm::Value* as_global(llvm::IRBuilder<>& builder, llvm::Value* pointer) {
  return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy(global_space));
}

llvm::Value* is_exact(llvm::IRBuilder<>& builder, const Kernel& kernel, std::uint64_t parameter) {
  if (parameter >= 64 || (kernel.facts.summed >> parameter & 1) == 0) {
    return builder.getInt32(0);
  }
  llvm::CallInst* sums = call_function(builder, builder.getInt64Ty(), "__ceria_exact_sums_0");
  llvm::cast<llvm::Function>(sums->getCalledOperand())->setDoesNotAccessMemory();
  return builder.CreateTrunc(builder.CreateAnd(builder.CreateLShr(sums, parameter), 1),
                             builder.getInt32Ty());
}

void replace_marker(llvm::AtomicRMWInst& marker, const Kernel& kernel) {
  const llvm::StringRef name =
      llvm::cast<llvm::MDString>(marker.getMetadata(marker_kind)->getOperand(0))->getString();
  if (!name.empty()) {
    llvm::IRBuilder<> builder(&marker);
    const auto* object =
        llvm::dyn_cast_or_null<llvm::Argument>(only_object_of(marker.getOperand(0)));
    llvm::Value* total = as_global(builder, marker.getPointerOperand());
    llvm::Value* start = object != nullptr
                             ? as_global(builder, marker.getFunction()->getArg(object->getArgNo()))
                             : total;
    call_function(
        builder, builder.getVoidTy(), "ceria_commit_" + name,
        {start, builder.CreatePtrDiff(builder.getInt8Ty(), total, start), marker.getValOperand(),
         is_exact(builder, kernel, object != nullptr ? object->getArgNo() : 64)});
  }
  marker.replaceAllUsesWith(llvm::PoisonValue::get(marker.getType()));  // the checks freeze it
  marker.eraseFromParent();
}

/// On a GPU the threads past the range's end take part, with the identity.
void bring_idle_threads(llvm::Instruction& barrier, llvm::ArrayRef<llvm::CallInst*> gathers) {
  llvm::Function& function = *barrier.getFunction();
  llvm::BasicBlock* body = &function.front();
  llvm::BasicBlock* last = barrier.getParent();
  llvm::BasicBlock* end = last->splitBasicBlock(&barrier);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function, body));
  move_variables(function, builder);
  builder.CreateCondBr(call_function(builder, builder.getInt1Ty(), in_range_symbol), body, end);
  builder.SetInsertPoint(&barrier);
  for (llvm::CallInst* call : gathers) {
    for (const unsigned index : {1, 2}) {
      llvm::Value* given = call->getArgOperand(index);
      llvm::PHINode* either = builder.CreatePHI(given->getType(), 2);
      either->addIncoming(given, last);
      either->addIncoming(index == 2 ? call->getArgOperand(3) : builder.getInt64(0),
                          &function.front());
      call->setArgOperand(index, llvm::isa<llvm::Constant>(given) && index == 1 ? given : either);
    }
  }
}

llvm::Value* make_room(llvm::Module& module, llvm::Type* element, std::uint64_t count) {
  llvm::Type* type = llvm::ArrayType::get(element, count);
  auto* room = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::ExternalLinkage,
                                        llvm::UndefValue::get(type), "ceria.room", nullptr,
                                        llvm::GlobalValue::NotThreadLocal, local_space);
  room->setAlignment(llvm::Align(16 * element->getPrimitiveSizeInBits() / 8));
  return room;
}

void lower(llvm::Function& function, const Kernel& kernel, const Request& request) {
  for (llvm::AtomicRMWInst* marker : all_of_type<llvm::AtomicRMWInst>(function)) {
    if (marker->hasMetadata(marker_kind)) {
      replace_marker(*marker, kernel);
    }
  }
  std::vector<llvm::CallInst*> gathers = all_of_type<llvm::CallInst>(function);
  llvm::erase_if(gathers,
                 [](auto* call) { return !callee_name(*call).starts_with(gather_prefix); });
  if (gathers.empty()) {
    return;
  }
  llvm::Instruction* barrier = gathers.front();
  while (!is_barrier(*barrier)) {
    barrier = barrier->getPrevNode();
  }
  const bool on_gpu = request.compute_capability != 0;
  if (on_gpu && !kernel.sees_groups) {
    bring_idle_threads(*barrier, gathers);
  }
  if (!on_gpu) {
    llvm::cast<llvm::CallInst>(barrier)->addFnAttr(
        llvm::Attribute::get(function.getContext(), first_goes_on));
  }
  llvm::IRBuilder<> before(barrier);
  if (on_gpu && request.checks != Checks::none) {
    before.Insert(barrier->clone());  // a warp would wait in vain for a thread that has had a fault
  }
  for (llvm::CallInst* call : gathers) {
    const llvm::StringRef name = callee_name(*call).drop_front(gather_prefix.size());
    const std::uint64_t parameter =
        llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue();
    llvm::Value* value = call->getArgOperand(2);
    llvm::Value* room =
        make_room(*function.getParent(), value->getType(), on_gpu ? room_on_gpu : room_on_workers);
    call_function(before, before.getVoidTy(), "ceria_offer_" + name, {room, value});
    llvm::IRBuilder<> after(call);
    call_function(after, after.getVoidTy(), "ceria_gather_" + name,
                  {room, as_global(after, function.getArg(parameter)), call->getArgOperand(1),
                   is_exact(after, kernel, parameter)});
    call->eraseFromParent();
  }
}

}  // namespace

void lower_reductions(Pipeline& pipeline, const Machine& machine, const Request& request,
                      llvm::StringRef library) {
  if (!has_reductions(*pipeline.module)) {
    return;
  }
  pipeline.run_on_kernels("lower-reductions", [&](llvm::Function& function, const Kernel& kernel) {
    lower(function, kernel, request);
  });
  link_builtins(*pipeline.module, {library, resources::common_builtins}, machine);
}

}  // namespace ceria::compiler
