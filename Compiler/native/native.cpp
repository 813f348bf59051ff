#include "Compiler/native/native.hpp"

#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/reductions.hpp"
#include "Compiler/passes/passes.hpp"
#include "Compiler/pipeline.hpp"
#include "Compiler/resources.hpp"

#include <llvm/Config/llvm-config.h>

namespace ceria::compiler {
namespace {

std::string cpu_name(int level) {
  if (level < 1 || level > 4) {
    throw std::invalid_argument("\"cpu_level\" is " + std::to_string(level) +
                                ", but x86-64 has the levels 1 to 4");
  }
  return level == 1 ? "x86-64" : "x86-64-v" + std::to_string(level);
}

/// The second half of `default<O3>`, whose first half would undo `restore_int_indices`. It
/// unrolls no loop of unknown length: the loop for the rest costs a short one, such as a sparse
/// row's, a second mispredicted branch.
std::string vectorising_passes() {
  const std::string tidy =
      LLVM_VERSION_MAJOR < 18 ? "instcombine" : "instcombine<no-verify-fixpoint>";
  return "function(lower-constant-intrinsics,loop(loop-rotate),loop-vectorize,early-cse," + tidy +
         ",simplifycfg,slp-vectorizer,vector-combine,loop-unroll<O3;no-runtime>," + tidy +
         ",loop-mssa(licm),div-rem-pairs,simplifycfg)";
}

llvm::Value* call_loaders_print(llvm::IRBuilder<>& builder, llvm::Value* format,
                                llvm::ArrayRef<llvm::Value*> values) {
  std::vector arguments{format};
  llvm::append_range(arguments, values);
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(), {builder.getPtrTy()}, true);
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                import_prefix.str() + print_symbol, type),
                            arguments);
}

Machine machine_for(const Request& request) {
  return {"x86_64-unknown-linux-gnu", cpu_name(request.cpu_level == 0 ? 1 : request.cpu_level), ""};
}

void refuse(Kernel& kernel, const std::string& reason) { kernel.native.not_taken = reason; }

/// Changes only those of the result's kernels that the module has.
std::string make_object(std::unique_ptr<llvm::Module> module, const Request& request,
                        Result& result) {
  const Machine machine = machine_for(request);
  Pipeline native(std::move(module), request, result, refuse);
  native.run_on_kernels("struct-addresses", pass_structs_by_address);
  // This simplifies and unrolls, but vectorises nothing: that is for the loops over work-items.
  native.run("simplify", [&] {
    machine.optimise(*native.module, "thinlto-pre-link<O2>,function(loop-simplify,lcssa)");
  });
  native.run_on_kernels("item-notes", drop_item_notes);
  if (request.checks != Checks::none) {
    // A loop whose end is loaded from memory still tests for that at its start.
    machine.optimise(*native.module, "function(loop(loop-rotate))");
    native.run_on_kernels("loop-checks", foresee_loop_checks);
  }
  native.run_on_kernels("inner-loops", cut_inner_loops);
  native.run_on_kernels("group-memory", place_in_group_memory);
  native.run_on_kernels("item-loops", [](llvm::Function& function, Kernel& kernel) {
    make_item_loops(function, cut_at_barriers(function), kernel);
  });
  native.run_on_kernels("alignment", relax_alignment);
  native.verify();

  for (llvm::GlobalVariable& variable : native.module->globals()) {
    if (!variable.isDeclaration()) {
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  native.run("native-address-spaces", [&] {
    native.module = merge_address_spaces(
        *native.module, {global_space, local_space, constant_space}, private_space);
  });
  machine.adopt(*native.module);
  native.run("simplify-loops", [&] { machine.optimise(*native.module, "thinlto-pre-link<O3>"); });
  native.run_on_kernels("indices", restore_int_indices);
  native.run("vectorise", [&] {
    offer_vector_maths(*native.module);
    machine.optimise(*native.module, vectorising_passes().c_str());
  });
  native.run("vector-maths", [&] { lower_vector_maths(*native.module, request.cpu_level); });
  if (request.cpu_level >= 3) {
    native.run_on_kernels("full-masks", skip_full_masks);
    machine.optimise(*native.module, "function(early-cse,jump-threading,simplifycfg)");
  }
  if (llvm::is_contained(request.options, "-cl-denorms-are-zero")) {
    native.run_on_kernels("denormals", flush_denormals);
  }
  return machine.emit(*native.module, LLVMObjectFile);
}

}  // namespace

void compile_native(std::unique_ptr<llvm::Module> module, const Request& request, Result& result) {
  const Machine machine = machine_for(request);
  Pipeline native(std::move(module), request, result, refuse);
  native.run_on_kernels("lock-step", screen_lock_step);
  native.run_on_kernels("native-printf", [](llvm::Function& function, Kernel& /*kernel*/) {
    lower_printf(function, SIZE_MAX, call_loaders_print);
  });
  native.run("native-link",
             [&] { link_builtins(*native.module, {resources::native_builtins}, machine); });
  native.run_on_kernels("native-screen", screen_calls);
  read_and_check(native, machine, request);
  if (request.cpu_level == 0) {
    return;
  }
  lower_reductions(native, machine, request, resources::native_builtins);
  if (request.cpu_level >= 3) {  // before that, a fused one is a slow call
    native.run_on_kernels("fusion", settle_fusion);
  }
  result.image.cpu_level = request.cpu_level;
  const auto compile = [&](std::unique_ptr<llvm::Module> share) {
    return make_object(std::move(share), request, result);
  };
  // What is printed must have all kernels.
  link_image(request.print_after.empty()
                 ? compile_in_shares(std::move(native.module), result.kernels.size(), compile)
                 : std::vector{compile(std::move(native.module))},
             result);
}

}  // namespace ceria::compiler
