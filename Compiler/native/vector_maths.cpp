#include "Compiler/native/native.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace ceria::compiler {
namespace {

/// `__ceria_vector_expf` stands for libmvec's `expf`, and `__ceria_vector_expf.8` for 8 of them.
constexpr llvm::StringLiteral vector_prefix = "__ceria_vector_";

std::vector<llvm::Function*> vector_functions(llvm::Module& module) {
  std::vector<llvm::Function*> found;
  for (llvm::Function& function : module) {
    if (function.getName().starts_with(vector_prefix)) {
      found.push_back(&function);
    }
  }
  return found;
}

llvm::Function* declare_form(llvm::Function& like, const std::string& name, unsigned lanes) {
  llvm::Type* vector = llvm::FixedVectorType::get(like.getReturnType()->getScalarType(), lanes);
  auto* type = llvm::FunctionType::get(vector, std::vector(like.arg_size(), vector), false);
  return llvm::cast<llvm::Function>(
      like.getParent()->getOrInsertFunction(name, type, like.getAttributes()).getCallee());
}

/// Replaces `call` by as many calls of `form` as it takes. Spare lanes repeat the last value.
void call_form(llvm::CallInst& call, llvm::Function* form) {
  llvm::IRBuilder<> builder(&call);
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(call.getType());
  const int wanted = vector != nullptr ? vector->getNumElements() : 1;
  const int lanes = llvm::cast<llvm::FixedVectorType>(form->getReturnType())->getNumElements();
  std::vector<llvm::Value*> results;
  for (int first = 0; first < wanted; first += lanes) {
    std::vector<int> mask(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      mask[lane] = std::min(first + lane, wanted - 1);
    }
    std::vector<llvm::Value*> arguments;
    for (llvm::Value* argument : call.args()) {
      arguments.push_back(vector != nullptr ? builder.CreateShuffleVector(argument, mask)
                                            : builder.CreateVectorSplat(lanes, argument));
    }
    results.push_back(builder.CreateCall(form, arguments));
  }
  llvm::Value* all = results.size() > 1 ? llvm::concatenateVectors(builder, results) : results[0];
  call.replaceAllUsesWith(
      vector != nullptr ? builder.CreateShuffleVector(all, llvm::createSequentialMask(0, wanted, 0))
                        : builder.CreateExtractElement(all, builder.getInt32(0)));
  call.eraseFromParent();
}

}  // namespace

void offer_vector_maths(llvm::Module& module) {
  std::vector<llvm::GlobalValue*> forms;
  for (llvm::Function* scalar : vector_functions(module)) {
    const std::string name = scalar->getName().str();
    std::vector<std::string> variants;
    for (const unsigned lanes : {2, 4, 8, 16}) {
      const std::string form = name + "." + std::to_string(lanes);
      forms.push_back(declare_form(*scalar, form, lanes));
      variants.push_back((llvm::Twine("_ZGV_LLVM_N") + llvm::Twine(lanes) +
                          std::string(scalar->arg_size(), 'v') + "_" + name + "(" + form + ")")
                             .str());
    }
    for (llvm::User* user : scalar->users()) {
      llvm::cast<llvm::CallInst>(user)->addFnAttr(llvm::Attribute::get(
          module.getContext(), "vector-function-abi-variant", llvm::join(variants, ",")));
    }
  }
  llvm::appendToCompilerUsed(module, forms);
}

void lower_vector_maths(llvm::Module& module, int cpu_level) {
  // The letters of x86-64's vector function ABI for SSE, AVX2 and AVX-512.
  const char instructions = cpu_level == 4 ? 'e' : cpu_level == 3 ? 'd' : 'b';
  const unsigned bits = cpu_level == 4 ? 512 : cpu_level == 3 ? 256 : 128;
  if (llvm::GlobalVariable* forms = module.getNamedGlobal("llvm.compiler.used")) {
    forms->eraseFromParent();
  }
  for (llvm::Function* function : vector_functions(module)) {
    const llvm::StringRef name = function->getName().substr(vector_prefix.size()).split('.').first;
    const unsigned lanes = bits / function->getReturnType()->getScalarSizeInBits();
    llvm::Function* form =
        declare_form(*function,
                     std::string("_ZGV") + instructions + "N" + std::to_string(lanes) +
                         std::string(function->arg_size(), 'v') + "_" + name.str(),
                     lanes);
    function->removeDeadConstantUsers();
    for (llvm::User* user : llvm::make_early_inc_range(function->users())) {
      call_form(*llvm::cast<llvm::CallInst>(user), form);
    }
    function->eraseFromParent();
  }
}

}  // namespace ceria::compiler
