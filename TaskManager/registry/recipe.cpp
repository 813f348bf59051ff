#include "TaskManager/registry/recipe.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/managers.hpp"
#include "TaskManager/base/parallel.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/name_headers.hpp"
#include "TaskManager/registry/variants.hpp"

#include <ceria/detail/thread.hpp>

namespace ceria::detail {
namespace {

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
    const CompilerFlags flags = parse_flags(options.options);
    for (const std::string& macro : options.needs) {
      const auto gives = [&](const Define& define) {
        return name_of(define.name) == name_of(macro);
      };
      if (std::ranges::none_of(options.defines, gives) && std::ranges::none_of(defines, gives) &&
          std::ranges::none_of(flags.defines, gives) && std::ranges::count(undefined, macro) == 0) {
        undefined.push_back(macro);
      }
    }
  }
  return undefined;
}

/// Fills in the variants of one `Implementations`.
class VariantMaker {
 public:
  VariantMaker(const Processors& processors, const Recipe& recipe,
               const std::vector<Define>& defines, Implementations& result)
      : processors_(processors), recipe_(recipe), result_(result) {
    for (const Api api : {Api::opencl, Api::cuda}) {
      const std::optional<SourceEntry>& entry = recipe[side_of(api)].source;
      if (entry && (api == Api::cuda || recipe.symbols.empty())) {
        std::vector<Define> all = entry->options.defines;
        all.insert(all.end(), defines.begin(), defines.end());
        const bool instance = entry->entry.find('<') != std::string::npos;
        const BuildRequest request{entry->source, define_lines(all), entry->options.options,
                                   instance ? entry->entry : "", recipe.symbols};
        files_.push_back({entry->entry,
                          with_named_headers(request, processors.worker_programs.get()),
                          !entry->options.unchecked});
      }
    }
  }

  void make() {
    result_.devices.resize(processors_.devices.size());
    std::vector<Step> first;
    std::vector<Step> spare;
    for (std::size_t index = 0; index < result_.devices.size(); ++index) {
      if (File* file = file_for(index)) {
        file->on_devices = true;
        (stand_in_for(index) != nullptr ? spare : first).push_back({index, file});
      }
    }
    const std::shared_ptr<HostFunction>& own = recipe_[Side::cpu].host;
    in_parallel(first.size() + 1, [&](std::size_t index) {
      index < first.size() ? build(first[index]) : read_files(!own);
    });
    result_.lacks_devices =
        0 != std::erase_if(spare, [&](const Step& step) {
          const Variant& stand_in = *stand_in_for(step.device);
          return stand_in.is_own && stand_in.side == Side::opencl && !recipe_.for_all_devices;
        });
    in_parallel(spare.size(), [&](std::size_t index) { build(spare[index]); });
    share_facts();
    if (own) {
      result_.cpu = host_variant(result_.name, own);
    } else if (!result_.cpu) {
      refuse_wrong_file();
    }
  }

  /// What tells this code from that of other kernels.
  [[nodiscard]] std::string identity() const {
    std::string all = result_.name + (result_.on_workers() != nullptr ? " compiled" : "");
    for (const File& file : files_) {
      const BuildRequest& request = file.request;
      all += request.defines + request.source->text + comma_list(request.options);
    }
    return all;
  }

 private:
  struct File {
    std::string entry;
    BuildRequest request;
    bool checked = true;
    bool on_devices = false;
    Variant read{};  ///< by Ceria's compiler
  };

  struct Step {
    std::size_t device;
    const File* file;
  };

  void build(Step step) {
    result_.devices[step.device] = device_variant(*processors_.accelerators[step.device],
                                                  step.file->entry, step.file->request);
  }

  /// The file that a device is to run, in its own language if there is one. If there is none, this
  /// sets its variant.
  File* file_for(std::size_t index) {
    const Api api = processors_.devices[index].api;
    const auto file =
        std::ranges::find(files_, api, [](const File& f) { return f.request.source->api; });
    Variant& variant = result_.devices[index];
    if (const std::shared_ptr<HostFunction>& host = recipe_[side_of(api)].host) {
      variant = host_variant(result_.name, host);
    } else if (file != files_.end()) {
      return &*file;
    } else if (!files_.empty() && processors_.accelerators[index]->runs_own_code()) {
      return &files_.front();
    } else {
      variant.why_not = text("it has no ", api == Api::cuda ? "CUDA" : "OpenCL", " implementation");
    }
    return nullptr;
  }

