#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail {

struct Finished {
  /// As from `waitpid`. A program that ignores SIGCHLD, or waits for any child, leaves none: 0.
  int status = 0;
  std::string output;
  std::string errors;  ///< their beginning, if they are kept apart
};

enum class Errors : std::uint8_t { apart, in_output };

/// Runs a program, without a shell, until it ends. Throws `unsupported` if it cannot start.
Finished run_process(const std::filesystem::path& program,
                     const std::vector<std::string>& arguments, std::string_view input,
                     Errors errors);

/// Empty if it is not set, or if the program runs with another user's rights.
std::string environment_variable(const char* name);

/// The absolute folders of `PATH`.
std::vector<std::filesystem::path> folders_on_path();

}  // namespace ceria::detail
