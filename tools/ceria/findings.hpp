#pragma once

#include "TaskManager/kernel/compiled_kernel.hpp"

#include <string>
#include <vector>

/// What `ceria check` finds. Each `why_` is empty unless there is a "no" to explain.
namespace ceria::tool {

struct KernelFindings {
  /// `read` is the same kernel as Ceria's compiler has it, or null with a reason.
  KernelFindings(detail::Signature described, bool is_drivers, const detail::CompiledKernel* read,
                 const std::string& why_unread);

  detail::Signature signature;
  std::string why_not_run;
  std::string needs;  ///< what a task must give beside the arguments
  bool by_driver;     ///< it is not Ceria that compiles it
  bool has_facts;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  std::string why_unchecked;
  std::string why_not_cut;
  std::string sample;  ///< a task that can be cut
};

struct ProcessorFindings {
  std::string id;  ///< "workers", or a device's
  std::string title;
  std::string why_not_run{};  ///< of the whole file
  std::vector<KernelFindings> kernels{};
};

inline constexpr const char* workers_id = "workers";

void print_findings(const std::vector<ProcessorFindings>& all, Api language);
void print_findings_as_json(const std::vector<ProcessorFindings>& all, Api language);

}  // namespace ceria::tool
