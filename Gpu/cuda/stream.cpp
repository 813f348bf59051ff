#include "Gpu/cuda/stream.hpp"

#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/tuning.hpp"

#include <algorithm>

namespace ceria::detail::cuda {

Stream::Stream(const ContextPtr& context)
    : context_(context), stream_(context, context->driver.stream_destroy) {
  check(context->driver.stream_create(&stream_.handle, stream_non_blocking), "creating a stream");
}

Result Stream::start(const KernelNode& kernel) const {
  const auto& [x, y, z] = kernel.blocks;
  const auto& [width, height, depth] = kernel.threads;
  return context_->driver.launch(kernel.function, x, y, z, width, height, depth,
                                 kernel.shared_bytes, stream_.handle, kernel.parameters, nullptr);
}

Result Stream::launch(const KernelLaunch& kernel) {
  KernelNode shape = kernel.node;
  shape.parameters = nullptr;
  std::vector<KernelNode>& proven = *kernel.proven;
  if (std::ranges::find(proven, shape) == proven.end()) {
    send();
    proven.reserve(tuning::known_shapes);
    const Result result = start(kernel.node);
    if (result == success) {
      proven.resize(proven.size() % tuning::known_shapes);
      proven.push_back(shape);
    }
    return result;
  }
  hold(kernel);
  if (held_.size() == tuning::longest_run) {
    send();
  }
  return success;
}

void Stream::hold(const KernelLaunch& kernel) {
  const Held held{kernel.node, kernel.module, offsets_.size()};
  for (std::size_t index = 0; index < kernel.sizes.size(); ++index) {
    const auto* value = static_cast<const std::byte*>(kernel.node.parameters[index]);
    offsets_.push_back(values_.size());
    values_.insert(values_.end(), value, value + kernel.sizes[index]);
  }
  held_.push_back(held);  // last, so that a launch that throws is not held
}

Stream::Run& Stream::held_run() {
  functions_.clear();
  for (const Held& held : held_) {
    functions_.push_back(held.node.function);
  }
  if (const auto known = runs_.find(functions_); known != runs_.end()) {
    return known->second;
  }
  if (runs_.size() == tuning::known_runs) {
    runs_.clear();  // the driver frees a running graph at its end
  }
  Run run;
  for (const Held& held : held_) {
    run.modules.push_back(*held.module);
  }
  return runs_.emplace(functions_, std::move(run)).first->second;
}

void Stream::build(Run& run) const {
  run.source = std::make_unique<GraphCommands>(context_);
  for (const Held& held : held_) {
    check(run.source->launch({held.node}), "building a graph");
    run.nodes.push_back(run.source->last());
  }
  run.graph = run.source->finish(nullptr);
}

bool Stream::send_as_graph() noexcept try {
  if (held_.size() < tuning::shortest_run) {
    return false;
  }
  Run& run = held_run();
  if (++run.sightings == tuning::sightings_for_graph) {
    build(run);
  }
  if (!run.graph) {
    return false;
  }
  const Driver& driver = context_->driver;
  CUgraphExec_st* const graph = static_cast<Executable&>(*run.graph).handle;
  // New parameters are for later launches of the graph only.
  for (std::size_t index = 0; index < held_.size(); ++index) {
    if (driver.exec_set_kernel(graph, run.nodes[index], &held_[index].node) != success) {
      return false;
    }
  }
  return driver.exec_launch(graph, stream_.handle) == success;
} catch (const std::exception&) {
  return false;  // single launches need no memory, and tell if the device is lost
}

CUstream_st* Stream::send() {
  if (held_.empty()) {
    return stream_.handle;
  }
  persist([&] { pointers_.resize(offsets_.size()); });
  for (std::size_t index = 0; index < offsets_.size(); ++index) {
    pointers_[index] = values_.data() + offsets_[index];
  }
  for (Held& held : held_) {
    held.node.parameters = pointers_.data() + held.first_parameter;
  }
  Result result = success;
  if (!send_as_graph()) {
    for (auto held = held_.begin(); held != held_.end() && result == success; ++held) {
      result = start(held->node);
    }
  }
  held_.clear();
  values_.clear();
  offsets_.clear();
  if (result != success) {
    lose(result, "launching a kernel");  // its task counts as started, and others may follow it
  }
  return stream_.handle;
}

Result Stream::copy_bytes(Address to, Address from, std::size_t bytes) {
  return context_->driver.copy(to, from, bytes, send());
}

Result Stream::set(Address to, unsigned value, unsigned element_size, std::size_t count) {
  const Driver& driver = context_->driver;
  switch (element_size) {
    case 1:
      return driver.fill8(to, static_cast<unsigned char>(value), count, send());
    case 2:
      return driver.fill16(to, static_cast<unsigned short>(value), count, send());
    default:
      return driver.fill32(to, value, count, send());
  }
}

}  // namespace ceria::detail::cuda
