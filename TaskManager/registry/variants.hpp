#pragma once

#include "TaskManager/device/processors.hpp"

/// Making a kernel's implementation for one processor. `entry` names a kernel of the request's
/// file.
namespace ceria::detail {

/// By Ceria's own compiler if the device runs its code and that takes the kernel, and else by the
/// driver's. Throws if that finds the file at fault. What concerns this device alone goes into
/// `why_not`.
Variant device_variant(Accelerator& device, const std::string& entry, const BuildRequest& request);

/// Every fault goes into `why_not`: a driver may take a file that Ceria's compiler does not.
/// `programs` is null in a build without that.
Variant worker_variant(ProgramCache* programs, const std::string& entry,
                       const BuildRequest& request);

/// Gives a driver's variant the facts that the compiler has `read` in the same file for the
/// workers, if they hold for what the driver sees. Any variant may be cut only if they do.
/// The driver builds the file again if <ceria/reduce.h> must know of them.
void add_facts(Variant& variant, Accelerator& device, const Variant& read, const std::string& entry,
               BuildRequest request);

Variant host_variant(const std::string& name, const std::shared_ptr<HostFunction>& host);

}  // namespace ceria::detail
