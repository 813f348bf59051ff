#include "TaskManager/api/core.hpp"
#include "TaskManager/base/garbage.hpp"
#include "TaskManager/run/candidates.hpp"

#include <ceria/kernel.hpp>

namespace ceria {
namespace {

/// Calls `change(KernelFamily&)`, while the manager cannot end.
template <class Change>
auto with_family(const Kernel& kernel, Change change) {
  return detail::public_call([&] {
    detail::KernelFamily& family = detail::family_of(kernel);
    const detail::Core::Use use(core_of(*family.manager));
    detail::collect_garbage();  // what earlier changes have replaced
    return change(family);
  });
}

}  // namespace

Kernel& Kernel::add(const std::filesystem::path& file, std::string_view entry,
                    const KernelOptions& options) {
  with_family(*this, [&](detail::KernelFamily& family) {
    family.add({file, std::nullopt, std::string(entry), options});
  });
  return *this;
}

Kernel& Kernel::add_source(std::string_view text, std::string_view entry,
                           const KernelOptions& options) {
  with_family(*this, [&](detail::KernelFamily& family) {
    family.add({{}, std::string(text), std::string(entry), options});
  });
  return *this;
}

Kernel& Kernel::add(detail::HostImplementation implementation) {
  with_family(
      *this, [&](detail::KernelFamily& family) { family.add(*state_, std::move(implementation)); });
  return *this;
}

Kernel Kernel::with(const std::vector<Define>& defines) const {
  return with_family(*this, [&](detail::KernelFamily& family) {
    std::vector<Define> all = state_->defines;
    all.insert(all.end(), defines.begin(), defines.end());
    return family.member(all);
  });
}

void Kernel::reload() {
  with_family(*this, [](detail::KernelFamily& family) { family.reload(); });
}

std::size_t Kernel::max_group_size(Target target) const {
  return with_family(*this, [&](detail::KernelFamily& family) {
    const detail::Processors& processors = core_of(*family.manager).processors;
    const bool for_all = detail::may_ask_for_spare_device({.target = target}, processors);
    return largest_common_group(*implementations_of(*this, *family.manager, for_all), target,
                                processors);
  });
}

const std::string& Kernel::name() const { return detail::family_of(*this).name; }

}  // namespace ceria
