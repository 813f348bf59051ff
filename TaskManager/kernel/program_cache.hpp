#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/kernel/program_store.hpp"

#include <atomic>
#include <unordered_map>

namespace ceria::detail {

/// The programs of one compiler, in memory, embedded and on disk. Any thread may ask: different
/// programs compile at once, and one program compiles once. Trouble with the disk only costs a
/// rebuild.
class ProgramCache {
 public:
  /// `directory` is the cache folder, or empty for none. A device is open before the first `get`.
  ProgramCache(ProgramCompiler& compiler, const std::filesystem::path& directory)
      : compiler_(compiler), store_(directory) {}

  std::shared_ptr<const Program> get(const BuildRequest& request);

  [[nodiscard]] std::uint64_t compiled() const { return compiled_; }
  [[nodiscard]] std::uint64_t loaded() const { return loaded_; }

 private:
  /// Whoever has the lock builds the program; if that fails, the next one tries for itself.
  using Entry = Guarded<std::shared_ptr<const Program>>;

  std::shared_ptr<Entry> entry_for(const std::string& key);
  Program load_or_compile(const std::string& key, const BuildRequest& request);

  ProgramCompiler& compiler_;
  ProgramStore store_;
  std::atomic<std::uint64_t> compiled_ = 0;
  std::atomic<std::uint64_t> loaded_ = 0;
  Guarded<std::unordered_map<std::string, std::shared_ptr<Entry>>> entries_;
};

}  // namespace ceria::detail
