#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"
#include "Compiler/passes/uniformity.hpp"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SetVector.h>

#include <functional>
#include <string>
#include <vector>

/// The passes that make native code, in the order in which they run.
namespace ceria::compiler {

/// Throws `NotTaken` for a kernel that relies on a warp's lock step, or spins until another
/// work-item has done something.
void screen_lock_step(llvm::Function& function, Kernel& kernel);

/// Removes the optimiser's notes that hold only within one work-item's run through the kernel.
void drop_item_notes(llvm::Function& function, Kernel& kernel);

/// Lets a small loop skip those of its checks that can be made for all turns before it begins.
/// LLVM then makes a copy of the loop without them.
void foresee_loop_checks(llvm::Function& function, Kernel& kernel);

/// LLVM vectorises only innermost loops. So this puts barriers around each loop that all work-items
/// run in step over adjacent or equal elements, which moves the loop over work-items inside it.
void cut_inner_loops(llvm::Function& function, Kernel& kernel);

/// Moves local variables, and private arrays too large for a stack, to the group's memory.
void place_in_group_memory(llvm::Function& function, Kernel& kernel);
/// The attribute that it gives a function whose work-items then use the same arrays in turn.
inline constexpr llvm::StringLiteral shares_private_arrays = "ceria-shares-private-arrays";

/// A kernel that has been cut at its barriers. No value passes from one part to another any more,
/// except through `kept` and private arrays.
struct Parts {
  struct Kept {
    llvm::AllocaInst* variable;
    bool shared;           ///< one value serves the whole group
    llvm::BitVector live;  ///< for each part, whether its start needs the value
    std::size_t column;    ///< the first kept value with the same storage, often this one
  };

  /// The function's entry, and the block after each barrier. A part ends where another starts.
  std::vector<llvm::BasicBlock*> starts;
  llvm::BasicBlock* first_only = nullptr;  ///< a start at which one work-item stands for all
  std::vector<Kept> kept;
  std::vector<llvm::AllocaInst*> arrays;
  Passage passage = Passage::together;
};

Parts cut_at_barriers(llvm::Function& function);

/// Replaces a kernel by its `NativeEntry`, which loops over groups, and in each over the work-items
/// of one part after another.
void make_item_loops(llvm::Function& function, const Parts& parts, Kernel& kernel);

/// The innermost loop of one part, over dimension 0.
struct ItemLoop {
  llvm::BasicBlock* before = nullptr;  ///< runs only if some work-item of the row will
  llvm::BasicBlock* first = nullptr;   ///< the copy of the part's start
  llvm::BranchInst* latch = nullptr;
  llvm::SmallSetVector<llvm::BasicBlock*, 16> blocks;
};

/// Tells LLVM what holds between the work-items of a loop that `make_item_loops` wrote: they are
/// independent, unless they use atomics or the same private arrays, and they run on one thread.
void tune_item_loop(const ItemLoop& loop, bool shares_arrays);

/// Lets a buffer of vectors lie at any address that suits their elements, as a host's arrays do.
void relax_alignment(llvm::Function& function, Kernel& kernel);

/// LLVM writes an `int` index such as `i + 1` as shifts of 64 bits, in which its own vectoriser
/// then sees no adjacent elements. This writes it as an extended `int` again.
void restore_int_indices(llvm::Function& function, Kernel& kernel);

/// Tells the vectoriser that each maths function of libmvec exists at every width.
void offer_vector_maths(llvm::Module& module);

/// Then makes each call, at any width and also a scalar one, use the widest form that the CPU has.
/// The forms round differently, and a result must not depend on a work-item's place in its loop.
void lower_vector_maths(llvm::Module& module, int cpu_level);

/// Makes a load or store under a mask a plain one whenever all its lanes are on, as they mostly are
/// under a guard. On AMD's CPUs the masked ones are slower: with AVX2 they halve a stencil's speed.
void skip_full_masks(llvm::Function& function, Kernel& kernel);

/// For `-cl-denorms-are-zero`: makes the CPU take subnormal numbers for zero while an entry runs.
void flush_denormals(llvm::Function& function, Kernel& kernel);

/// `__ceria_import_fmod` is the import `fmod`, under a name that means nothing to the optimiser.
inline constexpr llvm::StringLiteral import_prefix = "__ceria_import_";

/// Has several threads each make an ELF object of some of a module's kernels.
using CompileShare = std::function<std::string(std::unique_ptr<llvm::Module>)>;
std::vector<std::string> compile_in_shares(std::unique_ptr<llvm::Module> module,
                                           std::size_t kernels, const CompileShare& compile);

/// Links such objects into `result.image`, and sets each kernel's `entry`.
void link_image(const std::vector<std::string>& objects, Result& result);

}  // namespace ceria::compiler
