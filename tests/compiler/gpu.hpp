#pragma once

#include "tests/compiler/program.hpp"

/// Just enough of the CUDA driver to run PTX on the first card.
namespace ceria::compiler::test::gpu {

/// 0 without a driver or a card.
int compute_capability();

std::shared_ptr<void> load(const std::string& ptx);

/// Copies the buffers there and back. `pointers` are the arguments by the calling convention,
/// except that those of buffers are still to be filled in.
void run(void* module, const Kernel& kernel, const Grid& grid,
         const std::vector<Argument>& arguments, std::vector<const void*> pointers,
         std::size_t local_bytes);

}  // namespace ceria::compiler::test::gpu
