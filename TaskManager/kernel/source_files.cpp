#include "TaskManager/kernel/source_files.hpp"

#include "TaskManager/base/process.hpp"
#include "TaskManager/base/text.hpp"
#include "reduce_h.hpp"

#include <ceria/error.hpp>
#include <ceria/kernel_options.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>
#include <memory>
#include <string_view>
#include <system_error>

namespace ceria::detail {
namespace {

namespace fs = std::filesystem;

using EmbeddedFiles = std::multimap<std::string, std::string_view, std::less<>>;

/// Never destroyed: programs and plugins remove their files after static destructors have run.
Guarded<EmbeddedFiles>& embedded_files() {
  static union Immortal {
    Immortal() : files(EmbeddedFiles{{"ceria/reduce.h", reduce_h}}) {}
    ~Immortal() {}  // NOLINT(modernize-use-equals-default): that would be deleted
    Guarded<EmbeddedFiles> files;
  } immortal;
  return immortal.files;
}

SourcePlace embedded_as(const fs::path& name) { return {name.lexically_normal(), true}; }

std::string read_embedded(const std::string& name) {
  const auto files = embedded_files().lock();
  const auto [first, last] = files->equal_range(name);
  if (first == last) {
    throw Error(ErrorCode::not_found, name + " was embedded in a library that is now unloaded");
  }
  const std::string_view contents = first->second;
  if (std::any_of(first, last, [&](const auto& other) { return other.second != contents; })) {
    throw Error(ErrorCode::invalid_argument,
                "different files are embedded as " + name +
                    "; give each library's kernel files a folder or names of their own");
  }
  check_source_size(contents.size(), name);
  return std::string(contents);
}

std::string read_from_disk(const fs::path& path) {
  const auto failure = [&](const std::string& reason) {
    return Error(ErrorCode::io_error, "cannot read " + path.string() + ": " + reason);
  };
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  if (error) {
    throw failure("it is not a regular file");
  }
  check_source_size(size, path.string());
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  std::string bytes(size, '\0');
  if (file) {
    bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw failure(std::generic_category().message(errno));
  }
  return bytes;
}

void add_kernel_path(std::vector<SourcePlace>& places, const fs::path& file) {
  const std::string folders = environment_variable("CERIA_KERNEL_PATH");
  for (std::string_view rest = folders; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) {
      places.push_back({folder / file});
    }
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
}

}  // namespace

void add_embedded_file(std::string_view name, std::string_view contents) {
  embedded_files().lock()->emplace(name, contents);
}

void remove_embedded_file(std::string_view name, std::string_view contents) noexcept {
  const auto files = embedded_files().lock();
  const auto [first, last] = files->equal_range(name);
  const auto found = std::find_if(
      first, last, [&](const auto& entry) { return entry.second.data() == contents.data(); });
  if (found != last) {
    files->erase(found);
  }
}

bool SourcePlace::exists() const {
  if (embedded) {
    return embedded_files().lock()->contains(path.native());
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return fs::exists(status) && !fs::is_directory(status);
}

std::string SourcePlace::identity() const {
  if (embedded) {
    // The names of one file share its bytes.
    const auto files = embedded_files().lock();
    const auto file = files->find(path.native());
    return file == files->end()
               ? "embedded:" + path.string()
               : text("embedded at ", reinterpret_cast<std::uintptr_t>(file->second.data()));
  }
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path.string() : real.string();
}

std::string SourcePlace::read() const {
  return embedded ? read_embedded(path.string()) : read_from_disk(path);
}

std::vector<SourcePlace> places_of_kernel(const fs::path& file) {
  const SourcePlace embedded = embedded_as(file);
  const bool insists_on_disk = file.is_absolute() || file.native().starts_with("./");
  std::vector<SourcePlace> places;
  if (!insists_on_disk && embedded.exists()) {
    add_kernel_path(places, file);
  } else {
    places.push_back({file});
    if (file.is_relative()) {
      add_kernel_path(places, file);
      std::error_code error;
      const fs::path program = fs::read_symlink("/proc/self/exe", error);
      if (!error) {
        places.push_back({program.parent_path() / file});
      }
    }
  }
  places.push_back(embedded);
  return places;
}

std::vector<SourcePlace> places_of_header(const fs::path& header, bool angled,
                                          const SourcePlace& includer,
                                          const std::vector<fs::path>& include_dirs) {
  std::vector<SourcePlace> places;
  const fs::path beside = includer.path.parent_path() / header;
  const bool has_file = !includer.path.empty();
  if (has_file && !angled) {
    places.push_back(includer.embedded ? embedded_as(beside) : SourcePlace{beside});
  }
  if (includer.embedded) {
    places.push_back(embedded_as(header));  // as headers from INCLUDE_DIRS are named
  }
  for (const fs::path& folder : include_dirs) {
    places.push_back(embedded_as(folder / header));
    places.push_back({folder / header});
  }
  if (has_file) {
    // Many kernels expect to be compiled with `-I .`, and an edited copy of an embedded kernel
    // still needs the headers from INCLUDE_DIRS.
    places.push_back(includer.embedded ? embedded_as(beside) : SourcePlace{beside});
    places.push_back(embedded_as(header));
  } else {
    const std::vector<SourcePlace> usual = places_of_kernel(header);
    places.insert(places.end(), usual.begin(), usual.end());
  }
  return places;
}

SourceSnapshot::SourceSnapshot() {
  std::error_code ignored;
  working_folder_ = fs::current_path(ignored);
}

std::shared_ptr<const SourceBytes> SourceSnapshot::find(const std::vector<SourcePlace>& places) {
  const auto files = files_.lock();
  if (const auto known = files->by_search.find(places); known != files->by_search.end()) {
    return known->second;
  }
  for (const SourcePlace& place : places) {
    const SourcePlace fixed = place.embedded ? place : SourcePlace{working_folder_ / place.path};
    if (fixed.exists()) {
      const std::string identity = fixed.identity();
      const SourcePlace folder{fixed.path.parent_path(), fixed.embedded};
      auto& file = files->by_file_and_folder[{identity, folder.identity()}];
      file =
          file ? file : std::make_shared<SourceBytes>(SourceBytes{place, identity, fixed.read()});
      return files->by_search[places] = file;
    }
  }
  return nullptr;
}

std::string describe_search(const std::vector<SourcePlace>& places) {
  std::string list;
  for (const SourcePlace& place : places) {
    std::error_code ignored;
    const std::string item = text(" ", fs::absolute(place.path, ignored).string(), ",");
    if (!place.embedded && list.find(item) == std::string::npos) {
      list += item;
    }
  }
  return list.empty()
             ? "looked among the embedded files; add it to the FILES of ceria_embed_kernels"
             : "looked for" + list + " and among the embedded files";
}

void check_source_size(std::size_t bytes, const std::string& name) {
  if (bytes > max_source_file_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                name + " has " + std::to_string(bytes) + " bytes, but a kernel file may have " +
                    std::to_string(max_source_file_bytes >> 20U) + " MiB at most");
  }
}

}  // namespace ceria::detail
