#include "Gpu/cuda/notes.hpp"

#include "TaskManager/base/text.hpp"

#include <sstream>

namespace ceria::detail::cuda {

std::string write_notes(const Notes& notes) {
  std::string lines = text("stamp ", notes.stamp.digest, "\n");
  for (const auto& [symbol, unfilled] : notes.kernels) {
    lines += text("kernel ", symbol, " ", unfilled, "\n");
  }
  for (const auto& [symbol, bytes] : notes.given) {
    lines += text("given ", symbol, " ", bytes, "\n");
  }
  for (const std::string& name : notes.variables) {
    lines += text("variable ", name, "\n");
  }
  for (const std::string& file : notes.stamp.files) {
    lines += text("header ", file, "\n");
  }
  return lines;
}

Notes read_notes(const std::string& lines) {
  Notes notes;
  std::istringstream stream(lines);
  for (std::string kind, rest; std::getline(std::getline(stream, kind, ' '), rest);) {
    const std::string first = rest.substr(0, rest.find(' '));
    const std::string second = rest.substr(std::min(first.size() + 1, rest.size()));
    if (kind == "kernel") {
      notes.kernels.push_back({first, second});
    } else if (kind == "given") {
      notes.given.push_back({first, std::stoul(second)});
    } else if (kind == "variable") {
      notes.variables.push_back(rest);
    } else if (kind == "header") {
      notes.stamp.files.push_back(rest);
    } else {
      notes.stamp.digest = rest;
    }
  }
  return notes;
}

}  // namespace ceria::detail::cuda
