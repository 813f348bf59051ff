#pragma once

#include "Compiler/machine.hpp"
#include "Compiler/pipeline.hpp"

/// Reading what a kernel touches, and checking it. The kernel has its built-in functions inlined,
/// and its loops in LLVM's simplified, closed form.
namespace ceria::compiler {

using detail::Checks;
using detail::Facts;
using detail::Term;
using detail::TermId;

/// A kernel's arrays, and each use of a pointer that may lead into one. Copies of a kernel have the
/// same, in the same order.
struct Sites {
  struct Site {
    llvm::Use* pointer;
    llvm::Value* bytes;
    bool reads;
    bool writes;
    llvm::SmallVector<std::uint32_t, 1> arrays;  ///< it is one of `Facts::accesses` for each
  };

  Sites(llvm::Function& function, const Kernel& kernel);

  std::vector<Facts::Array> arrays;
  std::vector<llvm::Value*> starts;  ///< of the arrays
  std::vector<Site> sites;
  llvm::Instruction* untraced = nullptr;  ///< the first use of a pointer whose array is not known
};

/// The parameter or variable that a pointer is made from; null if there may be another.
const llvm::Value* only_object_of(const llvm::Value* pointer);

/// Finds `Facts::assumes_group`, `Facts::sees_address` and `Facts::asks_size`.
void read_queries(llvm::Function& function, Facts& facts);

/// A check and its access must see one and the same index. So arithmetic wraps, and what LLVM would
/// leave undefined gets some fixed value where it arises. Fixing the whole offset instead would
/// hide from the vectoriser that neighbours touch adjacent elements.
void define_integers(llvm::Function& function);

/// Replaces a kernel by one in which a work-item that is about to leave an array ends instead, and
/// tells `fault_symbol`, or on a GPU `pending_fault_symbol`. It takes each array's readable and
/// writable bytes after its own parameters, and then the address of the launch's flag.
void add_checks(llvm::Function& function, const Kernel& kernel, Checks checks, bool for_gpu);

/// Emits `Fault::encode`, for an offset of any size.
llvm::Value* encode_fault(llvm::IRBuilder<>& builder, llvm::Value* access, llvm::Value* offset);

/// The passes from kernels that have their built-in functions to kernels with facts, and with the
/// checks that are asked for.
void read_and_check(Pipeline& pipeline, const Machine& machine, const Request& request);

}  // namespace ceria::compiler
