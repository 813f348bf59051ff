#pragma once

// One look-up then serves all such variables in a function.
#define CERIA_OWN_TLS [[gnu::tls_model("local-dynamic")]]

namespace ceria::detail {

/// On a device's own thread, which must never wait: the manager that the device belongs to.
CERIA_OWN_TLS inline constinit thread_local const void* device_thread_of = nullptr;

}  // namespace ceria::detail
