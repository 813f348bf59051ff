#include "TaskManager/base/text.hpp"
#include "TaskManager/trace/timeline.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

namespace ceria::detail::trace {
namespace {

int number_in(const char* variable) {
  int number = -1;
  if (const char* value = std::getenv(variable)) {
    std::from_chars(value, value + std::strlen(value), number);
  }
  return number;
}

/// ".rank3" in one of several processes that a launcher started. They need not overlap in time or
/// share a machine, so a lock would not keep them apart.
std::string rank_suffix() {
  for (const auto& [rank, size] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        std::pair("PMI_RANK", "PMI_SIZE"), std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    if (number_in(rank) >= 0 && number_in(size) > 1) {
      return text(".rank", number_in(rank));
    }
  }
  return {};
}

struct ClaimedNames {
  std::mutex mutex;  ///< guards both
  std::set<std::filesystem::path> taken;
  std::map<std::filesystem::path, std::size_t> tried;
};

}  // namespace

std::unique_ptr<DraftFile> claim_trace_file(const std::filesystem::path& wanted) {
  static auto* const names = new ClaimedNames;  // managers may be made while statics are destroyed
  std::string rank = rank_suffix();
  if (wanted.stem().string().ends_with(rank) || wanted.extension() == rank) {
    rank.clear();  // `mpi::share_node` has put it there
  }
  const std::lock_guard lock(names->mutex);
  for (std::size_t number = names->tried[wanted] + 1;; ++number) {
    std::filesystem::path path = wanted;
    // A folder keeps its name, and so is refused.
    if (std::error_code error; path.has_filename() && !is_directory(path, error)) {
      path.replace_filename(text(wanted.stem().string(), rank, number > 1 ? text(".", number) : "",
                                 wanted.extension().string()));
    }
    std::unique_ptr<DraftFile> file = DraftFile::open(path, "the trace");
    if (file && names->taken.insert(file->path()).second) {
      names->tried[wanted] = number;
      return file;
    }
  }
}

}  // namespace ceria::detail::trace
