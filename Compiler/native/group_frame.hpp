#pragma once

#include "Compiler/native/native.hpp"

#include <array>

namespace ceria::compiler {

/// A `NativeEntry` without its parts: it reads the grid and the arguments, loops over the groups,
/// and knows where each work-item's storage is.
class GroupFrame {
 public:
  using Triple = std::array<llvm::Value*, 3>;

  /// Leaves `builder` where one group's code goes. Sets the kernel's `item_bytes`.
  GroupFrame(llvm::Function& function, const Parts& parts, Kernel& kernel,
             llvm::IRBuilder<>& builder);

  /// Goes on to the next group from where the builder is, and makes the entry return its faults.
  void close();

  /// Ends the call if a work-item has had a fault: others may wait for it at a barrier for ever.
  void end_at_fault();

  llvm::Value* answer(Query query, const Triple& local_id);

  /// The address of a work-item's copy of an array or kept value; with no `variable`, of the
  /// 32-bit number of the part at which it waits.
  llvm::Value* storage(const llvm::AllocaInst* variable, llvm::Value* item);

  /// A variable of the entry, which `promote_variables` turns into registers.
  llvm::AllocaInst* new_variable(llvm::Type* type);
  void promote_variables();

  llvm::Function* entry;
  std::vector<llvm::Value*> arguments;  ///< the kernel's
  Triple extent{};                      ///< of this group, which may be a smaller last one

 private:
  struct Column {
    llvm::Value* start;
    llvm::Type* element;
  };

  llvm::Value* load_grid(Query query);
  void load_arguments(const llvm::Function& function, const Kernel& kernel);
  std::uint64_t lay_out_storage(const Parts& parts);
  void open_group_loop(bool whole_groups);

  llvm::IRBuilder<>& builder_;
  std::array<Triple, Query::group_memory + 1> answers_{};
  Triple first_id_{};  ///< the group's first global id
  llvm::DenseMap<const llvm::AllocaInst*, Column> columns_;
  std::vector<llvm::AllocaInst*> variables_;
  llvm::AllocaInst* group_number_ = nullptr;
  llvm::AllocaInst* fault_ = nullptr;
  std::array<llvm::AllocaInst*, 3> group_id_{};
  llvm::BasicBlock* group_start_ = nullptr;
  llvm::BasicBlock* done_ = nullptr;
};

/// The type in which a kept value is stored. LLVM does not vectorise accesses to single bits.
inline llvm::Type* stored_type(llvm::Type* type) {
  return type->isIntegerTy(1) ? llvm::Type::getInt8Ty(type->getContext()) : type;
}

}  // namespace ceria::compiler
