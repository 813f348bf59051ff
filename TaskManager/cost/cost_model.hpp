#pragma once

#include "TaskManager/cost/kernel_cost.hpp"
#include "TaskManager/cost/link.hpp"

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace ceria::detail {

/// The measured costs of all kernels and links, and the file in the cache folder that keeps them.
/// The file is only ever a head start: whatever is wrong with it is learned again.
class CostModel {
 public:
  /// `folder` may be empty, for no file.
  CostModel(std::filesystem::path folder, std::size_t workers);

  /// Before the first kernel. `identity` tells the device from others in the file.
  void add_device(std::string identity, Link& link);

  /// The costs of the kernel whose name, source and defines are `identity`.
  std::shared_ptr<KernelCost> find(const std::string& identity);

  /// Adds what was learned to the file.
  void save() noexcept;

 private:
  /// By a hash of kernel and processor, then by size.
  using Stored = std::map<std::size_t, std::map<std::size_t, KernelCost::Point>>;

  [[nodiscard]] std::size_t key(std::size_t kernel, Processor processor) const;
  [[nodiscard]] Stored read() const;
  void write(const Stored& stored) const;

  const std::filesystem::path folder_;
  std::vector<std::string> identities_;  ///< by processor
  std::vector<Link*> links_;             ///< by device
  Mutex mutex_;
  bool loaded_ CERIA_GUARDED_BY(mutex_) = false;
  Stored stored_ CERIA_GUARDED_BY(mutex_);
  std::map<std::size_t, std::shared_ptr<KernelCost>> kernels_ CERIA_GUARDED_BY(mutex_);
  std::size_t prune_at_ CERIA_GUARDED_BY(mutex_) = 256;
};

}  // namespace ceria::detail
