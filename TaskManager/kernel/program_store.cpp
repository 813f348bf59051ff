#include "TaskManager/kernel/program_store.hpp"

#include "TaskManager/base/cache_file.hpp"
#include "TaskManager/base/draft_file.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

namespace ceria::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 32;
constexpr std::string_view entry_suffix = ".program";
/// No write takes this long, so an older draft belongs to a process that died.
constexpr std::chrono::hours draft_lifetime{1};

struct Writer {
  std::string bytes;

  void number(std::uint64_t value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  template <class T>
  void field(const T& value) {
    number(static_cast<std::uint64_t>(value));
  }
  template <class T>
  void length(const std::vector<T>& list) {
    number(list.size());
  }
};

struct Reader {
  std::string_view bytes;
  bool failed = false;

  std::string_view take(std::size_t count) {
    failed = failed || count > bytes.size();
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t number() {
    std::uint64_t value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  void text(std::string& value) { value = take(number()); }
  template <class T>
  void field(T& value) {
    value = static_cast<T>(number());
  }
  template <class T>
  void length(std::vector<T>& list) {
    const std::uint64_t count = number();
    failed = failed || count > bytes.size() / sizeof count;
    list.resize(failed ? 0 : count);
  }
};

/// The layout of an entry's body, for a `Writer` and a `Reader` alike.
template <class Archive>
void transfer(Archive& archive, Binary& binary) {
  archive.text(binary.code);
  archive.text(binary.notes);
  archive.length(binary.signatures);
  for (Signature& signature : binary.signatures) {
    archive.text(signature.name);
    for (std::size_t& extent : signature.required_group) {
      archive.field(extent);
    }
    archive.field(signature.max_group_size);
    archive.field(signature.static_local_memory);
    archive.length(signature.parameters);
    for (Parameter& parameter : signature.parameters) {
      archive.field(parameter.kind);
      archive.text(parameter.name);
      archive.text(parameter.type_name);
      archive.field(parameter.type.scalar);
      archive.field(parameter.type.lanes);
      archive.field(parameter.type.size);
      archive.field(parameter.is_const);
      archive.field(parameter.constant_memory);
    }
  }
}

std::string header_of(const std::string& key, std::string_view body) {
  return text("ceria-program ", ProgramStore::format_version, " ", key, " ", digest(body), "\n");
}

struct StoredFile {
  fs::path path;
  std::uintmax_t bytes = 0;
  fs::file_time_type used;
  bool draft = false;
};

/// The files whose names only the store gives.
std::vector<StoredFile> stored_files(const fs::path& folder) {
  std::vector<StoredFile> files;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    const std::string name = file->path().filename().string();
    if (name.find_first_not_of(hex_digits) != digest_length) {
      continue;
    }
    const std::string_view suffix = std::string_view(name).substr(digest_length);
    const bool draft =
        suffix.size() == DraftFile::private_suffix.size() && suffix.starts_with(".draft-");
    std::error_code gone;
    const std::uintmax_t bytes = file->file_size(gone);
    if ((draft || suffix == entry_suffix) && !gone) {
      files.push_back({file->path(), bytes, file->last_write_time(gone), draft});
    }
  }
  return files;
}

}  // namespace

std::string program_key(const std::string& compiler_identity, const BuildRequest& request) {
  Writer writer;
  writer.field(ProgramStore::format_version);
  writer.text(compiler_identity);
  writer.field(request.source->api);
  writer.text(digest(request.source->text));
  writer.text(request.defines);
  writer.text(request.instance);
  for (const std::string& option : request.options) {
    writer.text(option);
  }
  for (const std::string& symbol : request.symbols) {
    writer.text("symbol " + symbol);
  }
  if (request.checks != Checks::none || request.late != LateForm{}) {
    writer.field(request.checks);
    writer.field(request.group_size);
    writer.text(request.late.kernel);
    writer.field(request.late.count);
    writer.field(request.late.gated);
    for (const auto [parameter, scalar] : request.late.values) {
      writer.field(parameter);
      writer.field(scalar);
    }
  }
  return digest(writer.bytes);
}

ProgramStore::ProgramStore(const fs::path& cache_dir, std::uintmax_t capacity)
    : capacity_(capacity) {
  if (!cache_dir.empty()) {
    std::error_code ignored;
    folder_ = fs::absolute(cache_dir / "programs", ignored);
  }
}

std::optional<Binary> ProgramStore::load(const std::string& key) const {
  if (folder_.empty()) {
    return std::nullopt;
  }
  const fs::path path = folder_ / (key + std::string(entry_suffix));
  const std::optional<std::string> bytes = read_cache_file(path, capacity_);
  if (!bytes) {
    return std::nullopt;
  }
  Reader reader{*bytes};
  const std::string_view header = reader.take(bytes->find('\n') + 1);
  if (header != header_of(key, reader.bytes)) {
    return std::nullopt;
  }
  Binary binary;
  transfer(reader, binary);
  if (reader.failed) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);  // marks it as recently used
  return binary;
}

void ProgramStore::save(const std::string& key, Binary binary) const {
  if (folder_.empty()) {
    return;
  }
  Writer writer;
  transfer(writer, binary);
  const std::string bytes = header_of(key, writer.bytes) + writer.bytes;
  if (bytes.size() <= capacity_) {
    write_cache_file(folder_ / (key + std::string(entry_suffix)), bytes);
    trim();
  }
}

void ProgramStore::trim() const {
  std::vector<StoredFile> files = stored_files(folder_);
  std::ranges::sort(files, std::ranges::greater(), &StoredFile::used);
  const auto abandoned = fs::file_time_type::clock::now() - draft_lifetime;
  std::uintmax_t total = 0;
  for (const StoredFile& file : files) {
    total += file.draft ? 0 : file.bytes;
    if (file.draft ? file.used < abandoned : total > capacity_) {
      ::unlink(file.path.c_str());
    }
  }
}

ProgramStore::Usage ProgramStore::usage() const {
  Usage usage;
  for (const StoredFile& file : stored_files(folder_)) {
    usage.files += file.draft ? 0 : 1;
    usage.bytes += file.bytes;
  }
  return usage;
}

void ProgramStore::clear() const {
  for (const StoredFile& file : stored_files(folder_)) {
    std::error_code error;
    fs::remove(file.path, error);
    if (error) {
      throw Error(ErrorCode::io_error,
                  "cannot remove " + file.path.string() + ": " + error.message());
    }
  }
}

}  // namespace ceria::detail
