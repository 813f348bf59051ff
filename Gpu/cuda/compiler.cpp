#include "Gpu/cuda/compiler.hpp"

#include "Gpu/cuda/declarations.hpp"
#include "Gpu/cuda/mangling.hpp"
#include "Gpu/cuda/notes.hpp"
#include "Gpu/cuda/nvcc.hpp"
#include "Gpu/cuda/probe.hpp"
#include "Gpu/cuda/standard_headers.hpp"
#include "Gpu/cuda/toolkit.hpp"
#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <algorithm>

namespace ceria::detail {
namespace cuda {
namespace {

constexpr std::size_t max_block_size = 1024;

/// A kernel of the compiled code.
struct Entry : Contents::Kernel {
  KernelName spelling;
  std::string scope{};  ///< where the source declares an `extern "C"` kernel, as in "a::b::"
  bool overloaded = false;
  bool is_typed = false;  ///< its symbol tells all about its parameters
};

/// Whether the toolkit's libraries or the compiler have put it there.
bool is_toolkits(const std::string& name) {
  return name.starts_with("cub::") || name.starts_with("thrust::") || name.starts_with("cuda::") ||
         name.starts_with("__cudart") || name.starts_with("__ceria") || name.starts_with('$');
}

std::vector<Entry> entries_of(const Contents& contents) {
  std::vector<Entry> entries;
  for (const Contents::Kernel& kernel : contents.kernels) {
    Entry entry{kernel, read_symbol(kernel.symbol)};
    entry.is_typed = take_types(entry.spelling, entry.signature.parameters);
    std::size_t& most = entry.signature.max_group_size;
    most = most == 0 ? max_block_size : most;
    if (!is_toolkits(entry.spelling.name)) {
      entries.push_back(std::move(entry));
    }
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

Output run_probes(const Compilation& compilation, const std::vector<Probe>& probes) {
  std::string declarations;
  std::vector<std::string> expressions;
  for (const Probe& probe : probes) {
    declarations += probe.declaration;
    expressions.push_back(probe.expression);
  }
  return compilation.look_up(probe_source(), declarations, expressions);
}

/// Asks the compiler for the types that symbols do not tell. Kernels that it cannot be asked about,
/// as for a type that has no name, keep what their code tells.
void find_parameters(const Compilation& compilation, std::vector<Entry>& entries) {
  // A kernel may share its name with a function that is not one; then its symbol must do.
  for (const bool by_symbol : {false, true}) {
    std::vector<Probe> probes;
    std::vector<Entry*> asked;
    for (Entry& entry : entries) {
      const auto& [name, parameters] = entry.spelling;
      const bool spelled = entry.overloaded || (by_symbol && !parameters.empty());
      if (!entry.is_typed) {
        probes.push_back(make_probe(probes.size(), entry.scope,
                                    spelled ? "(void (*)" + parameters + ")0" : "&" + name));
        asked.push_back(&entry);
      }
    }
    const Output output = probes.empty() ? Output() : run_probes(compilation, probes);
    for (std::size_t index = 0; index < output.symbols.size(); ++index) {
      asked[index]->signature.parameters = read_probe(output.symbols[index]);
      asked[index]->is_typed = true;
    }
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

/// Fills in the notes' variables, and returns a parameter for each that the request gives.
/// `compilation` is null for a compiled file.
std::vector<Parameter> find_variables(const Contents& contents, const BuildRequest& request,
                                      const Compilation* compilation, Notes& notes) {
  const auto name_of = [](const Contents::Variable& variable) { return demangle(variable.symbol); };
  for (const Contents::Variable& variable : contents.variables) {
    // The rest are a function's own, its guards, and tables of virtual functions.
    const bool has_name = !variable.symbol.starts_with("_ZZ") &&
                          !variable.symbol.starts_with("_ZG") &&
                          !variable.symbol.starts_with("_ZT");
    if (const std::string name = name_of(variable); has_name && !is_toolkits(name)) {
      notes.variables.push_back(name);
    }
  }
  check_symbols(notes.variables, request);
  std::vector<Probe> probes;
  for (const std::string& name : request.symbols) {
    probes.push_back(make_variable_probe(probes.size(), name));
  }
  const bool can_ask = compilation != nullptr && !probes.empty();
  const Output types = can_ask ? run_probes(*compilation, probes) : Output();
  if (can_ask && !types.compiled) {
    throw Error(ErrorCode::compile_failed,
                request.source->name + ": cannot read the symbols' types:" + types.log);
  }
  std::vector<Parameter> parameters;
  for (const std::string& name : request.symbols) {
    const Contents::Variable& variable = *std::ranges::find(contents.variables, name, name_of);
    Parameter parameter = can_ask ? read_probe(types.symbols[parameters.size()]).at(0)
                                  : Parameter{Parameter::Kind::buffer, "", "void", {}};
    if (parameter.is_const) {  // its uses may have become its value
      std::erase(notes.variables, name);
    }
    parameter.name = name;
    parameter.is_const = variable.is_constant;
    parameters.push_back(parameter);
    notes.given.push_back({variable.symbol, variable.bytes});
  }
  return parameters;
}

/// A variable that the kernel would find zero, since neither the file nor the task sets it.
std::string find_unfilled(const Entry& entry, const BuildRequest& request) {
  for (const std::string& symbol : entry.zeros) {
    std::string name = demangle(symbol);
    if (std::ranges::count(request.symbols, name) == 0 && !is_toolkits(name) &&
        (request.source->is_compiled ||
         declares_without_value(request.source->text, bare_name(name)))) {
      return name;
    }
  }
  return {};
}

Binary make_binary(std::string code, const Contents& contents, std::vector<Entry>& entries,
                   const BuildRequest& request, const Compilation* compilation) {
  Notes notes;
  const std::vector<Parameter> given = find_variables(contents, request, compilation, notes);
  Binary binary{std::move(code), {}, {}};
  for (Entry& entry : entries) {
    entry.signature.parameters.insert(entry.signature.parameters.end(), given.begin(), given.end());
    binary.signatures.push_back(std::move(entry.signature));
    notes.kernels.push_back({entry.symbol, find_unfilled(entry, request)});
  }
  notes.stamp = compilation != nullptr ? compilation->output.stamp : Stamp();
  binary.notes = write_notes(notes);
  return binary;
}

Binary compile_source(const BuildRequest& request, int architecture) {
  const Compilation compilation(request, architecture);
  const Output& output = compilation.output;
  const Contents contents = read_ptx(output.ptx);
  std::vector<Entry> entries = entries_of(contents);
  const std::vector<Declaration> declarations = find_declarations(request.source->text);
  name_entries(entries, declarations);
  if (!request.instance.empty()) {
    add_instance(entries, request, output.symbols.front());
  }
  find_parameters(compilation, entries);
  for (Entry& entry : entries) {
    name_parameters(entry, declarations);
  }
  return make_binary(output.code.empty() ? output.ptx : output.code, contents, entries, request,
                     &compilation);
}

Binary describe_compiled(const BuildRequest& request, const ImageReader& read_image) {
  const Source& file = *request.source;
  if (!request.defines.empty() || !request.options.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        file.name +
            " is compiled already, so defines and options would do nothing; give them to nvcc");
  }
  const bool is_image = is_whole_image(file.text, file.name);
  if (is_image && !read_image) {
    throw Error(ErrorCode::unsupported,
                file.name + " is machine code, which only a CUDA device's driver can read");
  }
  if (!is_image && (file.text.find(".version") == std::string::npos ||
                    file.text.find('\0') != std::string::npos)) {
    throw Error(ErrorCode::compile_failed,
                file.name + " is not what nvcc makes with -ptx, -cubin or -fatbin");
  }
  const Contents contents = is_image ? read_image(request) : read_ptx(file.text);
  if (contents.is_cut_short) {
    refuse_cut_short(file.name);
  }
  std::vector<Entry> entries = entries_of(contents);
  name_entries(entries, {});
  const auto without_blanks = [](std::string name) {
    std::erase(name, ' ');
    return name;
  };
  for (Entry& entry : entries) {
    if (without_blanks(entry.signature.name) == without_blanks(request.instance)) {
      entry.signature.name = request.instance;
    }
  }
  return make_binary(file.text, contents, entries, request, nullptr);
}

}  // namespace
}  // namespace cuda

bool has_cuda_compiler() { return cuda::find_nvrtc() != nullptr; }

int oldest_cuda_architecture() { return cuda::need_nvrtc().architectures.front(); }

std::string cuda_compiler_identity(int architecture) {
  std::string own_source(cuda::probe_source());
  for (const cuda::Header& header : cuda::standard_headers()) {
    own_source += header.text;
  }
  const cuda::Nvrtc* nvrtc = cuda::find_nvrtc();
  return text(nvrtc != nullptr
                  ? text("NVRTC ", nvrtc->major, ".", nvrtc->minor, " ", nvrtc->include_folder)
                  : "no NVRTC",
              " sm_", architecture, " ", digest(own_source));
}

Binary compile_cuda(const BuildRequest& request, int architecture, const ImageReader& read_image) {
  return request.source->is_compiled ? cuda::describe_compiled(request, read_image)
                                     : cuda::compile_source(request, architecture);
}

Program describe_cuda(const Binary& binary) {
  cuda::Notes notes = cuda::read_notes(binary.notes);
  Program program;
  for (std::size_t index = 0; index < binary.signatures.size(); ++index) {
    DeviceKernel& kernel = *program.kernels.emplace_back(std::make_unique<DeviceKernel>());
    kernel.signature = binary.signatures[index];
    auto parameter = kernel.signature.parameters.end() - std::ssize(notes.given);
    for (const cuda::Notes::Given& given : notes.given) {
      parameter++->variable_bytes = given.bytes;
    }
    if (const std::string& name = notes.kernels.at(index).unfilled; !name.empty()) {
      kernel.why_not =
          text(kernel.signature.name, " reads the __constant__ variable ", name,
               ", which has no value; give it a buffer with ceria::symbol(\"", name, "\", ...)");
    }
  }
  program.variables = std::move(notes.variables);
  if (!notes.stamp.digest.empty()) {
    program.is_current = [stamp = std::move(notes.stamp)] { return cuda::is_current(stamp); };
  }
  return program;
}

}  // namespace ceria::detail
