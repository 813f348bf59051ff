#include "Gpu/program_store.hpp"

#include <ceria/error.hpp>

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace ceria::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr std::size_t digest_length = 32;
constexpr std::string_view entry_suffix = ".program";
constexpr std::string_view draft_suffix = ".draft-XXXXXX";
/// No write takes this long, so an older draft belongs to a process that died.
constexpr std::chrono::hours draft_lifetime{1};

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::string text;
  for (const std::uint64_t half : {hash.high64, hash.low64}) {
    for (unsigned shift = 64; shift > 0; shift -= 4) {
      text += hex_digits[half >> (shift - 4) & 0xfU];
    }
  }
  return text;
}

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
  return "ceria-program " + std::to_string(ProgramStore::format_version) + " " + key + " " +
         digest(body) + "\n";
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Only what this user alone can have written is fit to run.
bool is_private_file(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_private_folders(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& part : folder) {
    partial /= part;
    ::mkdir(partial.c_str(), S_IRWXU);
  }
}

/// A write past the process's limit would raise SIGXFSZ.
bool within_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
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
    const bool draft = suffix.size() == draft_suffix.size() && suffix.starts_with(".draft-");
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
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !is_private_file(status) ||
      static_cast<std::uintmax_t>(status.st_size) > capacity_) {
    return std::nullopt;
  }
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (::read(file.get(), bytes.data(), bytes.size()) != status.st_size) {
    return std::nullopt;
  }
  Reader reader{bytes};
  const std::string_view header = reader.take(bytes.find('\n') + 1);
  if (header != header_of(key, reader.bytes)) {
    return std::nullopt;
  }
  Binary binary;
  transfer(reader, binary);
  if (reader.failed) {
    return std::nullopt;
  }
  futimens(file.get(), nullptr);  // marks it as recently used
  return binary;
}

void ProgramStore::save(const std::string& key, Binary binary) const {
  if (folder_.empty()) {
    return;
  }
  Writer writer;
  transfer(writer, binary);
  const std::string bytes = header_of(key, writer.bytes) + writer.bytes;
  if (bytes.size() > capacity_ || !within_file_size_limit(bytes.size())) {
    return;
  }
  make_private_folders(folder_);
  const std::string stem = (folder_ / key).string();
  std::string draft = stem + std::string(draft_suffix);
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) {
    return;
  }
  if (::write(file.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()) ||
      ::rename(draft.c_str(), (stem + std::string(entry_suffix)).c_str()) != 0) {
    ::unlink(draft.c_str());
  }
  trim();
}

void ProgramStore::trim() const {
  std::vector<StoredFile> files = stored_files(folder_);
  std::sort(files.begin(), files.end(),
            [](const StoredFile& a, const StoredFile& b) { return a.used > b.used; });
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
