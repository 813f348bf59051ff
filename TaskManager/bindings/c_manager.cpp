// The manager, and record and replay.

#include <cstdint>
#include <optional>

#include "TaskManager/bindings/handles.hpp"

struct ceria_graph {  // NOLINT(readability-identifier-naming): C's spelling
  ceria::Graph graph;
};

namespace ceria::bindings {
namespace {

Config to_config(const ceria_config& given) {
  const auto number = [](std::int64_t value) {
    return value != 0 ? std::optional(value) : std::nullopt;
  };
  const auto text = [](const char* value) { return value != nullptr ? value : ""; };
  return {.cpu_workers = number(given.cpu_workers),
          .devices = text(given.devices),
          .stages = number(given.stages),
          .device_memory = number(given.device_memory),
          .cache_dir = text(given.cache_dir),
          .trace = text(given.trace),
          .max_pending = number(given.max_pending)};
}

}  // namespace

const DeviceInfo& device_of(const TaskManager& manager, int device) {
  if (device < 0 || device >= std::ssize(manager.devices())) {
    refuse("there is no device " + std::to_string(device) + ": the manager uses " +
           std::to_string(manager.devices().size()) + ", counted from 0");
  }
  return manager.devices()[device];
}

}  // namespace ceria::bindings

using namespace ceria::bindings;

ceria_status ceria_manager_create(const ceria_config* config, ceria_manager** manager) {
  return create(__func__, manager, [&] {
    return std::make_shared<ceria::TaskManager>(
        to_config(config != nullptr ? *config : ceria_config{}));
  });
}

void ceria_manager_destroy(ceria_manager* manager) {
  if (manager != nullptr) {
    // Running tasks may still submit, so their builders must see the manager until they end.
    ceria::detail::finish_tasks(manager->manager->core());
    delete manager;
  }
}

ceria_status ceria_wait(ceria_manager* manager) {
  return guarded(__func__, [&] { manager_of(manager).wait(); });
}

ceria_status ceria_get_stats(ceria_manager* manager, ceria_stats* stats) {
  return guarded(__func__, [&] {
    const ceria::Stats now = manager_of(manager).stats();
    *need(stats, "stats") = {now.cpu_tasks,        now.device_tasks, now.bytes_uploaded,
                             now.bytes_downloaded, now.evictions,    now.programs_compiled,
                             now.programs_loaded};
  });
}

ceria_status ceria_device_count(ceria_manager* manager, int* count) {
  return guarded(__func__, [&] {
    *need(count, "count") = static_cast<int>(manager_of(manager).devices().size());
  });
}

ceria_status ceria_device_name(ceria_manager* manager, int device, const char** name) {
  return guarded(
      __func__, [&] { *need(name, "name") = device_of(manager_of(manager), device).name.c_str(); });
}

ceria_status ceria_record(ceria_manager* manager, ceria_status (*body)(void* user), void* user,
                          ceria_graph** graph) {
  return create(__func__, graph, [&] {
    need(body, "body");
    return manager_of(manager).record([&] { call_back([&] { return body(user); }); });
  });
}

ceria_status ceria_replay(const ceria_graph* graph, size_t count, ceria_task** task) {
  return submit(__func__, task,
                [&] { return need(graph, "graph")->graph.replay(checked_size(count, "count")); });
}

ceria_status ceria_replay_while(const ceria_graph* graph, const ceria_buffer* flag, size_t most,
                                ceria_task** task) {
  return submit(__func__, task, [&] {
    const auto late = late_integer(flag, "flag", ceria::detail::Late::value);
    return need(graph, "graph")->graph.replay_rounds(most, &late);
  });
}

void ceria_graph_destroy(ceria_graph* graph) { delete graph; }
