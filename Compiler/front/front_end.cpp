#include "Compiler/front/front_end.hpp"

#include "Compiler/front/files.hpp"
#include "Compiler/front/flags.hpp"
#include "Compiler/front/header_names.hpp"
#include "Compiler/front/signatures.hpp"
#include "Compiler/ir.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ceria::compiler {
namespace {

/// Writes the log, and keeps the first error and the first sign that the file wants more of
/// OpenCL than is offered.
class Diagnostics : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    std::string line = text.str().str();
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      const auto place = diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
      line = (llvm::Twine(place.getFilename()) + ":" + llvm::Twine(place.getLine()) + ": " + line)
                 .str();
    }
    if (first_error.empty() && level >= clang::DiagnosticsEngine::Error) {
      first_error = line;
    }
    if (first_lack.empty() && lack_.match(text)) {
      first_lack = line;
    }
  }

  std::string first_error;
  std::string first_lack;

 private:
  llvm::Regex lack_{
      "(unsupported|unknown) OpenCL extension|OpenCL extension .* unknown or does not require|"
      "requires .* support|variable must reside in constant address space|"
      "declaring (variable|function [a-z ]*) of type '.*half.*' is not allowed|"
      "(undeclared identifier|undeclared function|declaration of function|unknown type name) "
      "'(half[0-9]|(read_|write_|get_)image|work_group_|(get_(num_|max_)?)?sub_group|memory_order|"
      "memory_scope|atomic_(fetch|load|store|int|uint|long|ulong|float|double|flag)|intel_|amd_)"};
};

class Action : public clang::EmitLLVMOnlyAction {
 public:
  Action(llvm::LLVMContext& context, const Request& request, Result& result)
      : EmitLLVMOnlyAction(&context), request_(request), result_(result) {}

  std::vector<FoundKernel> kernels;
  std::vector<FoundVariable> variables;

 protected:
  void ExecuteAction() override {
    answer_header_questions(getCompilerInstance().getPreprocessor(), result_);
    EmitLLVMOnlyAction::ExecuteAction();
  }

  void EndSourceFileAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    if (compiler.hasASTContext() && !compiler.getDiagnostics().hasErrorOccurred()) {
      kernels = find_kernels(compiler.getASTContext(), request_);
      variables = find_variables(compiler.getASTContext());
    }
    EmitLLVMOnlyAction::EndSourceFileAction();
  }

 private:
  const Request& request_;
  Result& result_;
};

/// Gives each kernel a function of its own: two instances may be spellings of one.
void name_kernels(llvm::Module& module, const std::vector<FoundKernel>& kernels, Result& result) {
  for (const auto& [kernel, symbol] : kernels) {
    llvm::Function* function = module.getFunction(symbol);
    // Clang emits nothing for an unused kernel that is `static` or `inline`.
    if (function != nullptr && !function->isDeclaration()) {
      llvm::ValueToValueMapTy copies;
      llvm::CloneFunction(function, copies)->setName(kernel_symbol(result.kernels.size()));
      result.kernels.push_back(kernel);
    }
  }
}

/// Gives each kernel a parameter for each of the request's symbols that the file has. Until the
/// kernels are flat, code uses a stand-in, whose contents an optimiser cannot know.
void name_variables(llvm::Module& module, const std::vector<FoundVariable>& variables,
                    const Request& request, Result& result) {
  for (const FoundVariable& variable : variables) {
    result.variables.push_back(variable.parameter.name);
    if (llvm::GlobalVariable* own = module.getNamedGlobal(variable.symbol)) {
      own->setExternallyInitialized(variable.is_unset ||
                                    !variable.parameter.is_const);  // for `screen`
    }
  }
  for (const std::string& name : request.symbols) {
    const auto found = llvm::find(result.variables, name);
    if (found == result.variables.end()) {
      continue;
    }
    const auto& [parameter, symbol, is_unset] = variables[found - result.variables.begin()];
    for (Kernel& kernel : result.kernels) {
      kernel.parameters.push_back(parameter);
    }
    if (llvm::GlobalVariable* own = module.getNamedGlobal(symbol)) {
      llvm::Constant* stand_in =
          module.getOrInsertGlobal(stand_in_symbol(name), own->getValueType());
      own->replaceAllUsesWith(llvm::ConstantExpr::getAddrSpaceCast(stand_in, own->getType()));
    }
  }
}

}  // namespace

std::unique_ptr<llvm::Module> parse(const Request& request, llvm::LLVMContext& context,
                                    Result& result) {
  if (request.file.empty()) {
    throw std::invalid_argument("the request names no \"file\"");
  }
  const std::vector<std::string> flags = clang_flags(request);
  std::vector<const char*> arguments(flags.size());
  llvm::transform(flags, arguments.begin(), [](const std::string& flag) { return flag.c_str(); });

  const auto files = make_file_system(request, result);
  if (const auto file = files->openFileForRead(request.file); !file) {
    throw std::invalid_argument("cannot read " + request.file + ": " + file.getError().message());
  }

  llvm::raw_string_ostream log(result.log);
  auto* const style = new clang::DiagnosticOptions;  // the printer counts references to it
  style->ShowPresumedLoc = 1;
  Diagnostics diagnostics(log, style);
  clang::CompilerInstance compiler;
  compiler.createDiagnostics(&diagnostics, false);
  Action action(context, request, result);
  if (clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                compiler.getDiagnostics())) {
    compiler.createDiagnostics(&diagnostics, false);  // again, now with -w and -Werror
    compiler.createFileManager(files);
    compiler.setVerboseOutputStream(llvm::nulls());
    compiler.ExecuteAction(action);
  }

  std::unique_ptr<llvm::Module> module = action.takeModule();
  if (module == nullptr || !diagnostics.first_error.empty()) {
    // The toolkit knows many more names than Ceria does, so the verdict on CUDA is NVRTC's.
    if (request.language == Language::cuda) {
      throw NotTaken(
          diagnostics.first_error +
          " (an error, or CUDA that only NVIDIA's compilers know; `ceria check` tells which)");
    }
    if (!diagnostics.first_lack.empty()) {
      throw NotTaken(diagnostics.first_lack);
    }
    throw std::invalid_argument(diagnostics.first_error);
  }
  name_kernels(*module, action.kernels, result);
  name_variables(*module, action.variables, request, result);
  return module;
}

}  // namespace ceria::compiler
