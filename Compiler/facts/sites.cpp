#include "Compiler/facts/facts.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>

namespace ceria::compiler {
namespace {

/// Clang calls a local variable "kernel.name" in OpenCL C, and "kernel(int)::name" in CUDA.
std::string own_name(const llvm::GlobalVariable& variable) {
  const std::string symbol = variable.getName().rtrim("0123456789").ends_with(".")
                                 ? variable.getName().rsplit('.').first.str()
                                 : variable.getName().str();
  const std::string name = llvm::demangle(symbol);
  return name.substr(name.find_last_of(".:") + 1);
}

Facts::Array local_array(const llvm::GlobalVariable& variable) {
  const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
  llvm::Type* element = variable.getValueType();
  while (element->isArrayTy()) {
    element = element->getArrayElementType();
  }
  return {
      .kind = variable.isDeclaration() ? Facts::Array::Kind::dynamic : Facts::Array::Kind::declared,
      .name = own_name(variable),
      .bytes = layout.getTypeAllocSize(variable.getValueType()),
      .element = std::max<std::uint64_t>(layout.getTypeAllocSize(element), 1)};
}

class SiteFinder {
 public:
  SiteFinder(Sites& found, const llvm::DataLayout& layout) : found_(found), layout_(layout) {}

  void visit(llvm::Instruction& instruction) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      add(load->getOperandUse(0), size_of(*load), true, false);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      add(store->getOperandUse(1), size_of(*store->getValueOperand()), false, true);
    } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
      add(instruction.getOperandUse(0), size_of(*instruction.getOperand(1)), true, true);
    } else if (auto* bulk = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(bulk)) {
        add(copy->getRawSourceUse(), copy->getLength(), true, false);
      }
      add(bulk->getRawDestUse(), bulk->getLength(), false, true);
    } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
               call != nullptr && !llvm::isAssumeLikeIntrinsic(call)) {
      for (llvm::Use& argument : call->args()) {
        if (argument->getType()->isPointerTy() && !trace(argument).empty()) {
          lose(instruction);
        }
      }
    }
  }

 private:
  llvm::Value* size_of(const llvm::Value& value) const {
    return llvm::IRBuilder<>(value.getContext())
        .getInt64(layout_.getTypeStoreSize(value.getType()));
  }

  void lose(llvm::Instruction& instruction) {
    found_.untraced = found_.untraced != nullptr ? found_.untraced : &instruction;
  }

  /// The arrays that a pointer may lead into. Private memory and constants are none.
  llvm::SmallVector<std::uint32_t, 1> trace(llvm::Use& pointer) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    llvm::SmallVector<std::uint32_t, 1> arrays;
    bool elsewhere = false;
    bool anywhere = false;
    for (const llvm::Value* object : objects) {
      if (const auto start = llvm::find(found_.starts, object); start != found_.starts.end()) {
        arrays.push_back(start - found_.starts.begin());
      } else if (llvm::isa<llvm::AllocaInst, llvm::Argument, llvm::GlobalVariable>(object)) {
        elsewhere = true;
      } else {
        anywhere |= !llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(object);
      }
    }
    if (anywhere || (elsewhere && !arrays.empty())) {
      lose(*llvm::cast<llvm::Instruction>(pointer.getUser()));
      return {};
    }
    llvm::sort(arrays);
    return arrays;
  }

  void add(llvm::Use& pointer, llvm::Value* bytes, bool reads, bool writes) {
    if (auto arrays = trace(pointer); !arrays.empty()) {
      found_.sites.push_back({&pointer, bytes, reads, writes, std::move(arrays)});
    }
  }

  Sites& found_;
  const llvm::DataLayout& layout_;
};

}  // namespace

const llvm::Value* only_object_of(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return objects.size() == 1 && llvm::isa<llvm::Argument, llvm::GlobalVariable>(objects[0])
             ? objects[0]
             : nullptr;
}

Sites::Sites(llvm::Function& function, const Kernel& kernel) {
  for (std::uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    if (const Parameter& parameter = kernel.parameters[index];
        parameter.kind != Parameter::Kind::value) {
      arrays.push_back({.name = parameter.name,
                        .parameter = index,
                        .element = std::max<std::uint64_t>(parameter.size, 1)});
      starts.push_back(function.getArg(index));
    }
  }
  for (llvm::GlobalVariable* variable : variables_of(function)) {
    if (variable->getAddressSpace() == local_space) {
      arrays.push_back(local_array(*variable));
      starts.push_back(variable);
    }
  }
  SiteFinder finder(*this, function.getParent()->getDataLayout());
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    finder.visit(instruction);
  }
}

}  // namespace ceria::compiler
