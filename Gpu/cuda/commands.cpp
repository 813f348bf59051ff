#include "Gpu/cuda/commands.hpp"

#include <algorithm>
#include <cstring>

namespace ceria::detail::cuda {

void Commands::copy(Address to, Address from, std::size_t bytes) {
  if (bytes != 0) {
    check(copy_bytes(to, from, bytes), "copying");
  }
}

void Commands::fill(Address to, std::size_t bytes, std::span<const std::byte> pattern) {
  constexpr const char* action = "filling memory";
  if (bytes == 0) {
    return;
  }
  std::array<unsigned, 2> words{};
  std::memcpy(words.data(), pattern.data(), pattern.size());
  if (pattern.size() <= 4 || words[0] == words[1]) {
    const unsigned size = std::min(static_cast<unsigned>(pattern.size()), 4U);
    check(set(to, words[0], size, bytes / size), action);
    return;
  }
  // The driver has no 64-bit fill: write one element, then double the filled part.
  check(set(to, words[0], 4, 1), action);
  check(set(to + 4, words[1], 4, 1), action);
  for (std::size_t done = 8; done < bytes; done *= 2) {
    check(copy_bytes(to + done, to, std::min(done, bytes - done)), action);
  }
}

GraphCommands::GraphCommands(const ContextPtr& context)
    : context_(context), graph_(context, context->driver.graph_destroy) {
  check(context->driver.graph_create(&graph_.handle, 0), "building a graph");
}

template <class Add, class... Parameters>
Result GraphCommands::append(Add add, Parameters... parameters) {
  CUgraphNode_st* const before = last_;
  const bool first = before == nullptr;
  after_kernel_ = false;
  return add(&last_, graph_.handle, first ? nullptr : &before, first ? 0 : 1, parameters...);
}

Result GraphCommands::launch(const KernelLaunch& kernel) {
  const Driver& driver = context_->driver;
  // A large launch would fill the card with waiting blocks, for as long as the one before runs.
  const bool crowds = std::exchange(is_called_, kernel.calls_next) && !kernel.calls_next;
  CUgraphNode_st* const before =
      kernel.starts_early && after_kernel_ && !crowds && driver.edges.add_edges != nullptr
          ? std::exchange(last_, nullptr)
          : nullptr;
  const Result result = append(driver.graph_add_kernel, &kernel.node);
  after_kernel_ = true;
  const EarlyEdge edge;
  return result == success && before != nullptr
             ? driver.edges.add_edges(graph_.handle, &before, &last_, &edge, 1)
             : result;
}

Result GraphCommands::copy_bytes(Address to, Address from, std::size_t bytes) {
  const CopyNode node{.from = {.address = from}, .to = {.address = to}, .bytes = bytes};
  return append(context_->driver.graph_add_copy, &node, context_->handle());
}

Result GraphCommands::set(Address to, unsigned value, unsigned element_size, std::size_t count) {
  const FillNode node{.address = to, .value = value, .element_size = element_size, .count = count};
  return append(context_->driver.graph_add_fill, &node, context_->handle());
}

std::unique_ptr<DeviceGraph> GraphCommands::finish(std::unique_ptr<DeviceGraph> previous) {
  const Driver& driver = context_->driver;
  // An update changes later launches only, and the driver frees a running graph at its end.
  GraphUpdateInfo update{};
  if (previous && driver.exec_update(static_cast<Executable&>(*previous).handle, graph_.handle,
                                     &update) == success) {
    return previous;
  }
  auto executable = std::make_unique<Executable>(context_, driver.exec_destroy);
  check(driver.exec_create(&executable->handle, graph_.handle, 0), "building a graph");
  return executable;
}

}  // namespace ceria::detail::cuda
