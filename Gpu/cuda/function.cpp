#include "Gpu/cuda/function.hpp"

#include "Compiler/client/calling_convention.hpp"
#include "Gpu/cuda/mangling.hpp"
#include "Gpu/cuda/memory.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"

namespace ceria::detail::cuda {

Function::Function(std::shared_ptr<const Module> module, const Driver& driver,
                   const PtxTarget::Entry& entry, std::size_t shared_memory, bool is_own)
    : module_(std::move(module)),
      launch_words_(entry.launch_words),
      guarded_dimensions_(entry.guarded_dimensions),
      starts_early_(entry.starts_early),
      strides_(std::ranges::count(launch_words_, offsetof(compiler::PtxLaunch, groups) /
                                                     sizeof(std::uint64_t)) != 0),
      is_own_(is_own) {
  constexpr const char* action = "loading a kernel";
  check(driver.module_function(&handle_, module_->handle, entry.symbol.c_str()), action);
  int threads = 0;
  int shared = 0;
  check(driver.function_get(&threads, function_max_threads, handle_), action);
  check(driver.function_get(&shared, function_static_shared, handle_), action);
  // A kernel gets more than 48 KiB of shared memory only if it asks.
  check(driver.function_set(handle_, function_dynamic_shared,
                            static_cast<int>(shared_memory) - shared),
        action);
  for (const std::string& symbol : entry.variables) {
    check(driver.module_variable(&variables_.emplace_back(), nullptr, module_->handle,
                                 symbol.c_str()),
          action);
  }
  signature = entry.signature;
  const std::size_t bound = signature.max_group_size != 0 ? signature.max_group_size : SIZE_MAX;
  signature.max_group_size = std::min(static_cast<std::size_t>(threads), bound);
  signature.static_local_memory = static_cast<std::size_t>(shared);
}

std::array<std::size_t, 3> Function::choose_group(const Range& range) const {
  if (!is_own_ || (language == Api::cuda && !facts.gathers)) {
    return default_block(range, signature.max_group_size);
  }
  if (facts.gathers || std::any_of(range.extent.begin() + guarded_dimensions_, range.extent.end(),
                                   [](std::size_t extent) { return extent != 1; })) {
    return CompiledKernel::choose_group(range);
  }
  Range covered = range;  // threads past the end do nothing
  covered.extent = {round_up(range[0], range[0] > 256 ? 256 : 1),
                    round_up(range[1], range[1] > 8 ? 8 : 1), range[2]};
  return default_block(covered, signature.max_group_size);
}

std::size_t Function::bind(const Launch& launch, Parameters& parameters) const {
  parameters.pointers.clear();
  parameters.sizes.clear();
  parameters.cells.resize(launch.arguments.size());
  Address* cell = parameters.cells.data();
  std::size_t shared = 0;
  for (const LaunchArgument& argument : launch.arguments) {
    if (argument.kind == LaunchArgument::Kind::value) {
      parameters.pointers.push_back(const_cast<void*>(argument.value));
      parameters.sizes.push_back(argument.extent.bytes);
    } else if (argument.kind == LaunchArgument::Kind::buffer) {
      *cell = address_of(argument.extent) - argument.before;
      parameters.pointers.push_back(cell++);
    } else if (is_own_ && language == Api::opencl) {
      *cell = round_up(shared, compiler::local_alignment);
      shared = *cell + argument.extent.bytes;
      parameters.pointers.push_back(cell++);
    } else {
      shared += argument.extent.bytes;
    }
    parameters.sizes.resize(parameters.pointers.size(), sizeof(Address));
  }
  parameters.pointers.resize(parameters.pointers.size() + launch_words_.size());
  parameters.sizes.resize(parameters.pointers.size(), sizeof(std::uint64_t));
  return shared;
}

bool Function::calls_next() const {
  return starts_early_ && range_.count() <= tuning::calling_items;
}

void Function::start(Commands& commands, const KernelNode& node,
                     const Parameters& parameters) const {
  const Result result =
      commands.launch({node, starts_early_, calls_next(), &proven_, parameters.sizes, &module_});
  if (result != success) {
    fail(result, ("launching " + signature.name).c_str());
  }
}

void Function::launch(const Launch& launch, Commands& commands, Parameters& parameters) const {
  if (range_ != launch.range || group_ != launch.group) {
    std::optional<Range> group = launch.group;
    if (is_own_ && !group && signature.required_group[0] == 0) {
      group.emplace(launch.range).extent = choose_group(launch.range);
    }
    grid_ = make_grid(signature, is_own_ ? Range{1} : launch.range, group);
    range_ = launch.range;
    group_ = launch.group;
  }
  const auto shared = static_cast<unsigned>(bind(launch, parameters));
  const KernelNode node{handle_, grid_.blocks, grid_.threads, shared, parameters.pointers.data()};
  if (is_own_) {
    launch_own(launch, commands, node, parameters);
  } else {
    launch_with_variables(launch, commands, node, parameters);
  }
}

void Function::launch_with_variables(const Launch& launch, Commands& commands,
                                     const KernelNode& node, const Parameters& parameters) const {
  const std::span<const LaunchArgument> given = launch.arguments.last(variables_.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    commands.copy(variables_[index], address_of(given[index].extent), given[index].extent.bytes);
  }
  start(commands, node, parameters);
  for (std::size_t index = 0; index < given.size(); ++index) {
    if (given[index].is_written) {
      commands.copy(address_of(given[index].extent), variables_[index], given[index].extent.bytes);
    }
  }
}

/// A range that is past CUDA's limits takes several launches.
void Function::launch_own(const Launch& launch, Commands& commands, KernelNode node,
                          Parameters& parameters) const {
  const std::span<void*> words = std::span(parameters.pointers).last(launch_words_.size());
  using Extents = compiler::Grid::Extent;
  const unsigned dimensions = launch.range.dimensions;
  const Extents group{node.threads[0], node.threads[1], node.threads[2]};
  Extents first{};
  Extents end = launch.range.extent;
  first.at(dimensions - 1) = launch.first;
  end.at(dimensions - 1) += launch.first;
  Extents size = end;
  size.at(dimensions - 1) = std::max(size.at(dimensions - 1), launch.whole);
  compiler::Grid whole(dimensions, size, group);
  whole.exact_sums = launch.exact_sums;
  const Address over =
      launch.gate.memory != nullptr ? address_of(launch.gate) + offsetof(FaultFlags, over) : 0;
  const std::size_t each = std::clamp<std::size_t>(launch.range.count() / tuning::fewest_threads, 1,
                                                   strides_ ? tuning::groups_per_block : 1);
  Extent flag = launch.loop_flag;
  for (Extents at = first; at[2] < end[2];) {
    compiler::PtxLaunch part(whole, at, end);
    part.flags = address_of(launch.alarm.flags);
    part.report = reinterpret_cast<Address>(launch.alarm.report);
    part.number = launch.number;
    part.count = address_of(launch.count);
    // Only the first blocks start early, and only a late load may come from their own cache.
    const bool is_late =
        launch.follows_test || at != first || launch.range.count() > tuning::early_gate_items;
    part.gate = over | (over != 0 && is_late ? compiler::PtxLaunch::reads_late : 0) |
                (calls_next() ? compiler::PtxLaunch::calls_next : 0);
    if (const Address address = address_of(flag); flag.bytes != 0) {
      part.gate |= compiler::PtxLaunch::begins_round;
      part.loop_word = address / 8 * 8;
      part.loop_mask = UINT64_MAX >> (64 - 8 * std::exchange(flag.bytes, 0)) << address % 8 * 8;
    }
    Extents groups{};
    for (std::size_t d = 0; d < 3; ++d) {
      groups[d] = std::min(divide_up(part.items[d], group[d]), max_blocks[d]);
      node.blocks[d] = static_cast<unsigned>(divide_up(groups[d], d == 0 ? each : 1));
    }
    part.groups = groups[0];
    std::ranges::transform(launch_words_, words.begin(), [&](unsigned word) {
      return reinterpret_cast<std::uint64_t*>(&part) + word;
    });
    start(commands, node, parameters);
    for (std::size_t d = 0; d < 3 && (at[d] += groups[d] * group[d]) >= end[d] && d < 2; ++d) {
      at[d] = first[d];
    }
  }
  std::ranges::fill(words, nullptr);
}

Contents read_module(const Driver& driver, const Module& module,
                     const std::vector<std::string>& variables) {
  constexpr const char* action = "listing a file's kernels";
  const Driver::Listing& listing = driver.listing;
  if (listing.parameter == nullptr) {
    throw Error(ErrorCode::unsupported,
                "cubin and fatbin files need a driver for CUDA 12.4 or later; register PTX");
  }
  unsigned count = 0;
  check(listing.count(&count, module.handle), action);
  std::vector<CUfunc_st*> functions(count);
  check(count == 0 ? success : listing.functions(functions.data(), count, module.handle), action);
  Contents contents;
  for (CUfunc_st* function : functions) {
    const char* symbol = nullptr;
    check(listing.name(&symbol, function), action);
    check(driver.module_function(&function, module.handle, symbol), action);  // which loads it
    std::vector<Parameter>& parameters =
        contents.kernels.emplace_back(Contents::Kernel{symbol, {}}).signature.parameters;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    Result result = success;
    while ((result = listing.parameter(function, parameters.size(), &offset, &bytes)) == success) {
      parameters.push_back(untyped_parameter(bytes));
    }
    check(result == error_invalid_value ? success : result, action);
  }
  for (const std::string& name : variables) {
    Contents::Variable variable{mangle_variable(name)};
    if (driver.module_variable(nullptr, &variable.bytes, module.handle, variable.symbol.c_str()) ==
        success) {
      contents.variables.push_back(variable);
    }
  }
  return contents;
}

std::string assemble(const ContextPtr& context, const std::string& ptx, const std::string& name) {
  const Driver& driver = context->driver;
  std::string log(4096, '\0');
  std::array options{jit_errors, jit_errors_size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every value as a pointer
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Owned<CUlinkState_st*> linker(context, driver.link_destroy);
  check(driver.link_create(options.size(), options.data(), values.data(), &linker.handle),
        "assembling a program");
  void* code = nullptr;
  std::size_t bytes = 0;
  Result result = driver.link_add(linker.handle, input_ptx, const_cast<char*>(ptx.c_str()),
                                  ptx.size() + 1, "kernels", 0, nullptr, nullptr);
  result = result == success ? driver.link_complete(linker.handle, &code, &bytes) : result;
  if (result != success) {
    fail(result, text("assembling ", name, " (", log.c_str(), ")").c_str());
  }
  return {static_cast<const char*>(code), bytes};
}

}  // namespace ceria::detail::cuda
