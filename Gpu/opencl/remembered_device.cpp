#include "Gpu/opencl/remembered_device.hpp"

#include "TaskManager/base/cache_file.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace ceria::detail::opencl {
namespace {

namespace fs = std::filesystem;

bool may_have_gpu() {
  return std::ranges::any_of(
      std::array{"/dev/dri", "/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/accel", "/dev/mali0"},
      [](const char* node) { return access(node, F_OK) == 0; });
}

/// All that the list of devices depends on: this boot, the drivers and their settings.
std::string circumstances() {
  std::string all;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), all);
  std::vector<fs::path> folders{"/etc/OpenCL/vendors"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string_view name = setting.substr(0, setting.find('='));
    if (name.find("CL_") != std::string_view::npos || name.starts_with("LD_")) {
      all += setting;
      folders.emplace_back(setting.substr(std::min(name.size() + 1, setting.size())));
    }
  }
  for (const fs::path& folder : folders) {
    std::error_code absent;
    all += text(" ", last_write_time(folder, absent).time_since_epoch().count());
  }
  return text("ceria-cpu-device 1 ", digest(all));
}

template <class Info, class Visit>
void for_each_field(Info& info, Visit visit) {
  for (auto* words : {&info.id, &info.name, &info.vendor, &info.platform, &info.version,
                      &info.driver_version, &info.uuid}) {
    visit(std::quoted(*words));
  }
  auto& [x, y, z] = info.max_group_extent;
  for (auto* number :
       {&info.memory, &info.max_allocation, &info.local_memory, &info.constant_memory,
        &info.compute_units, &info.max_group_size, &x, &y, &z}) {
    visit(*number);
  }
  visit(info.doubles);
}

}  // namespace

std::optional<DeviceInfo> recall_cpu_device(const fs::path& cache_dir) {
  if (cache_dir.empty() || may_have_gpu()) {
    return std::nullopt;
  }
  std::istringstream lines(read_cache_file(cache_dir / cpu_device_file, 4096).value_or(""));
  lines.imbue(std::locale::classic());
  std::string first;
  std::getline(lines, first);
  DeviceInfo info;
  info.type = DeviceType::cpu;
  info.uses_host_memory = true;
  for_each_field(info, [&](auto&& field) { lines >> field; });
  return lines && first == circumstances() ? std::optional(info) : std::nullopt;
}

void remember_cpu_device(const fs::path& cache_dir, const DeviceInfo& info) {
  if (!cache_dir.empty() && !may_have_gpu()) {
    std::ostringstream lines;
    lines.imbue(std::locale::classic());
    lines << circumstances() << '\n';
    for_each_field(info, [&](const auto& field) { lines << field << '\n'; });
    write_cache_file(cache_dir / cpu_device_file, lines.str());
  }
}

}  // namespace ceria::detail::opencl
