#include "Compiler/library/precompiled.hpp"

#include "Compiler/library/process.hpp"
#include "Compiler/library/requests.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/name_headers.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_files.hpp"

#include <algorithm>
#include <sstream>

namespace ceria::compiler {
namespace {

using detail::BuildRequest;
using detail::text;

constexpr int highest_cpu_level = 4;

/// The same whether a macro was given as a define or as a flag, and in any order.
std::vector<std::string> flags_of(const BuildRequest& request) {
  const detail::CompilerFlags given = detail::parse_flags(request.options);
  std::istringstream lines(detail::define_lines(given.defines) + request.defines);
  std::map<std::string, std::string> latest;
  for (std::string line; std::getline(lines, line);) {
    line.erase(0, std::string_view("#define ").size());
    const std::string name(detail::leading_identifier(line));
    line.at(line.at(name.size()) == '(' ? line.find(')') + 1 : name.size()) = '=';
    latest[name] = "-D" + line;
  }
  std::vector<std::string> flags = given.others;
  for (const auto& [name, flag] : latest) {
    flags.push_back(flag);
  }
  return flags;
}

/// An empty file, which says that a source has results.
detail::SourcePlace mark_of(const BuildRequest& request) {
  return {"ceria/compiled/" + detail::digest(request.source->name), true};
}

std::string key_of(const BuildRequest& request) {
  std::string key = text(format_version, "\n", static_cast<int>(request.source->api), "\n",
                         detail::digest(request.source->text), "\n", request.instance, "\n",
                         static_cast<int>(request.checks));
  // Order matters only among flags of one name.
  std::vector<std::string> flags = flags_of(request);
  std::ranges::stable_sort(flags, {},
                           [](const std::string& flag) { return flag.substr(0, flag.find('=')); });
  for (const std::string& flag : flags) {
    key += "\n" + flag;
  }
  return detail::digest(key);
}

detail::SourcePlace place_of(const std::string& key, int cpu_level) {
  return {text("ceria/compiled/", key, "-x86-64-v", cpu_level), true};
}

}  // namespace

Precompiled precompile(const std::filesystem::path& program, const BuildRequest& request) {
  const std::string& file = request.source->name;
  Precompiled made{{{mark_of(request).path, ""}}, {}};
  Result result;
  for (int level = 1; level <= highest_cpu_level; ++level) {
    // The rounds that name headers are kept too, as the program will ask the same.
    const auto compile = [&](const BuildRequest& asked) {
      std::string& encoded = made.files[place_of(key_of(asked), level).path];
      if (encoded.empty()) {
        encoded = run_program(program, request_for(asked, level), file);
      }
      result = decode_result(encoded);
      return headers_of(result, file);
    };
    BuildRequest named = detail::with_named_headers(request, compile);
    for (const auto checks :
         {detail::Checks::none, detail::Checks::indirect, detail::Checks::all}) {
      named.checks = checks;
      compile(named);
      if (result.status != Result::Status::compiled) {
        throw refusal_of(result, file);
      }
    }
  }
  for (const Kernel& kernel : result.kernels) {
    if (!kernel.native.not_taken.empty()) {
      made.left_out.push_back(
          text(kernel.native.not_taken, "; so ", kernel.name, " needs a device"));
    }
  }
  return made;
}

std::optional<std::string> find_precompiled(const BuildRequest& request, int cpu_level) {
  if (request.symbols.empty() && mark_of(request).exists()) {
    const std::string key = key_of(request);
    for (int level = cpu_level; level > 0; --level) {
      if (const detail::SourcePlace place = place_of(key, level); place.exists()) {
        return place.read();
      }
    }
  }
  return std::nullopt;
}

std::string why_not_precompiled(const BuildRequest& request) {
  if (!mark_of(request).exists()) {
    return {};
  }
  if (!request.symbols.empty()) {
    return request.source->name + " was compiled by ceria_embed_kernels, but not for symbols";
  }
  std::string flags;
  for (const std::string& flag : flags_of(request)) {
    flags += (flags.empty() ? "" : " ") + flag;
  }
  return text(
      request.source->name, " was compiled by ceria_embed_kernels, but not with FLAGS ",
      detail::string_literal(flags),
      request.instance.empty() ? "" : " and INSTANCES " + detail::string_literal(request.instance),
      ", or not with the headers that it now finds");
}

}  // namespace ceria::compiler
