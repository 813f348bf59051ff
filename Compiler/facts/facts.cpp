#include "Compiler/facts/facts.hpp"

#include "Compiler/facts/reader.hpp"
#include "Compiler/facts/reductions.hpp"
#include "Compiler/passes/passes.hpp"

#include <llvm/IR/DebugInfo.h>

namespace ceria::compiler {
namespace {

bool talks(const llvm::Instruction& access, const llvm::Value* array) {
  for (const llvm::DILocation* place = access.getDebugLoc(); place != nullptr;
       place = place->getInlinedAt()) {
    if (place->getFilename().ends_with("ceria/reduce.h")) {
      return false;
    }
  }
  return access.isAtomic() || access.isVolatile() ||
         array->getType()->getPointerAddressSpace() == local_space;
}

void read_facts(llvm::Function& function, Kernel& kernel) {
  // Terms know of one way for arithmetic to be undefined, which is the only one that C has.
  for (llvm::BinaryOperator* operation : all_of_type<llvm::BinaryOperator>(function)) {
    const bool must_fit =
        llvm::isa<llvm::OverflowingBinaryOperator>(operation) && operation->hasNoSignedWrap();
    if (operation->getType()->isIntOrIntVectorTy()) {
      operation->dropPoisonGeneratingFlags();
    }
    if (must_fit) {
      operation->setHasNoSignedWrap();
    }
  }
  const Sites found(function, kernel);
  Reader reader(function, kernel);
  Facts& facts = kernel.facts;
  facts.arrays = found.arrays;
  for (const Sites::Site& site : found.sites) {
    const auto* instruction = llvm::cast<llvm::Instruction>(site.pointer->getUser());
    for (const std::uint32_t array : site.arrays) {
      facts.talks |= talks(*instruction, found.starts[array]);
      const bool is_sure = site.arrays.size() == 1;
      const TermId guard = reader.guard(instruction->getParent());
      facts.accesses.push_back(
          {.array = array,
           .offset = is_sure ? reader.of(*site.pointer) : reader.terms.unknown(64),
           .bytes = reader.of(site.bytes),
           .guard = is_sure ? guard : reader.terms.both(guard, reader.terms.unknown(1)),
           .reads = site.reads,
           .writes = site.writes,
           // A local array is mostly sized for the group, whatever data a guard looks at.
           .indirect = found.starts[array]->getType()->getPointerAddressSpace() != local_space,
           .place = place_in_source(*instruction)});
      Facts::Array& touched = facts.arrays[array];
      touched.read |= site.reads;
      touched.written |= site.writes;
    }
  }
  reader.terms.finish(reader.scalars, facts);
  if (found.untraced != nullptr) {
    facts.talks = true;
    facts.untraced = place_in_source(*found.untraced);
    for (Facts::Array& array : facts.arrays) {
      array.read = array.written = true;
    }
  }
  facts.has_barrier = llvm::any_of(all_of_type<llvm::CallInst>(function),
                                   [](const llvm::CallInst* call) { return is_barrier(*call); });
  read_queries(function, facts);
}

}  // namespace

void read_and_check(Pipeline& pipeline, const Machine& machine, const Request& request) {
  pipeline.run_on_kernels("struct-arguments", copy_struct_arguments);
  const auto tidy = [&] {
    machine.optimise(*pipeline.module,
                     "function(sroa,instsimplify,simplifycfg,early-cse,adce,loop-simplify,lcssa)");
  };
  if (has_reductions(*pipeline.module)) {
    tidy();
    pipeline.run_on_kernels("defer-reductions", defer_reductions);
  }
  pipeline.run("tidy", tidy);
  pipeline.run_on_kernels("facts", read_facts);
  llvm::StripDebugInfo(*pipeline.module);
  if (request.checks != Checks::none) {
    pipeline.run_on_kernels("checks", [&](llvm::Function& function, const Kernel& kernel) {
      add_checks(function, kernel, request.checks, request.compute_capability != 0);
    });
  }
}

}  // namespace ceria::compiler