  /// Where an OpenCL device's file may run on the same hardware without that driver: on the
  /// workers, or under CUDA. If it does, the device is left closed until a task asks for it.
  [[nodiscard]] const Variant* stand_in_for(std::size_t index) const {
    const Accelerator* twin = processors_.accelerators[index]->twin;
    return processors_.devices[index].type == DeviceType::cpu ? &result_.cpu
           : twin != nullptr && twin->runs_own_code()         ? &result_.devices[twin->index]
                                                              : nullptr;
  }

  /// The compiler reads each file that a device runs, for its facts. The workers get the first that
  /// it takes.
  void read_files(bool for_workers) {
    result_.cpu.why_not = "it has no CPU implementation";
    for (File& file : files_) {
      if (file.on_devices || (for_workers && !result_.cpu)) {
        file.read = worker_variant(processors_.worker_programs.get(), file.entry, file.request);
        file.read.checked = file.checked;
        if (!result_.cpu && (file.read || &file == &files_.front())) {
          result_.cpu = file.read;
        }
      }
    }
  }

  void share_facts() {
    for (std::size_t index = 0; index < result_.devices.size(); ++index) {
      Variant& variant = result_.devices[index];
      for (const File& file : files_) {
        if (variant.kernel != nullptr && variant.side == file.read.side) {
          add_facts(variant, *processors_.accelerators[index], file.read, file.entry, file.request);
          variant.checked = file.checked;
        }
      }
    }
  }

  /// A kernel that the compiler has not found may lie under a condition that holds for NVRTC.
  [[nodiscard]] bool may_be_for_nvrtc(const Variant& refused) const {
    if (refused.side != Side::cuda || refused.why_not_code != ErrorCode::not_found) {
      return false;
    }
    const File& file = files_.front();
    const std::string& code = file.request.source->text;
    return file.request.symbols.empty() && code.find("__CUDA") != std::string::npos &&
           code.find(bare_name(file.entry)) != std::string::npos;
  }

  /// The compiler's verdict on a file stands, unless a driver has taken that.
  void refuse_wrong_file() const {
    const Variant& refused = result_.cpu;
    const auto took_it = [&](const Variant& other) { return other && other.side == refused.side; };
    if (refused.why_not_code != ErrorCode::unsupported && !may_be_for_nvrtc(refused) &&
        std::ranges::none_of(result_.devices, took_it)) {
      throw Error(refused.why_not_code, refused.why_not);
    }
  }

  const Processors& processors_;
  const Recipe& recipe_;
  Implementations& result_;
  std::vector<File> files_;
};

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

std::shared_ptr<const Implementations> build_implementations(const Processors& processors,
                                                             CostModel& costs,
                                                             const std::string& name,
                                                             const Recipe& recipe,
                                                             const std::vector<Define>& defines) {
  // The last to let go may be a task, on any thread. At exit, the drivers may be gone.
  const std::shared_ptr<Implementations> result(new Implementations, [](Implementations* unused) {
    if (!process_exiting() ||
        std::ranges::all_of(unused->devices, [](const Variant& v) { return !v.program; })) {
      destroy_later(std::unique_ptr<Implementations>(unused));
    }
  });
  result->name = name;
  result->has_symbols = !recipe.symbols.empty();
  result->undefined = undefined_macros(recipe, defines);
  if (!result->undefined.empty()) {
    return result;
  }
  for (const Side side : {Side::cpu, Side::opencl, Side::cuda}) {
    if (recipe[side].host || recipe[side].source) {
      result->sides.push_back(side);
    }
  }
  VariantMaker maker(processors, recipe, defines, *result);
  maker.make();
  const auto add_distinct = [&](const Variant& variant) {
    if (variant &&
        std::none_of(result->distinct.begin(), result->distinct.end(),
                     [&](const Variant* other) { return same_parameters(*other, variant); })) {
      result->distinct.push_back(&variant);
    }
  };
  std::for_each(result->devices.begin(), result->devices.end(), add_distinct);
  // Macros may give the workers other parameters than a driver, whose tasks that must not concern.
  if (result->on_workers() == nullptr || result->distinct.empty()) {
    add_distinct(result->cpu);
  }
  const auto is_like_workers = [&](const Variant& other) {
    return !other ||
           (!other.host && other.why_not_cut.empty() && same_parameters(other, result->cpu));
  };
  result->is_same_everywhere = result->on_workers() != nullptr &&
                               !result->on_workers()->facts.talks &&
                               std::ranges::all_of(result->devices, is_like_workers);
  result->cost = costs.find(maker.identity() + define_lines(defines));
  return result;
}

}  // namespace ceria::detail
