#include "Compiler/library/process.hpp"

#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <dlfcn.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <sstream>
#include <utility>

namespace ceria::compiler {
namespace {

namespace fs = std::filesystem;
using detail::text;

[[noreturn]] void throw_cannot_run(int code, const std::string& what) {
  throw Error(code == ENOMEM ? ErrorCode::out_of_memory : ErrorCode::unsupported,
              text("cannot ", what, ": ", std::generic_category().message(code)));
}

/// A connection to the child. Unlike a pipe or a file, it raises no signal in its writer.
class Channel {
 public:
  explicit Channel(int flags) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0, ends_.data()) != 0) {
      throw_cannot_run(errno, "connect to ceria-compiler");
    }
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { std::ranges::for_each(ends_, close); }

  [[nodiscard]] int childs_end() const { return ends_[1]; }
  void close_childs_end() { close(std::exchange(ends_[1], -1)); }

  /// Stops early if the child has ended.
  void send_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t sent = send(ends_[0], bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) {
        break;
      }
      bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    }
    shutdown(ends_[0], SHUT_WR);
  }

  [[nodiscard]] std::string receive_all() const {
    std::string bytes;
    std::array<char, 4096> part{};
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
      count = recv(ends_[0], part.data(), part.size(), 0);
      bytes.append(part.data(), std::max<ssize_t>(count, 0));
    }
    return bytes;
  }

 private:
  std::array<int, 2> ends_{};
};

struct Child {
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { wait(); }

  /// Returns the status. A program that ignores SIGCHLD, or waits for any child, leaves none: 0.
  int wait() {
    int status = 0;
    while (id != 0 && waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    id = 0;
    return status;
  }

  pid_t id = 0;
};

/// The child takes signals as any program does, whatever the calling thread blocks or ignores.
pid_t start(const fs::path& program, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t signals;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  int code = 0;
  for (int number = 0; number < 3 && code == 0; ++number) {
    code = posix_spawn_file_actions_adddup2(&actions, streams.at(number), number);
  }
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGXCPU);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a group of its own, it is spared a Ctrl-C that the program means to survive.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const std::array<char*, 2> arguments{const_cast<char*>(program.c_str()), nullptr};
  if (code == 0) {
    code = posix_spawn(&child, program.c_str(), &actions, &attributes, arguments.data(), environ);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw_cannot_run(code, "start " + program.string());
  }
  return child;
}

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
  const char* path = secure_getenv("PATH");
  std::istringstream rest(text(CERIA_STATIC_FOLDERS ":", path != nullptr ? path : ""));
  for (std::string folder; std::getline(rest, folder, ':');) {
    folders.emplace_back(folder);
  }
  std::erase_if(folders, [](const fs::path& folder) { return !folder.is_absolute(); });
  return folders;
}

}  // namespace

fs::path find_program() {
  if (const char* chosen = secure_getenv("CERIA_COMPILER"); chosen != nullptr && *chosen != '\0') {
    if (access(chosen, X_OK) != 0) {
      throw_cannot_run(errno, text("run ", chosen, ", which CERIA_COMPILER names"));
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
  const std::string question = encode(request);
  Child child;  // it ends once the channels do
  Channel talk(0);
  const Channel errors(SOCK_NONBLOCK);  // read only at the end, so the child must not wait for room
  child.id = start(program, {talk.childs_end(), talk.childs_end(), errors.childs_end()});
  talk.close_childs_end();
  talk.send_all(question);
  std::string answer = talk.receive_all();
  const int status = child.wait();
  if (status == 0) {
    return answer;
  }
  const std::string printed = errors.receive_all();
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
