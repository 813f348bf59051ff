#include "TaskManager/kernel/program_cache.hpp"

namespace ceria::detail {
namespace {

bool is_outdated(const Program& program) { return program.is_current && !program.is_current(); }

}  // namespace

std::shared_ptr<ProgramCache::Entry> ProgramCache::entry_for(const std::string& key) {
  // Past this many, programs that no kernel uses are left to the disk.
  constexpr std::size_t most_kept = 256;
  const auto entries = entries_.lock();
  if (const auto found = entries->find(key); found != entries->end()) {
    return found->second;
  }
  if (entries->size() >= most_kept) {
    std::erase_if(*entries, [](const auto& item) {
      return item.second.use_count() == 1 && item.second->lock()->use_count() <= 1;
    });
  }
  return entries->emplace(key, std::make_shared<Entry>()).first->second;
}

Program ProgramCache::load_or_compile(const std::string& key, const BuildRequest& request) {
  if (const std::optional<Binary> stored = store_.load(key)) {
    try {
      if (Program program = compiler_.load(*stored); !is_outdated(program)) {
        ++loaded_;
        return program;
      }
    } catch (const Error& error) {
      // A driver may refuse a binary of its own; the source still builds.
      if (error.code() == ErrorCode::device_lost) {
        throw;
      }
    }
  }
  Binary binary;
  Program program = compiler_.compile(request, binary);
  ++compiled_;
  store_.save(key, std::move(binary));
  return program;
}

std::shared_ptr<const Program> ProgramCache::get(const BuildRequest& request) {
  const std::optional<Binary> built = compiler_.precompiled(request);
  const std::string key = program_key(built ? "embedded" : compiler_.compiler_identity(), request);
  const std::shared_ptr<Entry> entry = entry_for(key);
  const auto program = entry->lock();
  if (!*program || is_outdated(**program)) {
    *program = std::make_shared<const Program>(built ? compiler_.load(*built)
                                                     : load_or_compile(key, request));
    loaded_ += built ? 1 : 0;
  }
  return *program;
}

}  // namespace ceria::detail
