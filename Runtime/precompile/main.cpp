// The step of ceria_embed_kernels that compiles. It writes files to embed, and prints their names.

#include "Compiler/library/precompiled.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/source_files.hpp"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>
#include <span>

namespace {

namespace fs = std::filesystem;
using namespace ceria;

/// The values of each `key=value` argument.
using Orders = std::map<std::string, std::vector<std::string>>;

bool mentions_template_of(const detail::Source& source, const std::string& instance) {
  const std::string_view name = detail::trim_blanks(detail::bare_name(instance));
  const std::string code = detail::bare_code(source.text);
  for (std::string_view rest = code; !rest.empty();) {
    if (detail::take_token(rest) == name && detail::take_token(rest) == "(") {
      return source.api == Api::cuda;
    }
  }
  return false;
}

std::vector<detail::BuildRequest> requests_for(const std::string& file, const std::string& flags,
                                               const std::vector<std::string>& instances) {
  const detail::CompilerFlags given = detail::parse_flags({flags});
  if (!given.include_dirs.empty()) {
    throw std::invalid_argument("FLAGS has the folder " + given.include_dirs[0].string() +
                                "; give it in INCLUDE_DIRS, so that its headers are embedded");
  }
  const auto source =
      std::make_shared<const detail::Source>(detail::load_source(file, {.options = {flags}}));
  const std::string defines = detail::define_lines(given.defines);
  std::vector<detail::BuildRequest> requests{{source, defines, given.others, ""}};
  for (const std::string& instance : instances) {
    if (mentions_template_of(*source, instance)) {
      requests.push_back({source, defines, given.others, instance});
    }
  }
  return requests;
}

void compile_all(const fs::path& compiler, const fs::path& folder, Orders orders) {
  // Sources are read as the program will read them: from its embedded files alone.
  unsetenv("CERIA_KERNEL_PATH");
  std::map<std::string, std::string> contents;
  for (std::size_t i = 0; i < orders["name"].size(); ++i) {
    const std::string& path = orders["path"].at(i);
    detail::add_embedded_file(
        orders["name"][i], contents.emplace(path, detail::SourcePlace{path}.read()).first->second);
  }
  std::set<std::string> unused(orders["instance"].begin(), orders["instance"].end());
  orders.try_emplace("flags", 1, "");
  std::map<std::string, std::string> files;
  for (const std::string& file : orders["compile"]) {
    for (const std::string& flags : orders["flags"]) {
      for (const detail::BuildRequest& request : requests_for(file, flags, orders["instance"])) {
        compiler::Precompiled made = compiler::precompile(compiler, request);
        files.merge(made.files);
        unused.erase(request.instance);
        for (const std::string& reason : made.left_out) {
          std::cerr << reason << '\n';
        }
      }
    }
  }
  if (!unused.empty()) {
    throw std::invalid_argument("INSTANCES has " + *unused.begin() +
                                ", but no CUDA file after COMPILE has such a template");
  }
  for (const auto& [name, bytes] : files) {
    fs::create_directories((folder / name).parent_path());
    if (!(std::ofstream(folder / name, std::ios::binary) << bytes << std::flush)) {
      throw std::runtime_error("cannot write " + (folder / name).string());
    }
    std::cout << name << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: ceria-precompile COMPILER FOLDER KEY=VALUE...\n"
                 "This is run by COMPILE of CMake's ceria_embed_kernels.\n";
    return 2;
  }
  Orders orders;
  for (const std::string order : std::span(argv + 3, argv + argc)) {
    orders[order.substr(0, order.find('='))].push_back(order.substr(order.find('=') + 1));
  }
  compile_all(argv[1], argv[2], std::move(orders));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';  // no prefix: editors follow file:line
  return 1;
}
