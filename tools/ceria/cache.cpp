#include "Gpu/opencl/remembered_device.hpp"
#include "TaskManager/base/settings.hpp"
#include "TaskManager/kernel/program_store.hpp"
#include "tools/ceria/commands.hpp"

#include <ceria/error.hpp>

#include <fstream>
#include <iomanip>
#include <iostream>

namespace ceria::tool {
namespace {

namespace fs = std::filesystem;

/// The model, or a draft of it. The folder may hold the user's own files too, so a name that only
/// starts right is not enough.
bool is_cost_model(const fs::path& file) {
  const std::string name = file.filename();
  std::string format;
  return name == "cost-model" ||
         (name.starts_with("cost-model") && std::ifstream(file) >> std::setw(32) >> format &&
          format == "ceria-cost-model");
}

std::vector<fs::directory_entry> cost_model_files(const fs::path& folder) {
  std::vector<fs::directory_entry> files;
  std::error_code absent;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, absent)) {
    if (file.is_regular_file(absent) && is_cost_model(file)) {
      files.push_back(file);
    }
  }
  return files;
}

fs::path cache_folder() {
  fs::path folder = detail::resolve_settings({}).cache_dir;
  if (folder.empty()) {
    throw Error(ErrorCode::invalid_config, "there is no cache: set CERIA_CACHE_DIR or HOME");
  }
  return folder;
}

std::string describe_usage(const detail::ProgramStore::Usage& usage) {
  return std::to_string(usage.files) + (usage.files == 1 ? " program, " : " programs, ") +
         readable_bytes(usage.bytes);
}

}  // namespace

int show_cache() {
  const fs::path folder = cache_folder();
  std::cout << folder.string() << "\n  " << describe_usage(detail::ProgramStore(folder).usage())
            << " of at most " << readable_bytes(detail::ProgramStore::default_capacity) << "\n  "
            << (cost_model_files(folder).empty() ? "no" : "a") << " cost model\n";
  return 0;
}

int clear_cache() {
  const fs::path folder = cache_folder();
  const detail::ProgramStore store(folder);
  const detail::ProgramStore::Usage usage = store.usage();
  store.clear();
  for (const fs::directory_entry& file : cost_model_files(folder)) {
    fs::remove(file);
  }
  fs::remove(folder / detail::opencl::cpu_device_file);
  std::cout << "cleared " << folder.string() << ": " << describe_usage(usage) << '\n';
  return 0;
}

}  // namespace ceria::tool
