#include "TaskManager/base/process.hpp"

#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>
#include <utility>

namespace ceria::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_cannot_run(int code, const std::string& what) {
  throw Error(code == ENOMEM ? ErrorCode::out_of_memory : ErrorCode::unsupported,
              text("cannot ", what, ": ", std::generic_category().message(code)));
}

/// A connection to the child. Unlike a pipe or a file, it raises no signal in its writer.
class Channel {
 public:
  explicit Channel(int flags) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0, ends_.data()) != 0) {
      throw_cannot_run(errno, "connect to a child process");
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
pid_t start(const fs::path& program, const std::vector<std::string>& arguments,
            const std::array<int, 3>& streams) {
  std::vector<char*> words{const_cast<char*>(program.c_str())};
  for (const std::string& argument : arguments) {
    words.push_back(const_cast<char*>(argument.c_str()));
  }
  words.push_back(nullptr);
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
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a group of its own, it is spared a Ctrl-C that the program means to survive.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  if (code == 0) {
    code = posix_spawn(&child, program.c_str(), &actions, &attributes, words.data(), environ);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw_cannot_run(code, "start " + program.string());
  }
  return child;
}

}  // namespace

Finished run_process(const fs::path& program, const std::vector<std::string>& arguments,
                     std::string_view input, Errors errors) {
  Child child;  // it ends once the channels do
  Channel talk(0);
  const Channel apart(SOCK_NONBLOCK);  // read only at the end, so the child must not wait for room
  const int for_errors = (errors == Errors::apart ? apart : talk).childs_end();
  child.id = start(program, arguments, {talk.childs_end(), talk.childs_end(), for_errors});
  talk.close_childs_end();
  talk.send_all(input);
  std::string output = talk.receive_all();
  const int status = child.wait();
  return {status, std::move(output), apart.receive_all()};
}

std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> folders_on_path() {
  std::istringstream rest(environment_variable("PATH"));
  std::vector<fs::path> folders;
  for (std::string folder; std::getline(rest, folder, ':');) {
    if (folder.starts_with('/')) {
      folders.emplace_back(folder);
    }
  }
  return folders;
}

}  // namespace ceria::detail
