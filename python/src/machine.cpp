// Devices and statistics, as the keywords of their Python classes.

#include "python/src/bindings.hpp"

#include <nanobind/stl/string.h>

namespace ceria::python {
namespace {

nb::list describe(const std::vector<DeviceInfo>& devices) {
  nb::list all;
  for (const DeviceInfo& device : devices) {
    const auto& [x, y, z] = device.max_group_extent;
    nb::dict fields;
    fields["id"] = device.id;
    fields["api"] = device.api == Api::cuda ? "cuda" : "opencl";
    fields["index"] = device.index;
    fields["name"] = device.name;
    fields["vendor"] = device.vendor;
    fields["platform"] = device.platform;
    fields["type"] = device.type == DeviceType::gpu   ? "gpu"
                     : device.type == DeviceType::cpu ? "cpu"
                                                      : "accelerator";
    fields["version"] = device.version;
    fields["driver_version"] = device.driver_version;
    fields["uuid"] = device.uuid;
    fields["pci_address"] = device.pci_address;
    fields["uses_host_memory"] = device.uses_host_memory;
    fields["memory"] = device.memory;
    fields["max_allocation"] = device.max_allocation;
    fields["local_memory"] = device.local_memory;
    fields["constant_memory"] = device.constant_memory;
    fields["compute_units"] = device.compute_units;
    fields["max_group_size"] = device.max_group_size;
    fields["max_group_extent"] = nb::make_tuple(x, y, z);
    fields["doubles"] = device.doubles;
    all.append(fields);
  }
  return all;
}

nb::dict describe(const Counters& counters) {
  nb::dict fields;
  fields["cpu_tasks"] = counters.cpu_tasks;
  fields["device_tasks"] = counters.device_tasks;
  fields["bytes_uploaded"] = counters.bytes_uploaded;
  fields["bytes_downloaded"] = counters.bytes_downloaded;
  fields["evictions"] = counters.evictions;
  fields["programs_compiled"] = counters.programs_compiled;
  fields["programs_loaded"] = counters.programs_loaded;
  fields["device_memory"] = counters.device_memory;
  fields["stage_memory"] = counters.stage_memory;
  return fields;
}

nb::tuple stats(const Session& session) {
  const Stats totals = waiting([&] { return session.loans->manager().stats(); });
  nb::list devices;
  for (const DeviceStats& device : totals.devices) {
    nb::dict fields = describe(device);
    fields["id"] = device.id;
    fields["name"] = device.name;
    fields["lost"] = device.lost;
    devices.append(fields);
  }
  return nb::make_tuple(describe(totals), devices);
}

std::size_t device_memory(const Session& session, const std::string& id) {
  DeviceInfo device;
  device.id = id;
  std::size_t bytes = 0;
  session.loans->call([&] { bytes = session.loans->manager().device_memory(device); });
  return bytes;
}

}  // namespace

void bind_machine(nb::module_& module, nb::class_<Session>& session) {
  module.def("devices", [] { return describe(waiting(ceria::devices)); })
      .def("usable_cores", usable_cores);
  session
      .def("devices", [](const Session& self) { return describe(self.loans->manager().devices()); })
      .def("cpu_workers", [](const Session& self) { return self.loans->manager().cpu_workers(); })
      .def("device_memory", device_memory)
      .def("stats", stats)
      .def(
          "describe_pending",
          [](const Session& self) { return self.loans->manager().describe_pending(); },
          nb::call_guard<Unlocked>());
}

}  // namespace ceria::python
