#include "Runtime/device_choice.hpp"

#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <charconv>
#include <optional>

namespace ceria::detail {
namespace {

/// "cuda" or "cuda:1".
struct Selector {
  std::string spelling;
  Api api;
  std::optional<int> index;
};

Selector parse_selector(const std::string& item, const Settings& settings) {
  const std::size_t colon = item.find(':');
  const std::string api = item.substr(0, colon);
  Selector selector{item, api == "cuda" ? Api::cuda : Api::opencl, std::nullopt};
  bool valid = api == "cuda" || api == "opencl";
  if (colon != std::string::npos) {
    const char* end = item.data() + item.size();
    const auto [rest, error] =
        std::from_chars(item.data() + colon + 1, end, selector.index.emplace());
    valid &= error == std::errc{} && rest == end && *selector.index >= 0;
  }
  if (!valid) {
    throw Error(
        ErrorCode::invalid_config,
        text(settings.devices_origin, " is \"", settings.devices,
             "\", but must be auto, none, all, opencl, cuda, or a list like opencl:0,cuda:1"));
  }
  return selector;
}

void append(Devices& all, Devices more) {
  std::move(more.begin(), more.end(), std::back_inserter(all));
}

[[noreturn]] void throw_no_match(const Selector& selector, const Settings& settings,
                                 const std::function<Devices(Api)>& list) {
  std::vector<std::string> known;
  for (const Api api : {Api::opencl, Api::cuda}) {
    for (const auto& device : list(api)) {
      known.push_back(device_text(device->info()));
    }
  }
  throw Error(ErrorCode::not_found,
              text("no device matches \"", selector.spelling, "\" in ", settings.devices_origin,
                   ": this machine has ", known.empty() ? "none" : comma_list(known),
                   "; see `ceria devices`"));
}

Devices choose_listed(const Settings& settings, const std::function<Devices(Api)>& list) {
  std::vector<Selector> selectors;
  for (std::size_t begin = 0; begin <= settings.devices.size();) {
    const std::size_t end = std::min(settings.devices.find(',', begin), settings.devices.size());
    selectors.push_back(parse_selector(settings.devices.substr(begin, end - begin), settings));
    begin = end + 1;
  }
  Devices chosen;
  for (const Selector& selector : selectors) {
    Devices found = list(selector.api);
    std::erase_if(found, [&](const auto& device) {
      return selector.index && device->info().index != *selector.index;
    });
    if (found.empty()) {
      throw_no_match(selector, settings, list);
    }
    std::erase_if(found, [&](const auto& device) {
      return std::any_of(chosen.begin(), chosen.end(),
                         [&](const auto& other) { return other->info().id == device->info().id; });
    });
    append(chosen, std::move(found));
  }
  return chosen;
}

}  // namespace

Devices choose_devices(const Settings& settings, const std::function<Devices(Api)>& list) {
  if (settings.devices == "none") {
    return {};
  }
  if (settings.devices != "all" && settings.devices != "auto") {
    return choose_listed(settings, list);
  }
  Devices devices = list(Api::opencl);
  append(devices, list(Api::cuda));
  const auto is_cpu = [](const auto& device) { return device->info().type == DeviceType::cpu; };
  if (settings.devices == "auto" && std::all_of(devices.begin(), devices.end(), is_cpu)) {
    devices.resize(std::min<std::size_t>(devices.size(), 1));
  } else if (settings.devices == "auto") {
    std::erase_if(devices, is_cpu);
  }
  return devices;
}

}  // namespace ceria::detail
