#include "Gpu/cuda/compiler.hpp"

#include "Gpu/cuda/declarations.hpp"
#include "Gpu/cuda/nvrtc.hpp"
#include "Gpu/cuda/probe.hpp"
#include "Gpu/cuda/standard_headers.hpp"
#include "Gpu/ptx.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/kernel/flags.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <sstream>

namespace ceria::detail {
namespace cuda {
namespace {

constexpr std::size_t max_block_size = 1024;

const Nvrtc& compiler() {
  const Nvrtc* nvrtc = find_nvrtc();
  if (nvrtc == nullptr) {
    throw Error(ErrorCode::unsupported,
                "CUDA files need NVRTC 12 or later, no newer than the driver, but there is no such "
                "libnvrtc under CUDA_HOME, CUDA_PATH, the loader's path or /usr/local/cuda");
  }
  return *nvrtc;
}

/// Machine code for the card itself. A card newer than NVRTC gets PTX for the driver to finish.
std::string target_for(const Nvrtc& nvrtc, int architecture) {
  const auto& known = nvrtc.architectures;
  const auto newer = std::upper_bound(known.begin(), known.end(), architecture);
  if (newer == known.begin()) {
    throw Error(ErrorCode::unsupported,
                "NVRTC " + std::to_string(nvrtc.major) + " cannot compile for sm_" +
                    std::to_string(architecture) + "; point CUDA_HOME at an older toolkit");
  }
  const int best = *std::prev(newer);
  return (best == architecture ? "sm_" : "compute_") + std::to_string(best);
}

std::vector<std::string> options_for(const Nvrtc& nvrtc, const BuildRequest& request,
                                     int architecture) {
  const CompilerFlags given = parse_flags(request.options);
  std::vector<std::string> options;
  for (const Define& define : given.defines) {
    options.push_back("-D" + define.name + "=" + define.value);
  }
  for (const std::filesystem::path& folder : given.include_dirs) {
    options.push_back("--include-path=" + folder.string());
  }
  options.insert(options.end(), given.others.begin(), given.others.end());
  const auto add_default = [&](std::string_view brief, std::string_view full,
                               const std::string& value) {
    if (std::none_of(options.begin(), options.end(), [&](const std::string& option) {
          return option.starts_with(brief) || option.starts_with(full);
        })) {
      options.push_back(std::string(full) + value);
    }
  };
  add_default("-arch", "--gpu-architecture", "=" + target_for(nvrtc, architecture));
  add_default("-std", "--std", "=c++20");
  // A header shared with host code has functions that are not marked __device__.
  add_default("-default-device", "--device-as-default-execution-space", "");
  if (!nvrtc.include_folder.empty()) {
    options.emplace_back("--diag-suppress=47");  // libcu++ defines INT_MAX and its like again
    options.push_back("--include-path=" + nvrtc.include_folder);
    options.push_back("--include-path=" + nvrtc.include_folder + "/cccl");
  }
  return options;
}

/// Files written for nvcc take these two names from the host's headers.
std::string text_of(const BuildRequest& request) {
  return "typedef unsigned uint;\ntypedef unsigned short ushort;\n" + request.defines +
         request.source->text;
}

/// Rewrites NVRTC's "file(12): error" as "file:12: error", which editors follow.
std::string tidy_log(const std::string& log) {
  std::istringstream lines(log);
  std::string tidy;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t close = line.find("): ");
    if (close != std::string::npos && close > 0 && line[0] != ' ') {
      const std::size_t open = line.find_last_not_of("0123456789", close - 1);
      if (open != std::string::npos && open + 1 < close && line[open] == '(') {
        line[open] = ':';
        line.erase(close, 1);
      }
    }
    if (!line.empty()) {
      tidy += "\n" + line;
    }
  }
  return tidy;
}

/// A kernel of the compiled code.
struct Entry {
  std::string symbol;
  KernelName spelling;
  std::string scope;  ///< where the source declares an `extern "C"` kernel, as in "a::b::"
  bool overloaded = false;
  Signature signature;
};

std::vector<Entry> find_entries(const std::string& ptx) {
  constexpr std::string_view mark = ".entry ";
  std::vector<Entry> entries;
  for (auto at = ptx.find(mark); at != std::string::npos; at = ptx.find(mark, at + 1)) {
    const std::size_t line = ptx.rfind('\n', at) + 1;
    const std::size_t start = at + mark.size();
    const std::size_t end = ptx.find_first_of("{;", start);
    const std::string_view before = std::string_view(ptx).substr(line, at - line);
    if (before.find_first_of("\"/") != std::string_view::npos || end == std::string::npos ||
        ptx[end] == ';') {
      continue;  // a file's name, a comment or a forward declaration
    }
    const std::string_view head = std::string_view(ptx).substr(start, end - start);
    Entry& entry = entries.emplace_back();
    entry.symbol = head.substr(0, head.find_first_of("( \n"));
    entry.spelling = read_symbol(entry.symbol);
    entry.signature.required_group = read_extents(head, ".reqntid");
    const auto bound = read_extents(head, ".maxntid");
    entry.signature.max_group_size =
        bound[0] == 0 ? max_block_size : bound[0] * bound[1] * bound[2];
  }
  return entries;
}

/// The last declaration in the source that may be this kernel's and passes `fits`.
template <class Predicate>
const Declaration* find_declaration(const std::vector<Declaration>& declarations,
                                    const KernelName& spelling, Predicate fits) {
  const std::string name = spelling.name.substr(0, spelling.name.find('<'));
  const auto found = std::find_if(declarations.rbegin(), declarations.rend(), [&](const auto& d) {
    return (spelling.parameters.empty() ? d.name : d.scope + d.name) == name && fits(d);
  });
  return found == declarations.rend() ? nullptr : &*found;
}

/// Overloads are told apart by their parameters, as in "scale(float*, int)".
void name_entries(std::vector<Entry>& entries, const std::vector<Declaration>& declarations) {
  for (Entry& entry : entries) {
    const auto& [name, parameters] = entry.spelling;
    const auto namesakes = std::count_if(entries.begin(), entries.end(), [&](const Entry& other) {
      return other.spelling.name == entry.spelling.name;
    });
    entry.overloaded = namesakes > 1 && !parameters.empty();
    entry.signature.name = entry.overloaded ? name + parameters : name;
    const Declaration* declared =
        find_declaration(declarations, entry.spelling, [](const Declaration&) { return true; });
    if (parameters.empty() && declared != nullptr) {
      entry.scope = declared->scope;
    }
  }
}

void name_parameters(Entry& entry, const std::vector<Declaration>& declarations) {
  auto& parameters = entry.signature.parameters;
  const Declaration* declared = find_declaration(declarations, entry.spelling, [&](const auto& d) {
    return d.parameters.size() == parameters.size() &&
           !std::ranges::all_of(d.parameters, &std::string::empty);
  });
  for (std::size_t i = 0; declared != nullptr && i < parameters.size(); ++i) {
    parameters[i].name = declared->parameters[i];
  }
}

/// Takes each kernel's type from its name, or with `by_symbol` from the types in its symbol.
Output run_probes(const Nvrtc& nvrtc, const BuildRequest& request,
                  const std::vector<std::string>& options, const std::vector<Entry>& entries,
                  bool by_symbol) {
  std::string text = std::string(probe_source()) + text_of(request) + "\n#line 1 \"<probe>\"\n";
  std::vector<std::string> expressions;
  for (const Entry& entry : entries) {
    const auto& [name, parameters] = entry.spelling;
    const bool spelled = entry.overloaded || (by_symbol && !parameters.empty());
    const std::string pointer = spelled ? "(void (*)" + parameters + ")0" : "&" + name;
    const Probe probe = make_probe(expressions.size(), entry.scope, pointer);
    text += probe.declaration;
    expressions.push_back(probe.expression);
  }
  return run_nvrtc(nvrtc, text, options, expressions);
}

/// Runs the compiler's front end once more, now that the kernels' names are known.
void find_parameters(const Nvrtc& nvrtc, const BuildRequest& request,
                     std::vector<std::string> options, std::vector<Entry>& entries) {
  options.emplace_back("--disable-warnings");
  if (nvrtc.major >= 13) {
    options.emplace_back("--fdevice-syntax-only");
  }
  Output output = run_probes(nvrtc, request, options, entries, false);
  if (!output.compiled) {  // a kernel may share its name with a function that is not one
    output = run_probes(nvrtc, request, options, entries, true);
  }
  if (!output.compiled) {
    throw Error(
        ErrorCode::compile_failed,
        request.source->name + ": cannot read the kernels' parameters:" + tidy_log(output.log));
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i].signature.parameters = read_probe(output.symbols[i]);
  }
}

/// Gives the requested instance an entry under the request's own spelling.
void add_instance(std::vector<Entry>& entries, const BuildRequest& request,
                  const std::string& symbol) {
  const auto found = std::ranges::find(entries, symbol, &Entry::symbol);
  if (found == entries.end()) {
    throw Error(ErrorCode::not_found,
                request.source->name + ": " + request.instance + " is not a __global__ function");
  }
  found->signature.name = request.instance;
  found->spelling.name = request.instance;
}

}  // namespace
}  // namespace cuda

