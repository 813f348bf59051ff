#include "TaskManager/kernel/worker_kernel.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/host_code.hpp"
#include "TaskManager/kernel/program_cache.hpp"

#include <bit>
#include <numeric>

namespace ceria::detail {
namespace {

/// Starting a group costs about as much as a few dozen light work-items.
constexpr std::size_t widest_group = 2048;
/// The work-items of the widest vector.
constexpr std::size_t narrowest_group = 16;

DeviceInfo make_limits(Api language) {
  DeviceInfo limits;
  limits.api = language;
  limits.max_group_size = language == Api::cuda ? 1024 : 4096;  // a reduction has room for these
  limits.max_group_extent.fill(limits.max_group_size);
  limits.local_memory = 64 * tuning::mib;
  limits.constant_memory = SIZE_MAX;
  return limits;
}

}  // namespace

std::size_t Groups::before(std::size_t index) const {
  std::size_t count = divide_up(index, group[range.dimensions - 1]);
  for (std::size_t dimension = 0; dimension + 1 < range.dimensions; ++dimension) {
    count *= divide_up(range[dimension], group[dimension]);
  }
  return count;
}

const DeviceInfo& WorkerKernel::limits(Side language) {
  // Never destroyed: a static manager may submit at exit.
  static const auto* const both = new std::array{make_limits(Api::opencl), make_limits(Api::cuda)};
  return both->at(language == Side::cuda ? 1 : 0);
}

Groups WorkerKernel::cut(const Range& range, const std::optional<Range>& asked, std::size_t workers,
                         std::size_t step) const {
  if (!sees_groups && !facts.gathers) {
    // Each worker gets several groups, as far as that leaves whole vectors.
    const std::size_t share = std::max<std::size_t>(range.count() / workers, 1);
    const std::size_t cached = 16 * tuning::kib / std::max<std::size_t>(item_bytes, 1);
    std::size_t items = std::min({share / 16, cached, widest_group});
    items = std::bit_floor(std::min(std::max(items, narrowest_group), share));
    Range group = range;
    for (std::size_t& extent : group.extent) {
      extent = std::min(extent, items);
      items /= extent;
    }
    std::size_t& last = group.extent.at(range.dimensions - 1);
    last = std::gcd(last, step);
    return {range, group};
  }
  Groups groups{range, asked.value_or(range)};
  if (signature.required_group[0] != 0) {
    groups.group.extent = signature.required_group;
  } else if (!asked) {
    groups.group.extent = choose_group(range);
  }
  for (std::size_t dimension = 0; dimension < 3 && sees_groups; ++dimension) {
    groups.range.extent.at(dimension) = round_up(range[dimension], groups.group[dimension]);
  }
  return groups;
}

std::shared_ptr<const Program> build_for_workers(ProgramCache* programs,
                                                 const BuildRequest& request) {
  const Source& source = *request.source;
  if (source.is_compiled) {
    throw Error(
        ErrorCode::unsupported,
        source.name + " is compiled for NVIDIA's GPUs; register the source to run it elsewhere");
  }
  if (programs == nullptr) {
    throw Error(ErrorCode::unsupported, no_compiler);
  }
  std::shared_ptr<const Program> program = programs->get(request);
  if (!program->refusal) {
    return program;
  }
  const std::string host_code = source.api == Api::cuda ? find_host_code(source) : "";
  throw host_code.empty()
      ? *program->refusal
      : Error(ErrorCode::unsupported,
              host_code +
                  ", so it needs nvcc and a CUDA device; to run its kernels elsewhere, "
                  "move them to a file of their own");
}

}  // namespace ceria::detail
