#include "Compiler/ptx/ptx.hpp"

#include "Compiler/client/calling_convention.hpp"
#include "Compiler/facts/reductions.hpp"
#include "Compiler/passes/passes.hpp"
#include "Compiler/pipeline.hpp"
#include "Compiler/resources.hpp"

#include <llvm/Support/MemoryBuffer.h>

namespace ceria::compiler {
namespace {

/// CUDA's limits on one `printf`, and on a thread's own memory.
constexpr std::size_t most_printed_values = 32;
constexpr std::uint64_t most_private_bytes = 512 << 10;
constexpr llvm::StringLiteral vprintf_stand_in = "__ceria_vprintf";

/// The driver compiles PTX for any later card, so the latest that LLVM 16 knows will do for those.
std::string architecture(int compute_capability) {
  for (const int known : {90, 86, 80, 75, 70, 61, 60, 52, 50}) {
    if (known <= compute_capability) {
      return "sm_" + std::to_string(known);
    }
  }
  throw std::invalid_argument("\"compute_capability\" is " + std::to_string(compute_capability) +
                              ", but PTX is made only for 50 and above");
}

llvm::Value* call_vprintf(llvm::IRBuilder<>& builder, llvm::Value* format,
                          llvm::ArrayRef<llvm::Value*> values) {
  std::vector<llvm::Type*> types(values.size());
  llvm::transform(values, types.begin(), [](llvm::Value* value) { return value->getType(); });
  auto* packed = llvm::StructType::get(builder.getContext(), types);
  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  llvm::Value* buffer = llvm::IRBuilder<>(&function.front().front()).CreateAlloca(packed);
  for (unsigned i = 0; i < values.size(); ++i) {
    builder.CreateStore(values[i], builder.CreateStructGEP(packed, buffer, i));
  }
  return call_function(builder, builder.getInt32Ty(), vprintf_stand_in, {format, buffer});
}

void screen_private_memory(llvm::Function& function, const Kernel& kernel) {
  const std::uint64_t bytes = private_array_bytes(function);
  if (bytes > most_private_bytes) {
    throw NotTaken(kernel.place + ": " + kernel.name + " has " + std::to_string(bytes) +
                   " bytes of private arrays, but a GPU's thread may have " +
                   std::to_string(most_private_bytes) + ": pass a buffer instead");
  }
}

/// Constant memory becomes global memory. This keeps it in the cache for data that never changes.
void mark_constant_loads(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::LoadInst* load : all_of_type<llvm::LoadInst>(function)) {
      if (load->getPointerAddressSpace() == constant_space && load->isSimple()) {
        load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                          llvm::MDNode::get(module.getContext(), {}));
      }
    }
  }
}

void link_ptx_builtins(llvm::Module& module, const std::string& path, const Machine& machine) {
  if (path.empty()) {
    link_builtins(module, {resources::ptx_builtins}, machine);
    return;
  }
  const auto libdevice = llvm::MemoryBuffer::getFile(path);
  if (!libdevice) {
    throw std::invalid_argument("cannot read " + path + ": " + libdevice.getError().message());
  }
  link_builtins(module,
                {resources::libdevice_builtins, (*libdevice)->getBuffer(), resources::ptx_builtins},
                machine);
  // It rounds halves to even, but LLVM 16 would make it the slower function that does not.
  for (const auto& [wrong, right] : {std::pair("llvm.nvvm.round.f", "llvm.rint.f32"),
                                     std::pair("llvm.nvvm.round.d", "llvm.rint.f64")}) {
    if (llvm::Function* round = module.getFunction(wrong)) {
      round->replaceAllUsesWith(
          module.getOrInsertFunction(right, round->getFunctionType()).getCallee());
    }
  }
  // libdevice asks the compiler for its settings by calls that this pass answers.
  machine.optimise(module, "function(nvvm-reflect)");
}

}  // namespace

