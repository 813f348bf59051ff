#include "TaskManager/run/advice.hpp"

#include "TaskManager/base/process.hpp"
#include "TaskManager/base/text.hpp"

#include <algorithm>

namespace ceria::detail {
namespace {

bool is_written_for(const Work& work, Side side) {
  return work.kernel ? std::ranges::count(work.kernel->sides, side) != 0 : work.side == side;
}

/// How a manager without a device of this API gets one.
std::string how_to_get(Api api, const Settings& settings) {
  const bool cuda = api == Api::cuda;
  const char* name = cuda ? "CUDA" : "OpenCL";
  if (settings.devices != "auto" && settings.devices != "all") {
    return text(settings.devices_origin, " is \"", settings.devices, "\", which leaves out ", name,
                R"(: set it to "auto" or ")", folded(name), "\"");
  }
  const std::string vendors = environment_variable("OCL_ICD_VENDORS");
  if (!cuda && !vendors.empty()) {
    return text("it needs OpenCL, and OCL_ICD_VENDORS allows only the drivers in ", vendors,
                ": unset it, and see `ceria devices`");
  }
  return cuda ? "it needs CUDA: install NVIDIA's driver for CUDA 12 or later, check "
                "CUDA_VISIBLE_DEVICES, and see `ceria devices`"
              : "it needs OpenCL: `ceria devices` says which driver to install, or why one that is "
                "installed gives no device";
}

}  // namespace

std::string advice_for(const Work& work, const Settings& settings,
                       const std::vector<DeviceInfo>& devices, Target target,
                       const std::string& wanted) {
  const bool on_devices = target == Target::any || target == Target::device;
  std::string advice;
  for (const Api api : {Api::opencl, Api::cuda}) {
    if (!on_devices || !is_written_for(work, side_of(api))) {
      continue;
    }
    const auto first = std::ranges::find(devices, api, &DeviceInfo::api);
    const auto named = std::ranges::find(devices, wanted, &DeviceInfo::id);
    if (first == devices.end()) {
      advice += "; " + how_to_get(api, settings);
    } else if (named != devices.end() && !is_written_for(work, side_of(named->api))) {
      advice += text("; ask for ", first->id, " instead of ", wanted);
    }
  }
  if (work.kernel ? work.kernel->cpu && target == Target::device : work.side == Side::cpu) {
    return advice + "; leave out on() to run it on the CPU";
  }
  if (!on_devices && !devices.empty()) {
    advice += "; leave out on() to run it on a device";
  }
  if (work.kernel) {
    advice += "; Kernel::add gives it a CPU implementation";
  }
  return advice;
}

}  // namespace ceria::detail
