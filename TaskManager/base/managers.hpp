#pragma once

#include <ceria/detail/public_call.hpp>

#include <ceria/error.hpp>

#include <memory>
#include <new>

/// The moments that concern all of a process's managers: its exit, and an exception that leaves
/// Ceria.
namespace ceria::detail {

/// What a manager, or a part of one, does at those moments.
class Resident {
 public:
  /// Drivers are loaded late, so they shut down before a static manager is destroyed, and before a
  /// program that calls `exit` with work pending has stopped using them. This comes first.
  virtual void on_exit_begun() {}
  /// After the destructors of static objects.
  virtual void on_exit_ended() = 0;
  /// The exception may free memory that the calling thread has wrapped.
  virtual void before_throw() {}

 protected:
  ~Resident() = default;
};

void add_resident(const std::shared_ptr<Resident>& manager);

/// Called after a driver has been loaded or has compiled, so that `on_exit_begun` precedes its end.
void renew_exit_guard();

/// Whether `main` has returned, or `exit` was called.
bool process_exiting();

}  // namespace ceria::detail
