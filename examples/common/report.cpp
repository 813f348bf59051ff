#include "examples/common/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

namespace examples {
namespace {

constexpr std::chrono::seconds first_drawing{1};
constexpr std::chrono::milliseconds between_drawings{100};
constexpr std::size_t bar_width = 40;
constexpr const char* wipe_line = "\r\033[K";

}  // namespace

void report_processors(const ceria::Stats& stats) {
  std::string places;
  const auto add = [&](const std::string& name, std::uint64_t tasks) {
    if (tasks > 0) {
      places += (places.empty() ? "" : ", ") + name + " (" + std::to_string(tasks) +
                (tasks == 1 ? " task)" : " tasks)");
    }
  };
  add("CPU", stats.cpu_tasks);
  for (const ceria::DeviceStats& device : stats.devices) {
    add(device.id + ' ' + device.name, device.device_tasks);
  }
  std::string line = "ran on: " + (places.empty() ? "nothing, as there was no work" : places);
  if (stats.programs_compiled + stats.programs_loaded > 0) {
    line += "; kernels: " + std::to_string(stats.programs_compiled) + " compiled, " +
            std::to_string(stats.programs_loaded) + " from the cache";
  }
  std::cerr << line + '\n';
}

Progress::Progress(std::string label, std::uint64_t total)
    : label_(std::move(label)),
      total_(total),
      terminal_(isatty(STDERR_FILENO) != 0),
      next_drawing_(Clock::now() + first_drawing) {}

Progress::~Progress() {
  if (drawn_) {
    std::cerr << wipe_line;
  }
}

void Progress::advance(std::uint64_t amount) {
  if (!terminal_) {
    return;
  }
  const std::lock_guard lock(mutex_);
  done_ += amount;
  const Clock::time_point now = Clock::now();
  if (now < next_drawing_) {
    return;
  }
  next_drawing_ = now + between_drawings;
  drawn_ = true;
  std::string state = std::to_string(done_);
  if (total_ > 0) {
    const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
    const auto filled = static_cast<std::size_t>(share * bar_width);
    state = '[' + std::string(filled, '#') + std::string(bar_width - filled, '.') + "] " +
            std::to_string(static_cast<int>(share * 100)) + '%';
  }
  std::cerr << wipe_line + label_ + ' ' + state;
}

}  // namespace examples
