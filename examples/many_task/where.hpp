#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace many_task {

/// The processors that a sort uses.
enum class Where {
  any,       ///< whichever of the others has been fastest for about this many keys
  cpu,       ///< the CPU workers
  device,    ///< one device if the keys fit, else all devices, with the CPU dividing the keys
  together,  ///< the CPU workers and all devices
};

/// Learns which of several choices sorts fastest. It tries each twice, as a first run is cold, and
/// then keeps to the best, giving the others a hundredth of the time in case things have changed.
class Chooser {
 public:
  explicit Chooser(const std::vector<Where>& choices) {
    for (const Where where : choices) {
      records_.push_back({where});
    }
  }

  [[nodiscard]] Where next() const {
    const Record* best = &records_.front();
    for (const Record& record : records_) {
      if (record.runs < record.costs.size() || record.rested > 100 * record.cost()) {
        return record.where;
      }
      best = record.cost() < best->cost() ? &record : best;
    }
    return best->where;
  }

  /// Notes a sort's time for each key.
  void learn(Where where, double cost) {
    for (Record& record : records_) {
      record.rested += cost;
      if (record.where == where) {
        record.costs[record.runs++ % record.costs.size()] = cost;
        record.rested = 0;
      }
    }
  }

 private:
  struct Record {
    Where where;
    std::size_t runs = 0;
    std::array<double, 2> costs{};  // the latest
    double rested = 0;              // the costs of all sorts since

    [[nodiscard]] double cost() const { return std::min(costs[0], costs[1]); }
  };

  std::vector<Record> records_;
};

}  // namespace many_task
