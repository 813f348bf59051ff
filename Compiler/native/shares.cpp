#include "Compiler/native/native.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/Threading.h>

#include <future>

namespace ceria::compiler {

std::vector<std::string> compile_in_shares(std::unique_ptr<llvm::Module> module,
                                           std::size_t kernels, const CompileShare& compile) {
  constexpr std::size_t most_shares = 8;
  const std::size_t shares = std::min<std::size_t>(
      {kernels, llvm::hardware_concurrency().compute_thread_count(), most_shares});
  if (shares <= 1) {
    return {compile(std::move(module))};
  }
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  const auto compile_share = [&](std::size_t share) {
    llvm::LLVMContext context;
    heed_only_errors(context);
    auto own = llvm::cantFail(llvm::parseBitcodeFile({bitcode, module->getName()}, context));
    for (std::size_t index = 0; index < kernels; ++index) {
      if (llvm::Function* other = own->getFunction(kernel_symbol(index));
          other != nullptr && index % shares != share) {
        other->eraseFromParent();
      }
    }
    return compile(std::move(own));
  };
  std::vector<std::future<std::string>> pending(shares);
  for (std::size_t share = 0; share < shares; ++share) {
    pending[share] = std::async(std::launch::async | std::launch::deferred, compile_share, share);
  }
  std::vector<std::string> objects(shares);
  llvm::transform(pending, objects.begin(), [](auto& object) { return object.get(); });
  return objects;
}

}  // namespace ceria::compiler
