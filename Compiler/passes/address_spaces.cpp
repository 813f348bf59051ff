#include "Compiler/passes/passes.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>

namespace ceria::compiler {

// An address space is part of a type, and LLVM has no way to change a type wherever it occurs:
// in instructions, structs, constants and the names of intrinsics. In the module's text it is
// one word.
std::unique_ptr<llvm::Module> merge_address_spaces(const llvm::Module& module,
                                                   llvm::ArrayRef<unsigned> from, unsigned to) {
  const auto spell = [](unsigned space) { return "addrspace(" + std::to_string(space) + ")"; };
  std::vector<std::pair<std::string, std::string>> changes;
  for (const unsigned space : from) {
    changes.emplace_back(spell(space), spell(to));
  }
  if (to == private_space) {
    changes.emplace_back("addrspacecast ", "bitcast ");
  }

  std::string before;
  llvm::raw_string_ostream(before) << module;
  std::string after;
  bool quoted = false;  // a quote within a string is written as \22
  for (llvm::StringRef rest = before; !rest.empty();) {
    const bool may_change = !quoted && rest.front() == 'a';
    const auto change = llvm::find_if(
        changes, [&](const auto& words) { return may_change && rest.starts_with(words.first); });
    if (change != changes.end()) {
      after += change->second;
      rest = rest.drop_front(change->first.size());
    } else {
      quoted = rest.front() != '\n' && quoted != (rest.front() == '"');
      after += rest.front();
      rest = rest.drop_front();
    }
  }

  llvm::SMDiagnostic error;
  auto merged = llvm::parseAssemblyString(after, error, module.getContext());
  if (merged == nullptr) {
    throw NotTaken(
        module.getSourceFileName() +
        ": a cast between constant memory and another kind: " + error.getMessage().str());
  }
  return merged;
}

}  // namespace ceria::compiler
