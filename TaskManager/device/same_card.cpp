#include <ceria/device_info.hpp>

#include <tuple>

namespace ceria {

bool same_card(const DeviceInfo& one, const DeviceInfo& other) {
  if (one.type == DeviceType::cpu || other.type == DeviceType::cpu) {
    return false;
  }
  if (one.id == other.id || (!one.uuid.empty() && one.uuid == other.uuid)) {
    return true;
  }
  // AMD's driver leaves out the domain, which may be all that tells its cards apart. So what one
  // driver lists twice is two cards, as the parts of a partitioned card are.
  const auto driver = [](const DeviceInfo& device) {
    return std::tie(device.platform, device.driver_version);
  };
  const std::string& here = one.pci_address;
  const std::string& there = other.pci_address;
  return driver(one) != driver(other) && !here.empty() && !there.empty() &&
         (here.ends_with(there) || there.ends_with(here));
}

}  // namespace ceria
