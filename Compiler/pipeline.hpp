#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"

#include <functional>
#include <memory>

namespace ceria::compiler {

/// A module on its way through passes, with the kernels that are still taken.
class Pipeline {
 public:
  using Refuse = std::function<void(Kernel&, const std::string& reason)>;

  Pipeline(std::unique_ptr<llvm::Module> start, const Request& request, Result& result,
           Refuse refuse)
      : module(std::move(start)), request_(request), result_(result), refuse_(std::move(refuse)) {}

  /// Runs a pass. `name` is what `Request::print_after` calls it.
  void run(llvm::StringRef name, llvm::function_ref<void()> pass);

  /// Runs a pass on each kernel. One for which it throws `NotTaken` leaves the module.
  void run_on_kernels(llvm::StringRef name,
                      llvm::function_ref<void(llvm::Function&, Kernel&)> pass);

  /// Throws if a pass has left the module broken.
  void verify() const;

  std::unique_ptr<llvm::Module> module;

 private:
  const Request& request_;
  Result& result_;
  Refuse refuse_;
};

/// Adds to `result` all that the request asks for. Throws if the file as a whole is not compiled.
void compile(const Request& request, Result& result);

/// The two back ends.
void compile_native(std::unique_ptr<llvm::Module> module, const Request& request, Result& result);
void compile_ptx(std::unique_ptr<llvm::Module> module, const Request& request, Result& result);

}  // namespace ceria::compiler
