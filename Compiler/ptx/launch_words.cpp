#include "Compiler/ptx/ptx.hpp"

#include <map>

namespace ceria::compiler {

// Each further cache line of parameters costs a brief kernel a miss.
void keep_used_launch_words(llvm::Function& entry, Kernel& kernel) {
  const unsigned own = entry.arg_size() - 1;
  std::map<unsigned, std::vector<llvm::Instruction*>> reads;
  for (llvm::User* user : entry.getArg(own)->users()) {
    auto* read = llvm::cast<llvm::ExtractValueInst>(user);
    reads[read->getIndices()[0]].push_back(read);
  }
  std::vector<llvm::Type*> types = entry.getFunctionType()->params().drop_back();
  types.resize(own + reads.size(), llvm::Type::getInt64Ty(entry.getContext()));
  auto* trimmed =
      llvm::Function::Create(llvm::FunctionType::get(entry.getReturnType(), types, false),
                             entry.getLinkage(), "", entry.getParent());
  trimmed->setAttributes(entry.getAttributes().removeParamAttributes(entry.getContext(), own));
  trimmed->takeName(&entry);
  trimmed->splice(trimmed->end(), &entry);
  for (unsigned index = 0; index < own; ++index) {
    entry.getArg(index)->replaceAllUsesWith(trimmed->getArg(index));
  }
  for (const auto& [word, instructions] : reads) {
    for (llvm::Instruction* read : instructions) {
      read->replaceAllUsesWith(trimmed->getArg(own + kernel.ptx.launch_words.size()));
      read->eraseFromParent();
    }
    kernel.ptx.launch_words.push_back(word);
  }
  entry.replaceAllUsesWith(trimmed);
  entry.eraseFromParent();
}

}  // namespace ceria::compiler
