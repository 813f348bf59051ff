#pragma once

#include <memory>
#include <typeindex>
#include <utility>
#include <vector>

namespace ceria {

/// Objects that native calls keep on one device, one of each type: library handles, workspaces.
/// They are destroyed, newest first and with the device current, when the manager is.
class DeviceStorage {
 public:
  DeviceStorage() = default;
  DeviceStorage(const DeviceStorage&) = delete;
  DeviceStorage& operator=(const DeviceStorage&) = delete;
  ~DeviceStorage() { clear(); }

  /// The `T` of this device, made from `arguments` on first use.
  template <class T, class... Arguments>
  T& get(Arguments&&... arguments) {
    for (const auto& [type, object] : objects_) {
      if (type == typeid(T)) {
        return *static_cast<T*>(object.get());
      }
    }
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    objects_.emplace_back(typeid(T), object);
    return *object;
  }

  void clear() {
    while (!objects_.empty()) {
      objects_.pop_back();
    }
  }

 private:
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> objects_;
};

}  // namespace ceria
