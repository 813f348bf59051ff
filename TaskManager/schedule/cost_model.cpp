#include "TaskManager/schedule/cost_model.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/cache_file.hpp"
#include "TaskManager/support/text.hpp"

#include <sstream>

namespace ceria::detail {
namespace {

// The file is this line, a hash of the rest, and lines of "key bucket size nanoseconds".
constexpr std::string_view format = "ceria-cost-model 1";
constexpr std::size_t most_curves = 4096;
constexpr std::size_t most_bytes = 16 * tuning::mib;
/// Links are stored like a kernel of this name, as the time for a GiB.
constexpr std::size_t link_kernel = 0;
constexpr double link_bytes = 1 << 30;

std::size_t hash(const std::string& data) { return std::hash<std::string>{}(data); }

std::array<Rate*, 3> rates_of(Link& link) { return {&link.up, &link.down, &link.staging}; }

}  // namespace

std::filesystem::path CostModel::file() const { return core_.settings.cache_dir / "cost-model"; }

std::size_t CostModel::key(std::size_t kernel, Processor processor) const {
  if (processor == cpu_processor) {
    return hash(text(kernel, " cpu ", core_.executor->workers()));
  }
  const DeviceInfo& info = core_.devices[processor - 1];
  return hash(text(kernel, " ", info.id, info.name, info.driver_version));
}

CostModel::Stored CostModel::read() const {
  if (core_.settings.cache_dir.empty()) {
    return {};
  }
  std::istringstream input(read_cache_file(file(), most_bytes).value_or(""));
  std::string version;
  std::string checksum;
  std::string body;
  std::getline(std::getline(std::getline(input, version), checksum), body, '\0');
  if (version != format || checksum != text(hash(body))) {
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
  write_cache_file(file(), text(format, "\n", hash(body), "\n", body));
}

KernelCost& CostModel::find(const std::string& identity) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(loaded_, true) && !core_.accelerators.empty()) {
    stored_ = read();
    for (const auto& device : core_.accelerators) {
      for (const auto& [bucket, point] : stored_[key(link_kernel, device->index + 1)]) {
        rates_of(device->link).at(bucket % 3)->guess(point.size / point.time);
      }
    }
  }
  const std::size_t kernel = hash(identity);
  const auto [entry, is_new] = kernels_.try_emplace(kernel, core_.accelerators.size() + 1);
  for (Processor processor = 0; is_new && processor <= core_.accelerators.size(); ++processor) {
    if (const auto found = stored_.find(key(kernel, processor)); found != stored_.end()) {
      for (const auto& [bucket, point] : found->second) {
        entry->second.points(processor)[bucket] = point;
      }
    }
  }
  return entry->second;
}

void CostModel::save() noexcept try {
  Stored learned;
  for (auto& [kernel, cost] : kernels_) {
    for (Processor processor = 0; cost.changed && processor <= core_.accelerators.size();
         ++processor) {
      auto& stored = learned[key(kernel, processor)];
      for (std::size_t bucket = 0; bucket < cost.points(processor).size(); ++bucket) {
        if (const KernelCost::Point& point = cost.points(processor)[bucket]; point.samples > 1) {
          stored[bucket] = point;
        }
      }
    }
  }
  if (learned.empty() || core_.settings.cache_dir.empty()) {
    return;
  }
  for (const auto& device : core_.accelerators) {
    const auto rates = rates_of(device->link);
    for (std::size_t index = 0; index < rates.size(); ++index) {
      learned[key(link_kernel, device->index + 1)][index] = {link_bytes,
                                                             link_bytes / rates[index]->get()};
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
