// Scans, compaction and sorts.

#include "TaskManager/bindings/handles.hpp"

namespace ceria::bindings {
namespace {

algorithms::Input input(const ceria_buffer* buffer, const char* name) {
  return {need(buffer, name)->bytes, buffer->type};
}

algorithms::Output output(const ceria_buffer* buffer, const char* name) {
  return {need(buffer, name)->bytes, buffer->type};
}

}  // namespace
}  // namespace ceria::bindings

using namespace ceria::bindings;

ceria_status ceria_exclusive_scan(ceria_manager* manager, const ceria_buffer* from,
                                  const ceria_buffer* to, ceria_task** task) {
  return submit(__func__, task, [&] {
    return ceria::algorithms::submit_scan(manager_of(manager), input(from, "from"),
                                          output(to, "to"), ceria::Target::any);
  });
}

ceria_status ceria_compact(ceria_manager* manager, const ceria_buffer* from,
                           const ceria_buffer* flags, const ceria_buffer* to,
                           const ceria_buffer* count, ceria_task** task) {
  return submit(__func__, task, [&] {
    return ceria::algorithms::submit_compact(manager_of(manager), input(from, "from"),
                                             input(flags, "flags"), output(to, "to"),
                                             output(count, "count"), ceria::Target::any);
  });
}

ceria_status ceria_sort(ceria_manager* manager, const ceria_buffer* keys, ceria_task** task) {
  return submit(__func__, task, [&] {
    return ceria::algorithms::submit_sort(manager_of(manager), output(keys, "keys"),
                                          ceria::Target::any);
  });
}

ceria_status ceria_sort_by_key(ceria_manager* manager, const ceria_buffer* keys,
                               const ceria_buffer* values, ceria_task** task) {
  return submit(__func__, task, [&] {
    return ceria::algorithms::submit_sort_by_key(manager_of(manager), output(keys, "keys"),
                                                 output(values, "values"), ceria::Target::any);
  });
}
