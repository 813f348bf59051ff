#include "Compiler/pipeline.hpp"

#include "Compiler/front/front_end.hpp"
#include "Compiler/machine.hpp"
#include "Compiler/passes/passes.hpp"

#include <llvm/IR/Verifier.h>

namespace ceria::compiler {

void Pipeline::run(llvm::StringRef name, llvm::function_ref<void()> pass) {
  pass();
  if (name == request_.print_after) {
    llvm::raw_string_ostream(result_.ir) << *module;
  }
}

void Pipeline::run_on_kernels(llvm::StringRef name,
                              llvm::function_ref<void(llvm::Function&, Kernel&)> pass) {
  run(name, [&] {
    for (std::size_t i = 0; i < result_.kernels.size(); ++i) {
      if (llvm::Function* function = module->getFunction(kernel_symbol(i))) {
        try {
          pass(*function, result_.kernels[i]);
        } catch (const NotTaken& refusal) {
          refuse_(result_.kernels[i], refusal.what());
          function->replaceAllUsesWith(llvm::PoisonValue::get(function->getType()));
          function->eraseFromParent();
        }
      }
    }
  });
}

void Pipeline::verify() const {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*module, &stream)) {
    throw std::logic_error("a fault in ceria-compiler, which made wrong IR: " + faults);
  }
}

void compile(const Request& request, Result& result) {
  if (request.cpu_level != 0 && request.compute_capability != 0) {
    throw std::invalid_argument(R"(a request has "cpu_level" or "compute_capability", not both)");
  }
  result.language = request.language;
  llvm::LLVMContext context;
  heed_only_errors(context);
  Pipeline shared(parse(request, context, result), request, result,
                  [](Kernel& kernel, const std::string& reason) {
                    kernel.native.not_taken = kernel.ptx.not_taken = reason;
                  });
  llvm::Module& module = *shared.module;
  const Machine machine(front_end_triple, "", "");

  shared.run("front-end", [] {});
  shared.run("division", [&] { guard_divisions(module); });
  if (request.language == Language::cuda) {
    shared.run("gpu-results", [&] { define_as_on_gpu(module); });
  }
  shared.run("flatten", [&] { flatten_kernels(module, result.kernels.size(), machine); });
  shared.run_on_kernels("symbols", pass_symbols);
  shared.run_on_kernels("screen", screen_kernel);
  shared.run_on_kernels("groups", describe_groups);
  machine.optimise(module, "globaldce");

  if (request.compute_capability != 0) {
    compile_ptx(std::move(shared.module), request, result);
  } else if (request.cpu_level != 0 || request.facts) {
    compile_native(std::move(shared.module), request, result);
  }
}

}  // namespace ceria::compiler