bool has_cuda_compiler() { return cuda::find_nvrtc() != nullptr; }

int oldest_cuda_architecture() { return cuda::compiler().architectures.front(); }

std::string cuda_compiler_identity(int architecture) {
  const cuda::Nvrtc& nvrtc = cuda::compiler();
  std::string own_source(cuda::probe_source());
  for (const cuda::Header& header : cuda::standard_headers()) {
    own_source += header.text;
  }
  return "NVRTC " + std::to_string(nvrtc.major) + "." + std::to_string(nvrtc.minor) + " " +
         cuda::target_for(nvrtc, architecture) + " " + nvrtc.include_folder + " " +
         digest(own_source);
}

Binary compile_cuda(const BuildRequest& request, int architecture) {
  const cuda::Nvrtc& nvrtc = cuda::compiler();
  const Source& source = *request.source;
  const std::vector<std::string> options = cuda::options_for(nvrtc, request, architecture);
  std::vector<std::string> instances;
  if (!request.instance.empty()) {
    instances.push_back(request.instance);
  }
  cuda::Output output = cuda::run_nvrtc(nvrtc, cuda::text_of(request), options, instances);
  if (!output.compiled) {
    const std::string what = instances.empty() ? "" : " with " + request.instance;
    throw Error(ErrorCode::compile_failed,
                source.name + " does not compile" + what + ":" + cuda::tidy_log(output.log));
  }

  std::vector<cuda::Entry> entries = cuda::find_entries(output.ptx);
  const std::vector<cuda::Declaration> declarations = cuda::find_declarations(source.text);
  cuda::name_entries(entries, declarations);
  if (!instances.empty()) {
    cuda::add_instance(entries, request, output.symbols.front());
  }
  if (!entries.empty()) {
    cuda::find_parameters(nvrtc, request, options, entries);
  }

  Binary binary;
  binary.code = std::move(output.cubin.empty() ? output.ptx : output.cubin);
  for (cuda::Entry& entry : entries) {
    cuda::name_parameters(entry, declarations);
    binary.signatures.push_back(std::move(entry.signature));
    binary.notes += entry.symbol + "\n";
  }
  return binary;
}

}  // namespace ceria::detail
