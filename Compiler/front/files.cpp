#include "Compiler/front/files.hpp"

#include "Compiler/resources.hpp"

#include <llvm/ADT/StringExtras.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ceria::compiler {
namespace {

namespace vfs = llvm::vfs;

std::string hash_of(llvm::StringRef contents) {
  XXH128_canonical_t hash{};
  XXH128_canonicalFromHash(&hash, XXH3_128bits(contents.data(), contents.size()));
  return llvm::toHex(hash.digest, true);
}

class RecordingFiles : public vfs::ProxyFileSystem {
 public:
  RecordingFiles(llvm::IntrusiveRefCntPtr<vfs::FileSystem> all,
                 llvm::IntrusiveRefCntPtr<vfs::InMemoryFileSystem> memory, Result& result)
      : ProxyFileSystem(std::move(all)), memory_(std::move(memory)), result_(result) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
    if (!found) {
      note_absent(path.str());
    }
    return found;
  }

  /// A file from the disk is read once and kept, so that its hash is of what was compiled.
  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& name) override {
    const std::string path = name.str();
    const llvm::ErrorOr<vfs::Status> found = status(path);
    if (!found || found->isDirectory() || is_own(path)) {
      return ProxyFileSystem::openFileForRead(path);
    }
    if (!found->isRegularFile()) {
      return std::make_error_code(std::errc::operation_not_supported);
    }
    auto file = ProxyFileSystem::openFileForRead(path);
    auto contents = file ? (*file)->getBuffer(path, -1, true, true) : file.getError();
    if (!contents) {
      return contents.getError();
    }
    if (llvm::none_of(result_.files, [&](const FileRead& read) { return read.path == path; })) {
      result_.files.push_back({path, hash_of((*contents)->getBuffer()), memory_->exists(path)});
    }
    return std::make_unique<KeptFile>(
        vfs::Status::copyWithNewSize(*found, (*contents)->getBufferSize()), std::move(*contents));
  }

 private:
  class KeptFile : public vfs::File {
   public:
    KeptFile(vfs::Status status, std::unique_ptr<llvm::MemoryBuffer> contents)
        : status_(std::move(status)), contents_(std::move(contents)) {}

    llvm::ErrorOr<vfs::Status> status() override { return status_; }
    std::error_code close() override { return {}; }
    llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name,
                                                                 std::int64_t /*size*/,
                                                                 bool /*terminated*/,
                                                                 bool /*changing*/) override {
      return llvm::MemoryBuffer::getMemBufferCopy(contents_->getBuffer(), name);
    }

   private:
    vfs::Status status_;
    std::unique_ptr<llvm::MemoryBuffer> contents_;
  };

  static bool is_own(const std::string& path) {
    return path.starts_with(own_headers_path + std::string("/"));
  }

  void note_absent(const std::string& path) {
    if (!is_own(path) && !llvm::is_contained(result_.absent, path)) {
      result_.absent.push_back(path);
    }
  }

  llvm::IntrusiveRefCntPtr<vfs::InMemoryFileSystem> memory_;
  Result& result_;
};

std::string instances_text(const Request& request) {
  std::string text;
  for (std::size_t i = 0; i < request.instances.size(); ++i) {
    text +=
        "auto* " + (instance_prefix + std::to_string(i)) + " = &" + request.instances[i] + ";\n";
  }
  return text;
}

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> make_file_system(const Request& request, Result& result) {
  auto memory = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  auto all = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(vfs::getRealFileSystem());
  all->pushOverlay(memory);
  const auto add = [&](const std::string& path, llvm::StringRef contents) {
    if (!memory->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(contents, path))) {
      throw std::invalid_argument("the embedded file " + path + " clashes with another: rename it");
    }
  };

  const std::string own = own_headers_path + std::string("/");
  if (request.language == Language::opencl) {
    add(own + "opencl-c-base.h", resources::opencl_header);
  } else {
    add(cuda_header_path, resources::cuda_header);
    add(instances_path, instances_text(request));
    // What device code uses of these is always declared.
    for (const char* header : {"cuda.h",         "cuda_runtime.h", "device_launch_parameters.h",
                               "vector_types.h", "math.h",         "cmath",
                               "float.h",        "cfloat",         "limits.h",
                               "climits",        "stddef.h",       "cstddef",
                               "stdint.h",       "cstdint",        "stdio.h",
                               "cstdio",         "stdlib.h",       "cstdlib",
                               "string.h",       "cstring",        "assert.h",
                               "cassert",        "algorithm"}) {
      add(own + header, "");
    }
  }
  for (const auto& [path, contents] : request.embedded) {
    add(path, contents);
  }
  return llvm::makeIntrusiveRefCnt<RecordingFiles>(all, memory, result);
}

}  // namespace ceria::compiler