void compile_ptx(std::unique_ptr<llvm::Module> module, const Request& request, Result& result) {
  // With a small code model LLVM turns tables of pointers into offsets, which PTX cannot express.
  const Machine machine(front_end_triple, architecture(request.compute_capability), "+ptx78",
                        LLVMCodeModelLarge);
  Pipeline ptx(std::move(module), request, result,
               [](Kernel& kernel, const std::string& reason) { kernel.ptx.not_taken = reason; });

  ptx.run_on_kernels("ptx-printf", [&](llvm::Function& function, const Kernel& kernel) {
    if (!request.late.kernel.empty() && kernel.name != request.late.kernel) {
      throw NotTaken("the request is for another kernel");
    }
    lower_printf(function, most_printed_values, call_vprintf);
  });
  ptx.run("ptx-link", [&] { link_ptx_builtins(*ptx.module, request.libdevice, machine); });
  if (llvm::is_contained(request.options, "-cl-denorms-are-zero")) {
    for (llvm::Function& function : *ptx.module) {
      function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
  }
  ptx.run_on_kernels("ptx-screen", [](llvm::Function& function, Kernel& kernel) {
    screen_calls(function, kernel);
    screen_private_memory(function, kernel);
  });
  read_and_check(ptx, machine, request);
  lower_reductions(ptx, machine, request, resources::ptx_builtins);
  ptx.run_on_kernels("fusion", settle_fusion);
  ptx.run("ptx-address-spaces", [&] {
    mark_constant_loads(*ptx.module);
    ptx.module = merge_address_spaces(*ptx.module, {constant_space}, global_space);
  });
  ptx.run_on_kernels("ptx-entry", [&](llvm::Function& function, Kernel& kernel) {
    make_ptx_entry(function, kernel, request);
  });
  if (llvm::Function* print = ptx.module->getFunction(vprintf_stand_in)) {
    print->setName("vprintf");
  }
  ptx.verify();
  ptx.run("ptx-optimise", [&] { machine.optimise(*ptx.module, "default<O3>"); });
  const auto run_on_entries = [&](const char* name, auto pass) {
    ptx.run(name, [&] {
      for (Kernel& kernel : result.kernels) {
        if (kernel.ptx.not_taken.empty()) {
          pass(*ptx.module->getFunction(kernel.ptx.symbol), kernel);
        }
      }
    });
  };
  if (request.checks != Checks::none) {
    run_on_entries("ptx-unroll", mark_loops_to_unroll);
    machine.optimise(*ptx.module,
                     "function(loop-unroll<O3;no-partial;no-peeling>,simplifycfg,early-cse)");
    run_on_entries("ptx-faults", report_faults);
    machine.optimise(*ptx.module,
                     "function(jump-threading,simplifycfg,adce,"
                     "loop-mssa(licm,simple-loop-unswitch),simplifycfg)");
  }
  run_on_entries("ptx-skip", skip_after_fault);
  run_on_entries("ptx-strides", stride_over_groups);
  if (request.late.gated) {
    run_on_entries("ptx-gate", [&](llvm::Function& entry, Kernel& kernel) {
      add_gate(entry, kernel, request.compute_capability);
    });
  }
  run_on_entries("ptx-launch-words", keep_used_launch_words);
  ptx.verify();
  ptx.run("ptx-rotations", [&] { mask_rotations(*ptx.module); });
  // Only now, since the optimiser must not take them for one thread's own. PTX wants them internal.
  for (llvm::GlobalVariable& variable : ptx.module->globals()) {
    variable.setName("variable");                     // PTX allows few characters in a name
    if (variable.getAddressSpace() == local_space) {  // so that the driver may join loads
      variable.setAlignment(std::max(variable.getAlign().valueOrOne(),
                                     llvm::Align(variable.isDeclaration() ? local_alignment : 16)));
    }
    if (!variable.isDeclaration()) {
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  result.ptx = machine.emit(*ptx.module, LLVMAssemblyFile);
}

}  // namespace ceria::compiler
