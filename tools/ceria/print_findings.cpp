#include "TaskManager/base/text.hpp"
#include "tools/ceria/findings.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

namespace ceria::tool {
namespace {

using detail::Parameter;

std::string type_of(const Parameter& parameter, Api api) {
  const std::string& name = parameter.type_name;
  if (parameter.kind == Parameter::Kind::local || parameter.constant_memory) {
    return (parameter.constant_memory ? "constant " : "local ") + name + "*";
  }
  if (parameter.kind == Parameter::Kind::buffer) {
    return detail::text(api == Api::opencl ? "global " : "", parameter.is_const ? "const " : "",
                        name, "*");
  }
  return name;
}

void print_signature(const detail::Signature& kernel, Api api) {
  std::vector<std::string> declarations;
  for (const Parameter& parameter : kernel.parameters) {
    declarations.push_back(type_of(parameter, api) + (parameter.name.empty() ? "" : " ") +
                           parameter.name);
  }
  std::cout << "  " << kernel.name << '(' << detail::comma_list(declarations) << ")\n";
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.variable_bytes != 0) {
      std::cout << "    " << parameter.name << " is a symbol of " << parameter.variable_bytes
                << " bytes\n";
    }
    if (parameter.kind < Parameter::Kind::unsupported &&
        parameter.type.scalar == detail::Scalar::none && parameter.type.size != 0) {
      std::cout << "    " << parameter.name << ": " << parameter.type_name << " has "
                << parameter.type.size << " bytes\n";
    }
  }
  if (const auto& [x, y, z] = kernel.required_group; x != 0) {
    std::cout << "    requires groups of " << x << " x " << y << " x " << z << '\n';
  }
}

/// What holds wherever the facts do is said once, with the workers.
void print_kernel(const KernelFindings& kernel, Api api, bool on_workers) {
  print_signature(kernel.signature, api);
  if (!kernel.why_not_run.empty()) {
    std::cout << "    does not run here: " << kernel.why_not_run << '\n';
    return;
  }
  if (!kernel.needs.empty()) {
    std::cout << "    " << kernel.needs << '\n';
  }
  if (!kernel.has_facts) {
    std::cout << "    is neither checked nor cut: " << kernel.why_unchecked << '\n';
    return;
  }
  if (!on_workers) {
    std::cout << (kernel.by_driver
                      ? "    is checked only at submission, since the driver compiles it\n"
                      : "    is compiled by Ceria, and checked as on the workers\n")
              << (kernel.why_not_cut.empty() ? ""
                                             : "    cannot be cut: " + kernel.why_not_cut + '\n');
    return;
  }
  const auto list = [](const std::vector<std::string>& names) {
    return names.empty() ? "nothing" : detail::comma_list(names);
  };
  std::cout << "    reads " << list(kernel.reads) << "; writes " << list(kernel.writes) << '\n'
            << (kernel.why_unchecked.empty() ? "    is checked"
                                             : "    is not fully checked: " + kernel.why_unchecked)
            << '\n'
            << (kernel.why_not_cut.empty() ? "    can be cut, as for " + kernel.sample
                                           : "    cannot be cut: " + kernel.why_not_cut)
            << '\n';
}

nlohmann::ordered_json answer(const std::string& why_not) {
  return why_not.empty() ? nlohmann::ordered_json{{"yes", true}}
                         : nlohmann::ordered_json{{"yes", false}, {"why", why_not}};
}

nlohmann::ordered_json describe(const KernelFindings& kernel, Api api) {
  nlohmann::ordered_json found{{"name", kernel.signature.name},
                               {"parameters", nlohmann::ordered_json::array()},
                               {"runs", answer(kernel.why_not_run)},
                               {"checked", answer(kernel.why_unchecked)},
                               {"can_be_cut", answer(kernel.why_not_cut)}};
  for (const Parameter& parameter : kernel.signature.parameters) {
    found["parameters"].push_back({{"name", parameter.name},
                                   {"type", type_of(parameter, api)},
                                   {"bytes", parameter.type.size}});
  }
  if (!kernel.needs.empty()) {
    found["needs"] = kernel.needs;
  }
  if (kernel.has_facts) {
    found["checked"]["as_it_runs"] = !kernel.by_driver;
    found["reads"] = kernel.reads;
    found["writes"] = kernel.writes;
  }
  return found;
}

}  // namespace

void print_findings(const std::vector<ProcessorFindings>& all, Api language) {
  for (const ProcessorFindings& processor : all) {
    std::cout << processor.title << '\n';
    if (processor.kernels.empty()) {
      std::cout << (processor.why_not_run.empty()
                        ? (language == Api::cuda ? "  no kernels; a template needs --instance"
                                                 : "  no kernels")
                        : "  cannot run this file: " + processor.why_not_run)
                << '\n';
    }
    for (const KernelFindings& kernel : processor.kernels) {
      print_kernel(kernel, language, processor.id == workers_id);
    }
  }
}

void print_findings_as_json(const std::vector<ProcessorFindings>& all, Api language) {
  auto processors = nlohmann::ordered_json::array();
  for (const ProcessorFindings& processor : all) {
    auto kernels = nlohmann::ordered_json::array();
    for (const KernelFindings& kernel : processor.kernels) {
      kernels.push_back(describe(kernel, language));
    }
    processors.push_back({{"processor", processor.id},
                          {"takes_file", answer(processor.why_not_run)},
                          {"kernels", kernels}});
  }
  // A compiler's messages quote the source, which may hold any bytes.
  std::cout << processors.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace ceria::tool
