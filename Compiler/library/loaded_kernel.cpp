#include "Compiler/library/loaded_kernel.hpp"

#include "TaskManager/base/float_mode.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/small_vector.hpp"
#include "TaskManager/kernel/violation.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"
#include "TaskManager/region/data_access.hpp"

namespace ceria::compiler {
namespace {

struct LoadedKernel final : detail::WorkerKernel {
  std::shared_ptr<const NativeCode> code;
  NativeKernel native;
  NativeEntry* entry = nullptr;
};

void run_groups(void* function, const detail::Call& call) {
  const auto& kernel = *static_cast<const LoadedKernel*>(function);
  const auto& [groups, arguments, setting, flag, exact_sums] =
      *static_cast<const detail::WorkerLaunch*>(call.context);
  detail::SmallVector<const void*, 16> values;
  detail::SmallVector<std::uint32_t, 16> offsets;
  offsets.reserve(arguments.size());  // `values` points into it
  std::size_t local_bytes = 0;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const detail::Argument& argument = arguments[index];
    const detail::Slot& slot = call.slots[index];
    if (argument.late == detail::Late::count) {
      continue;
    }
    if (argument.role != detail::Role::local) {
      values.push_back(is_array(argument) ? &slot.data : slot.data);
      continue;
    }
    // CUDA's are parts of one array, and no parameters.
    if (kernel.signature.parameters.size() > values.size() &&
        kernel.signature.parameters[values.size()].kind == detail::Parameter::Kind::local) {
      offsets.push_back(static_cast<std::uint32_t>(local_bytes));
      values.push_back(&offsets.back());
    }
    local_bytes += detail::round_up(bytes_of(argument), local_alignment);
  }
  for (std::size_t array = 0; setting != nullptr && array < setting->sizes.size(); ++array) {
    values.push_back(&setting->sizes[array].readable);
    values.push_back(&setting->sizes[array].writable);
  }
  values.push_back(&flag);
  Grid grid(groups.range.dimensions, groups.range.extent, groups.group.extent);
  grid.exact_sums = exact_sums;
  static thread_local Scratch scratch;
  try {
    scratch.reserve(kernel.native, grid, local_bytes);
  } catch (const std::runtime_error& cause) {
    throw Error(ErrorCode::out_of_memory, kernel.signature.name + ": " + cause.what());
  }
  // A kernel's arithmetic is its language's, as on a device. Vectors also compute in idle lanes.
  const detail::FloatScope mode(detail::FloatMode::standard());
  if (const std::uint64_t fault =
          kernel.entry(&grid, values.data(), call.block.begin[0], call.block.end[0],
                       scratch.group_memory(), scratch.item_memory())) {
    throw error_for_fault(fault, kernel, *setting);
  }
}

detail::Signature signature_of(const Kernel& kernel) {
  detail::Signature signature{
      kernel.name, {}, kernel.required_group, kernel.max_group_size, kernel.static_local_memory};
  for (const Parameter& parameter : kernel.parameters) {
    signature.parameters.push_back({static_cast<detail::Parameter::Kind>(parameter.kind),
                                    parameter.name,
                                    parameter.type_name,
                                    {parameter.scalar, parameter.lanes, parameter.size},
                                    parameter.is_const,
                                    parameter.constant_memory,
                                    parameter.variable_bytes});
  }
  return signature;
}

void describe(detail::CompiledKernel& loaded, const Kernel& kernel, Language language) {
  loaded.place = kernel.place;
  loaded.text = kernel.text;
  loaded.facts = kernel.facts;
  loaded.language = language == Language::cuda ? Api::cuda : Api::opencl;
  loaded.sees_groups = kernel.sees_groups;
  loaded.needs_local = kernel.has_dynamic_shared;
}

std::unique_ptr<detail::CompiledKernel> without_code(const Kernel& kernel, const std::string& why) {
  auto refused = std::make_unique<detail::CompiledKernel>();
  refused->signature = signature_of(kernel);
  refused->why_not = why;
  return refused;
}

}  // namespace

detail::Program load_native(const Result& result) {
  const auto code = std::make_shared<const NativeCode>(result.image);
  detail::Program program;
  for (const Kernel& kernel : result.kernels) {
    if (!kernel.native.not_taken.empty()) {
      program.kernels.push_back(without_code(kernel, kernel.native.not_taken));
      continue;
    }
    auto loaded = std::make_unique<LoadedKernel>();
    describe(*loaded, kernel, result.language);
    loaded->signature = signature_of(kernel);
    loaded->invoke = run_groups;
    loaded->item_bytes = kernel.native.item_bytes;
    loaded->code = code;
    loaded->native = kernel.native;
    loaded->entry = code->entry(kernel.native);
    program.kernels.push_back(std::move(loaded));
  }
  return program;
}

detail::Program load_assembled(const Result& result, detail::PtxTarget& target) {
  std::vector<detail::PtxTarget::Entry> entries;
  for (const Kernel& kernel : result.kernels) {
    if (kernel.ptx.not_taken.empty()) {
      entries.push_back({kernel.ptx.symbol, signature_of(kernel), kernel.ptx.launch_words,
                         kernel.ptx.guarded_dimensions, kernel.ptx.starts_early});
    }
  }
  auto loaded = target.load_code(result.image.bytes, entries);
  auto next = loaded.begin();
  detail::Program program;
  for (const Kernel& kernel : result.kernels) {
    if (kernel.ptx.not_taken.empty()) {
      describe(**next, kernel, result.language);
      program.kernels.push_back(std::move(*next++));
    } else {
      program.kernels.push_back(without_code(kernel, kernel.ptx.not_taken));
    }
  }
  return program;
}

}  // namespace ceria::compiler
