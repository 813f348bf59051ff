#pragma once

#include <fcntl.h>
#include <spawn.h>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace ceria::test {

inline std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  }
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

/// A new, empty folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "ceria-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make " + name);
    }
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Writes a file here, making its folders, and returns its path.
  // NOLINTNEXTLINE(modernize-use-nodiscard): the path is optional
  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    if (!(std::ofstream(file, std::ios::binary) << contents << std::flush)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
    }
    return file;
  }

 private:
  std::filesystem::path path_;
};

/// A program beside the test executable or else on PATH. Empty if there is none.
inline std::filesystem::path find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  do {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (access(program.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(program)) {
      return std::filesystem::absolute(program);
    }
  } while (std::getline(folders, folder, ':'));
  return {};
}

struct RunOptions {
  std::map<std::string, std::string> environment{};  ///< on top of the test's own
  std::string input{};             ///< standard input, as a regular file; for a pipe, run "sh -c"
  std::filesystem::path folder{};  ///< the working folder; by default the test's
};

struct RunResult {
  int status = 0;  ///< the exit status, or 128 plus the signal that ended the program
  std::string out;
  std::string err;
  std::size_t peak_memory = 0;  ///< resident bytes, sampled while the program ran

  friend std::ostream& operator<<(std::ostream& stream, const RunResult& result) {
    return stream << "status " << result.status << "\nout: " << result.out.substr(0, 2000)
                  << "\nerr: " << result.err;
  }
};

/// A process's resident bytes now. (Its `rusage` would count its parent's peak too.)
inline std::size_t resident_memory(pid_t process) {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::ifstream("/proc/" + std::to_string(process) + "/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

/// The strings as the null-terminated array that `exec` takes.
inline std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) {
    pointers[i] = strings[i].data();
  }
  return pointers;
}

/// Runs `command` to its end. Its first word is a path, or a name for `find_program`.
///
///     const RunResult result = run_program({"twice", "--devices", "none"});
///     EXPECT_EQ(result.status, 0) << result;
inline RunResult run_program(std::vector<std::string> command, const RunOptions& options = {}) {
  std::vector<std::string> environment;
  for (const auto& [name, value] : options.environment) {
    environment.emplace_back(name).append("=").append(value);
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!options.environment.contains(text.substr(0, text.find('=')))) {
      environment.push_back(text);
    }
  }

  const TemporaryFolder streams;
  const std::filesystem::path program = find_program(command.at(0));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO,
                                   streams.write("in", options.input).c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, streams.write("out", "").c_str(),
                                   O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, streams.write("err", "").c_str(),
                                   O_WRONLY, 0);
  if (!options.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                c_strings(command).data(), c_strings(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  }

  int status = 0;
  std::size_t peak = 0;
  for (pid_t ended = 0; ended != child; ended = waitpid(child, &status, WNOHANG)) {
    if (ended < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
    }
    peak = std::max(peak, resident_memory(child));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams / "out"), read_file(streams / "err"), peak};
}

}  // namespace ceria::test
