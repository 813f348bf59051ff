#include "TaskManager/kernel/recipe.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/kernel/number.hpp"
#include "TaskManager/support/text.hpp"

#include <thread>

namespace ceria::detail {
namespace {

const DeviceKernel& find_kernel(const Program& program, const SourceEntry& entry) {
  std::vector<std::string> names;
  const DeviceKernel* found = nullptr;
  for (const auto& kernel : program.kernels) {
    if (kernel->signature.name == entry.entry) {
      if (found != nullptr) {
        throw Error(ErrorCode::invalid_argument,
                    text(entry.source->name, " has several kernels named ", entry.entry,
                         "; give each its own name"));
      }
      found = kernel.get();
    }
    names.push_back(kernel->signature.name);
  }
  if (found == nullptr) {
    throw Error(ErrorCode::not_found,
                text(entry.source->name, " has no kernel named \"", entry.entry, "\"; it has ",
                     names.empty() ? "none" : comma_list(names)));
  }
  return *found;
}

Variant compile_variant(Accelerator& device, const SourceEntry& entry,
                        const BuildRequest& request) {
  Variant variant;
  variant.side = side_of(device.info().api);
  variant.title = text(entry.source->name, ": ", entry.entry);
  try {
    device.open();
    variant.program = device.build(request);
  } catch (const Error& error) {
    // What is wrong with the source is wrong everywhere; the rest concerns this device alone.
    if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::device_lost &&
        error.code() != ErrorCode::device_error && error.code() != ErrorCode::out_of_memory) {
      throw;
    }
    variant.why_not = error.what();
    variant.why_not_code = error.code();
    return variant;
  }
  variant.kernel = &find_kernel(*variant.program, entry);
  variant.signature = &variant.kernel->signature;
  for (const Parameter& parameter : variant.signature->parameters) {
    if (parameter.kind == Parameter::Kind::unsupported) {
      throw Error(
          ErrorCode::unsupported,
          text(variant.title, ": parameter ", parameter.name, " is of type ", parameter.type_name,
               ", and images, samplers and pipes are not supported; use a buffer"));
    }
  }
  return variant;
}

Variant host_variant(const std::string& name, const std::shared_ptr<HostFunction>& host) {
  constexpr std::array sides{"CPU implementation", "opencl_call", "cuda_call"};
  Variant variant;
  variant.side = host->implementation.side;
  variant.title = text("the ", sides.at(static_cast<std::size_t>(variant.side)), " of ", name);
  variant.host = host;
  variant.signature = &host->signature;
  return variant;
}

bool same_parameters(const Variant& left, const Variant& right) {
  const auto key = [](const Parameter& p) {
    return std::tuple(p.kind, p.type.scalar, p.type.lanes, p.type.size, p.is_const);
  };
  const std::vector<Parameter>& a = left.signature->parameters;
  const std::vector<Parameter>& b = right.signature->parameters;
  return left.side == right.side &&
         std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](const Parameter& x, const Parameter& y) { return key(x) == key(y); });
}

/// The macros that the recipe's files need, and that neither their options nor `defines` give.
std::vector<std::string> undefined_macros(const Recipe& recipe,
                                          const std::vector<Define>& defines) {
  const auto name_of = [](std::string_view macro) { return macro.substr(0, macro.find('(')); };
  std::vector<std::string> undefined;
  for (const Recipe::Part& part : recipe.parts) {
    if (!part.source) {
      continue;
    }
    const KernelOptions& options = part.source->options;
    for (const std::string& macro : options.needs) {
      const auto gives = [&](const Define& define) {
        return name_of(define.name) == name_of(macro);
      };
      if (std::ranges::none_of(options.defines, gives) && std::ranges::none_of(defines, gives) &&
          std::ranges::count(undefined, macro) == 0) {
        undefined.push_back(macro);
      }
    }
  }
  return undefined;
}

}  // namespace

void SourceEntry::load() {
  source = std::make_shared<const Source>(text ? make_source(*text, "<source>", options)
                                               : load_source(file, options));
}

std::shared_ptr<HostFunction> make_host_function(HostImplementation implementation) {
  Signature signature;
  for (const HostParameter& given : implementation.parameters) {
    Parameter& parameter = signature.parameters.emplace_back();
    parameter.kind = given.buffer ? Parameter::Kind::buffer : Parameter::Kind::value;
    parameter.type = given.type;
    parameter.is_const = given.is_const;
  }
  return std::make_shared<HostFunction>(
      HostFunction{std::move(implementation), std::move(signature)});
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& step) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        step(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min<std::size_t>(count, std::thread::hardware_concurrency())) {
      threads.emplace_back(work);
    }
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
}

std::unique_ptr<Implementations> build_implementations(Core& core, const std::string& name,
                                                       const Recipe& recipe,
                                                       const std::vector<Define>& defines) {
  auto result = std::make_unique<Implementations>();
  result->name = name;
  result->undefined = undefined_macros(recipe, defines);
  if (!result->undefined.empty()) {
    return result;
  }
  result->devices.resize(core.accelerators.size());
  if (recipe[Side::cpu].host) {
    result->cpu = host_variant(name, recipe[Side::cpu].host);
  }
  std::string identity = name;
  std::array<BuildRequest, 2> requests;
  for (const Api api : {Api::opencl, Api::cuda}) {
    if (const std::optional<SourceEntry>& entry = recipe[side_of(api)].source) {
      std::vector<Define> all = entry->options.defines;
      all.insert(all.end(), defines.begin(), defines.end());
      const bool instance = entry->entry.find('<') != std::string::npos;
      BuildRequest& request = requests.at(static_cast<std::size_t>(api));
      request = {entry->source, define_lines(all), entry->options.options,
                 instance ? entry->entry : ""};
      identity += request.defines + entry->source->text + comma_list(request.options);
    }
  }
  std::vector<std::size_t> to_compile;
  for (std::size_t index = 0; index < result->devices.size(); ++index) {
    const Api api = core.devices[index].api;
    const Recipe::Part& part = recipe[side_of(api)];
    if (part.host) {
      result->devices[index] = host_variant(name, part.host);
    } else if (part.source) {
      to_compile.push_back(index);
    } else {
      result->devices[index].why_not =
          text("it has no ", api == Api::cuda ? "CUDA" : "OpenCL", " implementation");
    }
  }
  in_parallel(to_compile.size(), [&](std::size_t turn) {
    const std::size_t index = to_compile[turn];
    const Api api = core.devices[index].api;
    result->devices[index] =
        compile_variant(*core.accelerators[index], *recipe[side_of(api)].source,
                        requests.at(static_cast<std::size_t>(api)));
  });

  const auto add_distinct = [&](const Variant& variant) {
    if (variant &&
        std::none_of(result->distinct.begin(), result->distinct.end(),
                     [&](const Variant* other) { return same_parameters(*other, variant); })) {
      result->distinct.push_back(&variant);
    }
  };
  std::for_each(result->devices.begin(), result->devices.end(), add_distinct);
  add_distinct(result->cpu);
  result->cost = &core.costs.find(identity + define_lines(defines));
  return result;
}

}  // namespace ceria::detail
