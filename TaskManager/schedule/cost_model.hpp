#pragma once

#include "TaskManager/schedule/kernel_cost.hpp"

#include <cstddef>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

namespace ceria::detail {

class Core;

/// The measured costs of all kernels and links, and the file in the cache folder that keeps them.
/// The file is only ever a head start: whatever is wrong with it is learned again.
class CostModel {
 public:
  explicit CostModel(Core& core) : core_(core) {}

  /// The costs of the kernel whose name, source and defines are `identity`.
  KernelCost& find(const std::string& identity);

  /// Adds what was learned to the file.
  void save() noexcept;

 private:
  /// By a hash of kernel and processor, then by size.
  using Stored = std::map<std::size_t, std::map<std::size_t, KernelCost::Point>>;

  [[nodiscard]] std::filesystem::path file() const;
  [[nodiscard]] std::size_t key(std::size_t kernel, Processor processor) const;
  [[nodiscard]] Stored read() const;
  void write(const Stored& stored) const;

  Core& core_;
  std::mutex mutex_;  ///< guards all below
  bool loaded_ = false;
  Stored stored_;
  std::map<std::size_t, KernelCost> kernels_;
};

}  // namespace ceria::detail
