#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

#include <atomic>
#include <functional>

namespace ceria::detail {

/// Compiles for one processor, or finds the program in the cache.
using Build = std::function<std::shared_ptr<const Program>(const BuildRequest&)>;

/// The other forms of a file's kernel on one processor. Each is built when a task first needs it,
/// and the call throws if that fails. Any thread may call.
class Forms {
 public:
  /// `plain` is what `build` has made of `request`.
  Forms(Build build, BuildRequest request, const DeviceKernel& plain)
      : build_(std::move(build)), request_(std::move(request)), plain_(plain) {}

  /// For a kernel of Ceria's own compiler.
  const CompiledKernel& with(Checks checks);
  /// For a driver's, which Ceria's compiler has `read`. See `request_for_pieces`.
  const DeviceKernel& for_pieces(const CompiledKernel& read);

 private:
  struct Form {
    Mutex mutex;  ///< guards the rest until `kernel` is set, after which nothing changes
    std::atomic<const DeviceKernel*> kernel{nullptr};
    std::shared_ptr<const Program> program;
    std::optional<Error> refusal;
  };

  template <class MakeRequest>
  const DeviceKernel& get(Form& form, MakeRequest make_request);
  const DeviceKernel& build(Form& form, const BuildRequest& request) const;

  const Build build_;
  const BuildRequest request_;
  const DeviceKernel& plain_;
  Form indirect_, all_, pieces_;
};

}  // namespace ceria::detail
