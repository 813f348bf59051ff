#pragma once

#include "Gpu/device.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>

namespace ceria::detail {

/// The programs of one device, in memory and on disk. Any thread may ask: different programs
/// compile at once, and one program compiles once. Trouble with the disk only costs a rebuild.
class ProgramCache {
 public:
  /// `directory` is the cache folder, or empty for none. `device` is open before the first `get`.
  ProgramCache(Device& device, const std::filesystem::path& directory);
  ~ProgramCache();

  std::shared_ptr<const Program> get(const BuildRequest& request);

  [[nodiscard]] std::uint64_t compiled() const;
  [[nodiscard]] std::uint64_t loaded() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ceria::detail
