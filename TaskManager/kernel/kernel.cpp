#include "TaskManager/core.hpp"
#include "TaskManager/kernel/registry.hpp"
#include "TaskManager/support/text.hpp"

#include <ceria/kernel.hpp>

namespace ceria {
namespace {

detail::KernelFamily& family_of(const Kernel& kernel) {
  if (!kernel) {
    throw Error(ErrorCode::invalid_state, "this Kernel is empty; get one from register_task");
  }
  return *kernel.state()->family;
}

detail::KernelFamily& live_family_of(const Kernel& kernel) {
  detail::KernelFamily& family = family_of(kernel);
  family.core.check_usable();
  return family;
}

}  // namespace

const detail::Implementations& detail::implementations_of(const Kernel& kernel, const Core& core) {
  if (&family_of(kernel).core != &core) {
    throw Error(ErrorCode::invalid_argument,
                kernel.name() + " is registered with another TaskManager");
  }
  const Implementations& current = *kernel.state()->current.load(std::memory_order_acquire);
  if (!current.undefined.empty()) [[unlikely]] {
    throw Error(
        ErrorCode::invalid_argument,
        text(current.name, " needs a value for ", comma_list(current.undefined),
             "; submit the kernel that with({{\"", current.undefined[0], "\", ...}}) returns"));
  }
  return current;
}

Kernel& Kernel::add(const std::filesystem::path& file, std::string_view entry,
                    const KernelOptions& options) {
  live_family_of(*this).add({file, std::nullopt, std::string(entry), options});
  return *this;
}

Kernel& Kernel::add_source(std::string_view text, std::string_view entry,
                           const KernelOptions& options) {
  live_family_of(*this).add({{}, std::string(text), std::string(entry), options});
  return *this;
}

Kernel& Kernel::add(detail::HostImplementation implementation) {
  live_family_of(*this).add(*state_, std::move(implementation));
  return *this;
}

Kernel Kernel::with(const std::vector<Define>& defines) const {
  detail::KernelFamily& family = live_family_of(*this);
  std::vector<Define> all = state_->defines;
  all.insert(all.end(), defines.begin(), defines.end());
  return detail::handle_to(family.member(all));
}

void Kernel::reload() { live_family_of(*this).reload(); }

const std::string& Kernel::name() const { return family_of(*this).name; }

}  // namespace ceria
