#include "examples/columns/engine.hpp"

#include "examples/columns/approximation.hpp"
#include "examples/columns/refinement.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

namespace columns {
namespace {

Estimate as_estimate(const Result& result) {
  const auto points = [](const std::vector<Int>& values) {
    std::vector<Bounds> bounds;
    bounds.reserve(values.size());
    for (const Int value : values) {
      bounds.push_back({value, value});
    }
    return bounds;
  };
  Estimate estimate{{}, result.rows, {}};
  for (const auto& [key, row, count, values] : result.groups) {
    estimate.groups.push_back({points(key), row, {count, count}, points(values)});
  }
  for (const std::vector<Int>& values : result.projected) {
    estimate.projected.push_back(points(values));
  }
  return estimate;
}

}  // namespace

struct Engine::State {
  State(ceria::TaskManager& manager, const Tuning& tuning) : devices(manager, tuning) {}

  Result answer(const Query& query, const Preview& preview, bool exactly) {
    const auto refinement = std::make_shared<Refinement>(query, !devices.list.empty());
    if (devices.list.empty()) {
      refinement->refine_all(devices.manager);
      Result result = refinement->finish();
      if (preview) {
        preview(as_estimate(result));
      }
      return result;
    }
    // A query that fails does not give its lanes back, as their contents may be spoiled.
    std::vector<Lane> lanes = take_lanes();
    Approximation approximation(devices, lanes, *refinement, {preview != nullptr, exactly});
    approximation.run();
    if (preview) {
      preview(approximation.estimate());
    }
    Result result = refinement->finish();
    const std::lock_guard lock(mutex);
    idle_lanes.push_back(std::move(lanes));
    return result;
  }

  std::vector<Lane> take_lanes() {
    const std::lock_guard lock(mutex);
    std::vector<Lane> lanes;
    if (!idle_lanes.empty()) {
      lanes.swap(idle_lanes.back());
      idle_lanes.pop_back();
    }
    return lanes;
  }

  const Devices devices;
  std::mutex mutex;  // guards idle_lanes
  std::vector<std::vector<Lane>> idle_lanes;
};

Engine::Engine(ceria::TaskManager& manager, const Tuning& tuning)
    : state_(std::make_unique<State>(manager, tuning)) {}

Engine::~Engine() = default;

std::size_t Engine::budget() const {
  const Devices& devices = state_->devices;
  std::size_t smallest = std::numeric_limits<std::size_t>::max();
  for (const ceria::DeviceInfo& device : devices.list) {
    smallest = std::min(smallest, devices.manager.device_memory(device));
  }
  // Every device takes an equal share of the rows.
  return devices.list.empty() ? smallest : smallest / 100 * 85 * devices.list.size();
}

Result Engine::run(const Query& query, const Preview& preview) {
  return state_->answer(query, preview, true);
}

Estimate Engine::estimate(const Query& query) {
  Estimate kept;
  const auto keep = [&](const Estimate& estimate) { kept = estimate; };
  state_->answer(query, keep, false);
  return kept;
}

}  // namespace columns
