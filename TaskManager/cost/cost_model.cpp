#include "TaskManager/cost/cost_model.hpp"

#include "TaskManager/base/cache_file.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"

#include <sstream>

namespace ceria::detail {
namespace {

// The file is this line, a hash of the rest, and lines of "key bucket size nanoseconds".
constexpr std::string_view format = "ceria-cost-model 2";
constexpr const char* file_name = "cost-model";
constexpr std::size_t most_curves = 4096;
constexpr std::size_t most_bytes = 16 * tuning::mib;
/// Links are stored like a kernel of this name, as the time for a GiB.
constexpr std::size_t link_kernel = 0;
constexpr double link_bytes = 1 << 30;

std::array<Rate*, 3> rates_of(Link& link) { return {&link.up, &link.down, &link.staging}; }

}  // namespace

CostModel::CostModel(std::filesystem::path folder, std::size_t workers)
    : folder_(std::move(folder)), identities_{text("cpu ", workers)} {}

void CostModel::add_device(std::string identity, Link& link) {
  identities_.push_back(std::move(identity));
  links_.push_back(&link);
}

std::size_t CostModel::key(std::size_t kernel, Processor processor) const {
  return stable_hash(text(kernel, " ", identities_[processor]));
}

CostModel::Stored CostModel::read() const {
  if (folder_.empty()) {
    return {};
  }
  std::istringstream input(read_cache_file(folder_ / file_name, most_bytes).value_or(""));
  std::string version;
  std::string checksum;
  std::string body;
  std::getline(std::getline(std::getline(input, version), checksum), body, '\0');
  if (version != format || checksum != text(stable_hash(body))) {
    return {};
  }
  Stored stored;
  std::istringstream lines(body);
  lines.imbue(std::locale::classic());
  std::size_t curve = 0;
  std::size_t bucket = 0;
  for (KernelCost::Point point{.samples = 2};
       lines >> curve >> bucket >> point.size >> point.time;) {
    if (bucket < KernelCost::Points{}.size() && point.size >= 1 && point.time >= 1) {
      stored[curve][bucket] = point;
    }
  }
  return stored;
}

void CostModel::write(const Stored& stored) const {
  std::string body;
  for (const auto& [curve, points] : stored) {
    for (const auto& [bucket, point] : points) {
      body += text(curve, " ", bucket, " ", static_cast<std::uint64_t>(point.size), " ",
                   static_cast<std::uint64_t>(point.time) + 1, "\n");
    }
  }
  write_cache_file(folder_ / file_name, text(format, "\n", stable_hash(body), "\n", body));
}

std::shared_ptr<KernelCost> CostModel::find(const std::string& identity) {
  const Guard lock(mutex_);
  if (!std::exchange(loaded_, true) && !links_.empty()) {
    stored_ = read();
    for (std::size_t device = 0; device < links_.size(); ++device) {
      for (const auto& [bucket, point] : stored_[key(link_kernel, device + 1)]) {
        rates_of(*links_[device]).at(bucket % 3)->guess(point.size / point.time);
      }
    }
  }
  const std::size_t kernel = stable_hash(identity);
  if (const auto found = kernels_.find(kernel); found != kernels_.end()) {
    return found->second;
  }
  if (kernels_.size() >= prune_at_) {
    std::erase_if(kernels_, [](const auto& entry) { return entry.second.use_count() == 1; });
    prune_at_ = 2 * kernels_.size() + 256;
  }
  const auto cost = std::make_shared<KernelCost>(identities_.size());
  for (Processor processor = 0; processor < identities_.size(); ++processor) {
    if (const auto found = stored_.find(key(kernel, processor)); found != stored_.end()) {
      for (const auto& [bucket, point] : found->second) {
        cost->points(processor)[bucket] = point;
      }
    }
  }
  return kernels_[kernel] = cost;
}

void CostModel::save() noexcept try {
  const Guard lock(mutex_);
  Stored learned;
  for (const auto& [kernel, cost] : kernels_) {
    for (Processor processor = 0; cost->changed && processor < identities_.size(); ++processor) {
      auto& stored = learned[key(kernel, processor)];
      for (std::size_t bucket = 0; bucket < cost->points(processor).size(); ++bucket) {
        if (const KernelCost::Point& point = cost->points(processor)[bucket]; point.samples > 1) {
          stored[bucket] = point;
        }
      }
    }
  }
  if (learned.empty() || folder_.empty()) {
    return;
  }
  for (std::size_t device = 0; device < links_.size(); ++device) {
    const auto rates = rates_of(*links_[device]);
    for (std::size_t index = 0; index < rates.size(); ++index) {
      learned[key(link_kernel, device + 1)][index] = {link_bytes, link_bytes / rates[index]->get()};
    }
  }
  // Other processes may have saved meanwhile.
  for (auto& curve : read()) {
    if (learned.size() < most_curves) {
      learned.insert(std::move(curve));
    }
  }
  write(learned);
} catch (...) {
  return;  // the next run learns it again
}

}  // namespace ceria::detail
