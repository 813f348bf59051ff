#pragma once

#include "TaskManager/facts/partition.hpp"
#include "TaskManager/kernel/implementations.hpp"
#include "TaskManager/kernel/param.hpp"
#include "TaskManager/region/data_access.hpp"

#include <ceria/detail/closure.hpp>
#include <ceria/task_options.hpp>

#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace ceria::detail {

/// Some of a manager's devices, by their indices.
class DeviceSet {
 public:
  static constexpr std::size_t most = 64;

  void add(std::size_t index) { bits_ |= std::uint64_t{1} << index; }
  [[nodiscard]] bool contains(std::size_t index) const { return (bits_ >> index & 1) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] std::size_t size() const { return std::popcount(bits_); }
  [[nodiscard]] DeviceSet without(DeviceSet others) const {
    return DeviceSet(bits_ & ~others.bits_);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint64_t left = bits_; left != 0; left &= left - 1) {
      visit(static_cast<std::size_t>(std::countr_zero(left)));
    }
  }

  DeviceSet() = default;

 private:
  explicit DeviceSet(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_ = 0;
};

/// How a task is cut into pieces, or why it is not.
struct Cut {
  std::vector<Partition> partitions{};  ///< one for each argument
  bool own_pieces = false;     ///< each is a problem of its own, even for a file or a callable
  bool suits_workers = false;  ///< it follows the facts of the file that they would run
  bool automatic = false;      ///< the task did not ask for it
  std::string why_not{};
};

/// A task as it was submitted or recorded, checked and ready for any processor. It does not change
/// while it runs, so pieces and replays share it. Its maker keeps what it points to.
struct Work {
  enum class Body : std::uint8_t {
    closure,
    kernel,
    fill,  ///< the first argument is overwritten with the second, a value
    copy,  ///< the same from a buffer
  };

  /// What most tasks leave unset.
  struct Options {
    std::string name;
    std::optional<Range> group;
    std::shared_ptr<const SkipHandler> on_skip;
  };

  [[nodiscard]] std::string label() const;
  [[nodiscard]] bool is_built_in() const { return body >= Body::fill; }
  [[nodiscard]] bool has_own_pieces() const { return split && cut->own_pieces; }
  /// The argument that `up_to` has added, or null. `range` is then the capacity.
  [[nodiscard]] const Argument* count() const {
    return has_late && arguments.back().late == Late::count ? &arguments.back() : nullptr;
  }
  /// A piece that is a problem of its own may need checks where the whole does not.
  [[nodiscard]] bool may_check_on_device() const {
    return device_checks != Checks::none || (has_own_pieces() && has_own_device_code) ||
           count() != nullptr;
  }
  [[nodiscard]] std::optional<Range> group() const {
    return options ? options->group : std::nullopt;
  }
  void set_group(const Range& group) {
    options = options ? std::move(options) : std::make_unique<Options>();
    options->group = group;
  }
  [[nodiscard]] const SkipHandler* on_skip() const {
    return options ? options->on_skip.get() : nullptr;
  }
  [[nodiscard]] std::size_t count_reductions() const {
    return static_cast<std::size_t>(std::ranges::count(arguments, Role::reduce, &Argument::role));
  }
  /// The first `reduce` argument, or the second, and so on.
  [[nodiscard]] const Argument& reduction(std::size_t index) const {
    return *std::ranges::find_if(arguments, [&](const Argument& argument) {
      return argument.role == Role::reduce && index-- == 0;
    });
  }
  /// The room that a device needs for a copy of one of those.
  [[nodiscard]] std::size_t copy_bytes(const Argument& reduction) const;
  /// Whether another argument has some of the bytes of this one.
  [[nodiscard]] bool shares_bytes(const Argument& buffer) const;
  /// How a device runs a kernel; null for other work.
  [[nodiscard]] const Variant* variant(std::size_t device) const {
    return kernel ? &kernel->devices[device] : nullptr;
  }
  /// Null unless the workers would run a file's code.
  [[nodiscard]] const WorkerKernel* worker_kernel() const {
    return kernel ? kernel->on_workers() : nullptr;
  }
  /// For a fill: the shortest pattern, of up to 8 bytes, that repeats to its value; or none.
  [[nodiscard]] std::span<const std::byte> fill_pattern() const;

  /// Destroys the program's closure. Its captures may wait, so only a worker calls.
  void drop_closure() {
    if (void* const object = std::exchange(closure, nullptr); object && closure_type->destroy) {
      closure_type->destroy(object);
    }
  }

  std::shared_ptr<const Implementations> kernel;
  const ClosureType* closure_type = nullptr;
  void* closure = nullptr;
  std::span<Argument> arguments;   ///< none for a closure that is `plain`
  std::span<DataAccess> accesses;  ///< one for each buffer among them
  Range range;
  std::size_t granule = 1;  ///< what the size of a piece is a multiple of
  DeviceSet devices;        ///< those that may run it
  DeviceSet read_late;      ///< those of them that take its late arguments from their own memory
  std::unique_ptr<Options> options;
  std::unique_ptr<Cut> cut;  ///< how it is `split`, or why it is not
  int priority = 0;
  Checks worker_checks = Checks::none;  ///< that it needs, whatever its `Param`s hold
  Checks device_checks = Checks::none;
  Body body = Body::closure;
  Side side = Side::cpu;   ///< of a closure
  bool plain : 1 = false;  ///< a CPU closure with no options and no range
  bool on_cpu : 1 = true;  ///< the CPU may run it
  bool io : 1 = false;
  bool takes_block : 1 = false;
  bool split : 1 = false;
  bool reduces : 1 = false;
  bool has_own_device_code : 1 = false;  ///< that Ceria's compiler can give checks
  bool combinable : 1 = false;   ///< a device may keep the reductions' copies, and run the tail
  bool has_late : 1 = false;     ///< it has `value_of` or `up_to`
  bool widens : 1 = false;       ///< a device's code makes exact sums
  bool needs_slots : 1 = false;  ///< its CPU body does not have all its arguments with it
};

/// The bytes of a value, or of a `Param` as a replay has read it.
inline const void* value_of(const Argument& argument, const ParamValues& params) {
  return argument.role == Role::param ? params.of(*static_cast<const ParamCell*>(argument.data))
                                      : argument.data;
}

}  // namespace ceria::detail
