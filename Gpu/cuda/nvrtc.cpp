#include "Gpu/cuda/nvrtc.hpp"

#include "Gpu/cuda/standard_headers.hpp"
#include "TaskManager/base/process.hpp"

#include <ceria/error.hpp>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>

namespace ceria::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int newest_major = 13;
constexpr int oldest_major = 12;

std::string find_headers(const fs::path& library_folder) {
  std::vector<fs::path> roots = toolkit_roots();
  roots.insert(roots.begin(), library_folder.parent_path());
  roots.emplace_back("/usr");
  for (const fs::path& root : roots) {
    std::error_code error;
    if (!root.empty() && fs::exists(root / "include/cuda_fp16.h", error)) {
      return (root / "include").string();
    }
  }
  return {};
}

std::optional<Nvrtc> open_nvrtc(const fs::path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return std::nullopt;
  }
  Nvrtc nvrtc;
  int count = 0;
  Dl_info where{};
  if (!nvrtc.find_all(library) || nvrtc.version(&nvrtc.major, &nvrtc.minor) != success ||
      nvrtc.architecture_count(&count) != success || count <= 0 ||
      dladdr(reinterpret_cast<void*>(nvrtc.version), &where) == 0) {
    dlclose(library);
    return std::nullopt;
  }
  nvrtc.architectures.resize(static_cast<std::size_t>(count));
  nvrtc.architecture_list(nvrtc.architectures.data());

  // NVRTC opens its built-ins by name alone, which fails for a folder off the loader's path.
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(where.dli_fname, error).parent_path();
  const std::string version = std::to_string(nvrtc.major) + "." + std::to_string(nvrtc.minor);
  dlopen((folder / ("libnvrtc-builtins.so." + version)).c_str(), RTLD_NOW | RTLD_LOCAL);
  nvrtc.include_folder = find_headers(folder);
  return nvrtc;
}

std::optional<Nvrtc> load_nvrtc() {
  int newest = newest_major;
  int version = 0;
  if (const Driver* driver = find_driver();
      driver != nullptr && driver->version(&version) == success && version != 0) {
    newest = version / 1000;
  }
  for (const fs::path& root : toolkit_roots()) {
    for (int major = newest; major >= oldest_major; --major) {
      const std::string name = "libnvrtc.so." + std::to_string(major);
      for (const char* folder : {"lib64", "lib"}) {
        if (auto nvrtc = open_nvrtc(root.empty() ? fs::path(name) : root / folder / name)) {
          return nvrtc;
        }
      }
    }
  }
  return std::nullopt;
}

void require(Result result) {
  if (result != success) {
    throw Error(ErrorCode::compile_failed, "NVRTC failed with error " + std::to_string(result));
  }
}

std::string read(_nvrtcProgram* program, Result (*size_of)(_nvrtcProgram*, std::size_t*),
                 Result (*contents)(_nvrtcProgram*, char*)) {
  std::size_t size = 0;
  require(size_of(program, &size));
  std::string bytes(size, '\0');
  if (size != 0) {
    require(contents(program, bytes.data()));
  }
  return bytes;
}

std::string without_terminator(std::string text) {
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string value = environment_variable(variable); !value.empty()) {
      roots.emplace_back(value);
    }
  }
  roots.emplace_back();
  roots.emplace_back("/usr/local/cuda");
  return roots;
}

const Nvrtc* find_nvrtc() {
  // Never destroyed: a static manager may compile while the process exits.
  static const auto* const nvrtc = new std::optional<Nvrtc>(load_nvrtc());
  return nvrtc->has_value() ? &**nvrtc : nullptr;
}

std::string find_libdevice() {
  for (const fs::path& root : toolkit_roots()) {
    const fs::path file = root.empty() ? "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"
                                       : root / "nvvm/libdevice/libdevice.10.bc";
    if (std::error_code error; fs::exists(file, error)) {
      return fs::weakly_canonical(file, error).string();
    }
  }
  return {};
}

Output run_nvrtc(const Nvrtc& nvrtc, const std::string& text,
                 const std::vector<std::string>& options, const std::vector<std::string>& names) {
  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const Header& header : standard_headers()) {
    header_names.push_back(header.name);
    header_texts.push_back(header.text);
  }
  _nvrtcProgram* program = nullptr;
  require(nvrtc.create(&program, text.c_str(), "<ceria>", static_cast<int>(header_names.size()),
                       header_texts.data(), header_names.data()));
  const std::unique_ptr<_nvrtcProgram*, Result (*)(_nvrtcProgram**)> owner(&program, nvrtc.destroy);
  for (const std::string& name : names) {
    require(nvrtc.add_name(program, name.c_str()));
  }
  std::vector<const char*> flags;
  flags.reserve(options.size());
  for (const std::string& option : options) {
    flags.push_back(option.c_str());
  }

  Output output;
  output.compiled = nvrtc.compile(program, static_cast<int>(flags.size()), flags.data()) == success;
  output.log = without_terminator(read(program, nvrtc.log_size, nvrtc.log));
  if (output.compiled) {
    output.ptx = without_terminator(read(program, nvrtc.ptx_size, nvrtc.ptx));
    output.code = read(program, nvrtc.cubin_size, nvrtc.cubin);
    for (const std::string& name : names) {
      const char* symbol = nullptr;
      require(nvrtc.lowered_name(program, name.c_str(), &symbol));
      output.symbols.emplace_back(symbol);
    }
  }
  return output;
}

}  // namespace ceria::detail::cuda
