#include "Compiler/library/process.hpp"

#include "TaskManager/base/process.hpp"
#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <span>

namespace ceria::compiler {
namespace {

namespace fs = std::filesystem;
using detail::text;

/// The run path of a loaded object, among the other folders that the loader would search for it.
std::vector<fs::path> loaders_folders(void* object) {
  Dl_serinfo sizes{};
  if (object == nullptr || dlinfo(object, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  dlinfo(object, RTLD_DI_SERINFO, room.data());
  std::vector<fs::path> folders;
  for (const Dl_serpath& folder : std::span(&room[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(folder.dls_name);
  }
  return folders;
}

std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders;
  std::error_code ignored;
  Dl_info library{};
  void* object = nullptr;
  // The loader has no true path for the program itself, which holds a static library.
  if (dladdr1(reinterpret_cast<void*>(&find_program), &library, &object, RTLD_DL_LINKMAP) != 0 &&
      std::string_view(library.dli_fname).find(".so") != std::string_view::npos) {
    const fs::path folder = fs::canonical(library.dli_fname, ignored).parent_path();
    folders.insert(folders.end(), {folder / CERIA_LIB_TO_BIN, folder / "../bin"});
  }
  folders.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path());
  std::ranges::move(loaders_folders(object), std::back_inserter(folders));
  folders.emplace_back(CERIA_STATIC_FOLDER);
  std::ranges::move(detail::folders_on_path(), std::back_inserter(folders));
  std::erase_if(folders, [](const fs::path& folder) { return !folder.is_absolute(); });
  return folders;
}

}  // namespace

fs::path find_program() {
  if (const std::string chosen = detail::environment_variable("CERIA_COMPILER"); !chosen.empty()) {
    if (access(chosen.c_str(), X_OK) != 0) {
      throw Error(ErrorCode::unsupported,
                  text("cannot run ", chosen,
                       ", which CERIA_COMPILER names: ", std::generic_category().message(errno)));
    }
    return fs::absolute(chosen);
  }
  for (const fs::path& folder : folders_to_search()) {
    if (fs::path program = folder / "ceria-compiler"; access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  throw Error(
      ErrorCode::unsupported,
      "ceria-compiler is neither installed with the library, nor beside the program, nor on "
      "the PATH; set CERIA_COMPILER to its path");
}

std::string run_program(const fs::path& program, const Request& request, const std::string& file) {
  auto [status, answer, printed] = run_process(program, {}, encode(request), detail::Errors::apart);
  if (status == 0) {
    return std::move(answer);
  }
  const std::string said = printed.empty() ? "" : ": " + printed.substr(0, printed.find('\n'));
  if (!WIFSIGNALED(status)) {
    throw Error(ErrorCode::unsupported,
                text(program.string(), " ended with status ", WEXITSTATUS(status), said));
  }
  if (WTERMSIG(status) == SIGXCPU) {
    throw Error(ErrorCode::limit_exceeded,
                text(file, " was not compiled after ", request.most_seconds,
                     " seconds; look for macros or unrolled loops that grow without bounds"));
  }
  throw Error(ErrorCode::compile_failed, text("ceria-compiler ended by signal ", WTERMSIG(status),
                                              " while it compiled ", file, said));
}

}  // namespace ceria::compiler
