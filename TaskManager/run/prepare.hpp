#pragma once

#include "TaskManager/device/processors.hpp"
#include "TaskManager/exec/context.hpp"

#include <ceria/detail/submit.hpp>

namespace ceria::detail {

/// Turns a submission into `Work`. One with neither kernel nor closure is a fill or a copy.
class Preparation {
 public:
  explicit Preparation(const Submission& submission);

  /// Checks the submission, and fills blank work in. Its closure, its lists and copies of its
  /// values go into `room`, the present values of `Param`s among them.
  void fill_in(Work& work, std::byte* room, const Context& manager,
               const Processors& processors) const;

  /// The same for one that is `plain`, of which only the accesses need to be known.
  std::span<DataAccess> fill_in_plain(std::byte* room, const Context& manager) const;

  [[nodiscard]] const ClosureType* closure_type() const { return submission_.closure_type; }

  bool plain;             ///< as the work will be
  bool recorded = false;  ///< so its `Param`s will have other values
  std::size_t bytes = 0;  ///< of room
  std::size_t alignment = alignof(Argument);

 private:
  void fill_in_details(Work& work, std::byte* room, const Context& manager,
                       const Processors& processors) const;

  std::span<DataAccess> finish(std::byte* room, std::span<const Argument> arguments,
                               bool only_cpu) const;

  const Submission& submission_;
  std::size_t buffers_ = 0;
  std::size_t accesses_at_ = 0;
};

}  // namespace ceria::detail
