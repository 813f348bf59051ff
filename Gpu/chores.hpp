#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/device/work.hpp"

#include <exception>
#include <memory>

namespace ceria::detail {

/// What the launches of a gated batch test before they do anything.
struct Gate {
  /// Gives a launch the gate, as it is for the next one.
  void guard(Launch& launch) {
    launch.gate = alarm.flags;
    launch.loop_flag = std::exchange(loop_flag, {});
    launch.alarm = launch.loop_flag.bytes != 0 ? alarm : launch.alarm;
    launch.follows_test = std::exchange(is_fresh, launch.loop_flag.bytes != 0);
  }

  Alarm alarm;            ///< empty outside such a batch
  bool is_fresh = false;  ///< the last launch may have closed it
  Extent loop_flag{};     ///< for the next launch to test, in place of `Chores::begin_round`
};

/// Ceria's own kernels on one device, from `chores.cl`. Only the device's thread calls.
class Chores {
 public:
  /// What messages, and the tests' fake device, call the kernels' file.
  static constexpr const char* file = "<chores>";

  Chores(DeviceContext& context, Gate& gate) : context_(context), gate_(gate) {}

  /// Compiles the kernels at their first use. Once that has failed, it throws at once.
  void build();

  /// As the device's functions of these names. They are kernels where those must be gated, and
  /// small ones once Ceria's own code is there: a kernel can start early, or go with its
  /// neighbours.
  EventPtr fill(std::size_t queue, Extent to, std::span<const std::byte> pattern, Track track);
  EventPtr copy(std::size_t queue, Extent to, Extent from, Track track);

  /// Sets a copy of the `reduce` argument `target` to the identity.
  void clear(std::size_t queue, const Argument& target, Extent copy);
  /// Combines `copy` into `total`, which is `target`'s place, and leaves it clear again.
  EventPtr combine(std::size_t queue, const Argument& target, bool is_exact, Extent total,
                   Extent copy, Track track);

  /// Closes the gate if the flag is 0, after `most` rounds, or after a fault. Else counts a round.
  void begin_round(std::size_t queue, Extent flag, std::size_t most);

 private:
  template <class... Arguments>
  EventPtr run(std::size_t queue, const char* name, std::size_t items, Track track,
               const Arguments&... arguments);
  [[nodiscard]] bool takes_kernel(Extent to) const;
  /// An extent starts this far after a place where a kernel's argument may.
  [[nodiscard]] std::uint32_t skip(Extent extent) const;

  DeviceContext& context_;
  Gate& gate_;
  std::shared_ptr<const Program> program_;
  bool is_own_ = false;  ///< Ceria's compiler has made the program
  std::exception_ptr error_;
};

/// The identity of a reduction, repeated to 64 bits.
std::uint64_t identity_of(const Argument& target);

}  // namespace ceria::detail
