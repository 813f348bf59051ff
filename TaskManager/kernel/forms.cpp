#include "TaskManager/kernel/forms.hpp"

#include "TaskManager/kernel/driver_forms.hpp"

namespace ceria::detail {

const DeviceKernel& Forms::build(Form& form, const BuildRequest& request) const {
  form.program = build_(request);
  return find_kernel(*form.program, plain_.signature.name, request);
}

const DeviceKernel& Forms::build_own(Form& form, const Key& key) const {
  BuildRequest request = request_;
  request.checks = key.checks;
  request.late = key.late;
  const DeviceKernel* kernel = &build(form, request);
  // A form takes registers, but must not cost a kernel the groups that it could have without.
  if (kernel->signature.max_group_size < plain_.signature.max_group_size) {
    request.group_size = plain_.signature.max_group_size;
    kernel = &build(form, request);
  }
  if (!kernel->why_not.empty()) {
    throw Error(ErrorCode::unsupported, kernel->why_not);
  }
  return *kernel;
}

const DeviceKernel& Forms::build_for_driver(Form& form, const Key& key) const {
  if (key.for_pieces) {
    return build(form, request_for_pieces(request_, read_));
  }
  const DeviceKernel& kernel = build(form, request_for_late(request_, read_, key.late));
  if (kernel.signature.parameters.size() <= plain_.signature.parameters.size() ||
      kernel.signature.max_group_size < plain_.signature.max_group_size) {
    throw Error(ErrorCode::unsupported,
                "the driver's code for this form is not as it was asked for");
  }
  return kernel;
}

const DeviceKernel& Forms::get(const Key& key) {
  if (key == Key{}) {
    return plain_;
  }
  Form& form = (*forms_.lock())[key];
  if (const DeviceKernel* kernel = form.kernel.load(std::memory_order_acquire)) {
    return *kernel;
  }
  const Guard lock(form.mutex);
  if (form.refusal) {
    throw Error(*form.refusal);
  }
  try {
    if (form.kernel == nullptr) {
      form.kernel = &plain_ == &read_ ? &build_own(form, key) : &build_for_driver(form, key);
    }
    return *form.kernel;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::compile_failed) {  // others may pass
      form.refusal = error;
    }
    throw;
  }
}

}  // namespace ceria::detail
