#include "Gpu/program_cache.hpp"

#include "Gpu/program_store.hpp"

#include <ceria/error.hpp>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace ceria::detail {
namespace {

/// Past this many, programs that no kernel uses are left to the disk.
constexpr std::size_t programs_kept_in_memory = 256;

}  // namespace

struct ProgramCache::State {
  /// Whoever holds the mutex builds the program; if that fails, the next one tries for itself.
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Program> program;  // guarded by `mutex`
  };

  State(Device& owner, const std::filesystem::path& directory) : device(owner), store(directory) {}

  std::shared_ptr<Entry> entry_for(const std::string& key) {
    const std::lock_guard lock(mutex);
    if (const auto found = entries.find(key); found != entries.end()) {
      return found->second;
    }
    if (entries.size() >= programs_kept_in_memory) {
      std::erase_if(entries, [](const auto& item) {
        const std::unique_lock idle(item.second->mutex, std::try_to_lock);
        return idle && item.second.use_count() == 1 && item.second->program.use_count() <= 1;
      });
    }
    return entries.emplace(key, std::make_shared<Entry>()).first->second;
  }

  Program load_or_compile(const std::string& key, const BuildRequest& request) {
    if (const std::optional<Binary> stored = store.load(key)) {
      try {
        Program program = device.load(*stored);
        ++loaded;
        return program;
      } catch (const Error& error) {
        // A driver may refuse a binary of its own; the source still builds.
        if (error.code() == ErrorCode::device_lost) {
          throw;
        }
      }
    }
    Binary binary;
    Program program = device.compile(request, binary);
    ++compiled;
    store.save(key, std::move(binary));
    return program;
  }

  Device& device;
  ProgramStore store;
  std::atomic<std::uint64_t> compiled = 0;
  std::atomic<std::uint64_t> loaded = 0;
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<Entry>> entries;  // guarded by `mutex`
};

ProgramCache::ProgramCache(Device& device, const std::filesystem::path& directory)
    : state_(std::make_unique<State>(device, directory)) {}

ProgramCache::~ProgramCache() = default;

std::shared_ptr<const Program> ProgramCache::get(const BuildRequest& request) {
  const std::string key = program_key(state_->device.compiler_identity(), request);
  const std::shared_ptr<State::Entry> entry = state_->entry_for(key);
  const std::lock_guard lock(entry->mutex);
  if (!entry->program) {
    entry->program = std::make_shared<const Program>(state_->load_or_compile(key, request));
  }
  return entry->program;
}

std::uint64_t ProgramCache::compiled() const { return state_->compiled; }
std::uint64_t ProgramCache::loaded() const { return state_->loaded; }

}  // namespace ceria::detail
