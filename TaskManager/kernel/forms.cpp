#include "TaskManager/kernel/forms.hpp"

#include "TaskManager/kernel/piece_source.hpp"

namespace ceria::detail {

const DeviceKernel& Forms::build(Form& form, const BuildRequest& request) const {
  form.program = build_(request);
  if (form.program->refusal) {
    throw Error(*form.program->refusal);
  }
  return find_kernel(*form.program, plain_.signature.name, request);
}

template <class MakeRequest>
const DeviceKernel& Forms::get(Form& form, MakeRequest make_request) {
  if (const DeviceKernel* kernel = form.kernel.load(std::memory_order_acquire)) {
    return *kernel;
  }
  const Guard lock(form.mutex);
  if (form.refusal) {
    throw Error(*form.refusal);
  }
  if (form.kernel != nullptr) {
    return *form.kernel;
  }
  try {
    BuildRequest request = make_request();
    const DeviceKernel* kernel = &build(form, request);
    // Checks take registers, but must not cost a kernel the groups that it could have without.
    if (request.checks != Checks::none &&
        kernel->signature.max_group_size < plain_.signature.max_group_size) {
      request.group_size = plain_.signature.max_group_size;
      kernel = &build(form, request);
    }
    form.kernel.store(kernel, std::memory_order_release);
    return *kernel;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::compile_failed) {  // others may pass
      form.refusal = error;
    }
    throw;
  }
}

const CompiledKernel& Forms::with(Checks checks) {
  const auto checked = [&] {
    BuildRequest request = request_;
    request.checks = checks;
    return request;
  };
  const auto& kernel = static_cast<const CompiledKernel&>(
      checks == Checks::none ? plain_ : get(checks == Checks::all ? all_ : indirect_, checked));
  if (!kernel.why_not.empty()) {
    throw Error(ErrorCode::unsupported, kernel.why_not);
  }
  return kernel;
}

const DeviceKernel& Forms::for_pieces(const CompiledKernel& read) {
  return get(pieces_, [&] { return request_for_pieces(request_, read); });
}

}  // namespace ceria::detail
