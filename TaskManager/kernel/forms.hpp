#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

#include <atomic>
#include <functional>
#include <map>

namespace ceria::detail {

/// Compiles for one processor, or finds the program in the cache.
using Build = std::function<std::shared_ptr<const Program>(const BuildRequest&)>;

/// The other forms of a file's kernel on one processor. Each is built when a task first needs it,
/// and the call throws if that fails. Any thread may call.
class Forms {
 public:
  struct Key {
    Checks checks = Checks::none;  ///< only for a kernel of Ceria's own compiler
    bool for_pieces = false;       ///< only for a driver's; see `driver_forms.hpp`
    LateForm late{};

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  /// `plain` is what `build` has made of `request`, and `read` what Ceria's compiler has.
  Forms(Build build, BuildRequest request, const DeviceKernel& plain, const CompiledKernel& read)
      : build_(std::move(build)), request_(std::move(request)), plain_(plain), read_(read) {}

  const DeviceKernel& get(const Key& key);

 private:
  struct Form {
    Mutex mutex;  ///< guards the rest until `kernel` is set, after which nothing changes
    std::atomic<const DeviceKernel*> kernel{nullptr};
    std::shared_ptr<const Program> program;
    std::optional<Error> refusal;
  };

  const DeviceKernel& build(Form& form, const BuildRequest& request) const;
  const DeviceKernel& build_own(Form& form, const Key& key) const;
  const DeviceKernel& build_for_driver(Form& form, const Key& key) const;

  const Build build_;
  const BuildRequest request_;
  const DeviceKernel& plain_;
  const CompiledKernel& read_;
  Guarded<std::map<Key, Form>> forms_;
};

}  // namespace ceria::detail
