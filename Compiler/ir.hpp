#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

/// What all passes know of the IR. The front end compiles for NVPTX whatever the target, so these
/// address spaces, and the names and parameters of built-in functions, are NVPTX's.
namespace ceria::compiler {

inline constexpr unsigned private_space = 0;  ///< also the generic one
inline constexpr unsigned global_space = 1;
inline constexpr unsigned local_space = 3;
inline constexpr unsigned constant_space = 4;

inline constexpr const char* front_end_triple = "nvptx64-nvidia-cuda";

/// By itself LLVM prints warnings, as of a loop that it did not unroll, and exits on an error.
void heed_only_errors(llvm::LLVMContext& context);

/// "file:line" of the user's code that an instruction came from.
std::string place_in_source(const llvm::Instruction& instruction);

/// Thrown for code that may be right, but needs another compiler.
struct NotTaken : std::runtime_error {
  using std::runtime_error::runtime_error;
  /// "file:line: `reason`".
  NotTaken(const llvm::Instruction& where, const std::string& reason);
};

/// The function of kernel number `index`, from the front end to the output.
inline std::string kernel_symbol(std::size_t index) { return "kernel." + std::to_string(index); }

/// What code uses in place of one of the request's `symbols`, until that is a parameter.
inline std::string stand_in_symbol(const std::string& variable) { return "symbol." + variable; }

/// Built-ins are written in terms of a few functions that only passes define, all named so.
inline constexpr llvm::StringLiteral primitive_prefix = "__ceria_";
inline constexpr llvm::StringLiteral barrier_symbol = "__ceria_barrier";
/// The attribute of a barrier after which all but a group's first work-item only end.
inline constexpr llvm::StringLiteral first_goes_on = "ceria-first-goes-on";
/// Whether a GPU's thread is a work-item of the range, in a kernel that asks for itself.
inline constexpr llvm::StringLiteral in_range_symbol = "__ceria_in_range";
/// Takes an encoded `Fault`, or 0 for none.
inline constexpr llvm::StringLiteral fault_symbol = "__ceria_fault";
/// Takes whether there is no fault; else the index of its access, and its offset; and whether the
/// work-item must not get past this call with a fault.
inline constexpr llvm::StringLiteral pending_fault_symbol = "__ceria_pending_fault";

/// Calls the function of that name, which is declared with the arguments' types if it is new.
llvm::CallInst* call_function(llvm::IRBuilder<>& builder, llvm::Type* result,
                              const llvm::Twine& name, llvm::ArrayRef<llvm::Value*> arguments = {});

/// Calls a primitive that has no result, and touches none of the kernel's memory.
llvm::CallInst* call_primitive(llvm::IRBuilder<>& builder, llvm::StringRef name,
                               llvm::ArrayRef<llvm::Value*> arguments);

/// A call of a primitive that tells a work-item where it is, such as `__ceria_local_id_2`.
struct Query {
  enum Kind : std::uint8_t {
    global_id,
    local_id,
    group_id,
    group_size,
    group_count,
    global_size,
    global_offset,
    dimensions,
    exact_sums,
    group_memory,  ///< native code's pointer of that name
  };

  Kind kind;
  unsigned dimension;

  static std::optional<Query> of(const llvm::Value& value);
  [[nodiscard]] bool differs_by_item() const { return kind == global_id || kind == local_id; }
  /// The offset of the answer in a `Grid`, where it is there.
  [[nodiscard]] std::optional<std::size_t> place_in_grid() const;
};

/// The name of the function that `value` calls; empty if it is no direct call.
llvm::StringRef callee_name(const llvm::Value& value);

inline bool is_barrier(const llvm::Value& value) { return callee_name(value) == barrier_symbol; }

inline const llvm::Value* without_casts(const llvm::Value* value) {
  while (const auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) {
    value = cast->getOperand(0);
  }
  return value;
}

/// Those instructions of a function that are a `T`, as a list that outlasts changes to it.
template <class T>
std::vector<T*> all_of_type(llvm::Function& function) {
  std::vector<T*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<T>(&instruction)) {
      found.push_back(match);
    }
  }
  return found;
}

/// The variables that an instruction names, also through constants and their initial values.
std::vector<llvm::GlobalVariable*> variables_of(llvm::Instruction& instruction);

/// The same for a whole function, each once.
std::vector<llvm::GlobalVariable*> variables_of(llvm::Function& function);

/// A nameless copy of a function, with `count` more parameters of a type.
llvm::Function* copy_with_parameters(llvm::Function& function, std::size_t count, llvm::Type* type);

/// Marks the loop that ends in `latch` as not to be unrolled, and with the `more` properties.
void describe_loop(llvm::BranchInst& latch, llvm::ArrayRef<llvm::Metadata*> more = {});

/// Moves a function's variables to where `builder` is, which is to be the new entry block.
void move_variables(llvm::Function& function, llvm::IRBuilder<>& builder);

/// The size of all of a function's variables that are not in registers.
std::uint64_t private_array_bytes(llvm::Function& function);

inline llvm::Value* at_offset(llvm::IRBuilder<>& builder, llvm::Value* base, std::uint64_t bytes) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, bytes);
}

}  // namespace ceria::compiler
