#include "Gpu/cuda/nvcc.hpp"

#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/process.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace ceria::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr const char* name_prefix = "__ceria_name_";

class WorkFolder {
 public:
  WorkFolder() {
    std::error_code error;
    std::string name = (fs::temp_directory_path(error) / "ceria-nvcc-XXXXXX").string();
    if (error || mkdtemp(name.data()) == nullptr) {
      throw Error(ErrorCode::io_error,
                  "cannot make a temporary folder for nvcc; set TMPDIR to one that can be written");
    }
    path = fs::absolute(name);
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  /// The contents of its first file of that kind.
  [[nodiscard]] std::string read(std::string_view extension) const;

  fs::path path;
};

std::string contents_of(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

std::string WorkFolder::read(std::string_view extension) const {
  for (const fs::directory_entry& file : fs::directory_iterator(path)) {
    if (file.path().extension() == extension) {
      return contents_of(file.path());
    }
  }
  return {};
}

bool is_program(const fs::path& file) {
  std::error_code absent;
  return fs::is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0;
}

std::string digest_of(const std::vector<std::string>& files) {
  std::string all = find_nvcc().string();
  for (const char* variable :
       {"CPATH", "CPLUS_INCLUDE_PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): as nvcc gets it
    all += text("\n", value != nullptr ? value : "");
  }
  for (const std::string& file : files) {
    all += digest(contents_of(file));
  }
  return digest(all);
}

/// `rule` is for make, with one file to a line: the source, and then its headers.
Stamp stamp_of(const std::string& rule, const fs::path& source) {
  Stamp stamp;
  std::istringstream lines(rule.substr(rule.find('\n') + 1));
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    line = trim_blanks(line, " \\");
    for (std::size_t at = 0; (at = line.find("\\ ", at)) != std::string::npos;) {
      line.erase(at, 1);
    }
    // nvcc also lists what the #line marks name.
    if (std::error_code absent; fs::is_regular_file(line, absent)) {
      stamp.files.push_back(fs::absolute(line).string());
    }
  }
  stamp.digest = digest_of(stamp.files);
  // A header that was saved meanwhile may not be the one that nvcc has read.
  const fs::file_time_type began = fs::last_write_time(source);
  for (const std::string& file : stamp.files) {
    std::error_code gone;
    const fs::file_time_type saved = fs::last_write_time(file, gone);
    stamp.digest += saved > began && saved <= fs::file_time_type::clock::now() ? "?" : "";
  }
  return stamp;
}

/// What the variable for a name expression is initialised with.
std::string symbol_of(const std::string& ptx, std::size_t index) {
  const std::string mark = text(name_prefix, index, " = ");
  const std::size_t at = ptx.find(mark);
  const std::size_t start = at + mark.size();
  return at == std::string::npos ? "" : ptx.substr(start, ptx.find(';', start) - start);
}

}  // namespace

fs::path find_nvcc() {
  if (const std::string chosen = environment_variable("CERIA_NVCC"); !chosen.empty()) {
    return is_program(chosen) ? fs::absolute(chosen) : fs::path();
  }
  std::vector<fs::path> folders;
  for (const fs::path& root : toolkit_roots()) {
    const std::vector<fs::path> more = root.empty() ? folders_on_path() : std::vector{root / "bin"};
    folders.insert(folders.end(), more.begin(), more.end());
  }
  for (const fs::path& folder : folders) {
    if (fs::path program = folder / "nvcc"; is_program(program)) {
      return program;
    }
  }
  return {};
}

Output run_nvcc(const fs::path& nvcc, const std::string& source,
                const std::vector<std::string>& options, const std::vector<std::string>& names,
                bool only_names) {
  const WorkFolder folder;
  const fs::path file = folder.path / "source.cu";
  std::ofstream stream(file, std::ios::binary);
  stream << source << "\n#line 1 \"<name>\"\n";
  for (std::size_t index = 0; index < names.size(); ++index) {
    stream << text("__device__ const void* ", name_prefix, index, " = (const void*)&", names[index],
                   ";\n");
  }
  if (!stream.flush()) {
    throw Error(ErrorCode::io_error, "cannot write " + file.string() + " for nvcc");
  }
  std::vector<std::string> arguments = options;
  const std::string base = (folder.path / "source").string();
  if (only_names) {
    arguments.insert(arguments.end(), {"-ptx", "-o", base + ".ptx"});
  } else {
    arguments.insert(arguments.end(),
                     {"-fatbin", "-o", base + ".code", "-MD", "-MF", base + ".rule", "--keep",
                      "--keep-dir", folder.path.string()});
  }
  arguments.insert(arguments.end(), {"--disable-warnings", file.string()});
  Output output;
  for (const std::string& argument : arguments) {
    if (argument.find_first_of("$`\"'\\;|&<>()*?#\n") != std::string::npos) {
      output.log =
          "nvcc hands its arguments to a shell, which would not take this one as text: " + argument;
      return output;
    }
    if (argument == "-dc" || argument.starts_with("-rdc") ||
        argument.starts_with("--relocatable-device")) {
      output.log =
          argument + " makes code that needs linking; link it with nvcc, and register the cubin";
      return output;
    }
  }
  const Finished run = run_process(nvcc, arguments, {}, Errors::in_output);
  output.log = run.output;
  output.ptx = folder.read(".ptx");
  output.code = folder.read(".code");
  output.compiled = run.status == 0 && !(only_names ? output.ptx : output.code).empty();
  for (std::size_t index = 0; output.compiled && index < names.size(); ++index) {
    output.symbols.push_back(symbol_of(output.ptx, index));
  }
  if (output.compiled && !only_names) {
    output.stamp = stamp_of(folder.read(".rule"), file);
  }
  return output;
}

bool is_current(const Stamp& stamp) { return stamp.digest == digest_of(stamp.files); }

}  // namespace ceria::detail::cuda
