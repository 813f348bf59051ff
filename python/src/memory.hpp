#pragma once

#include "python/src/gil.hpp"
#include "python/src/write_lock.hpp"

#include <ceria/buffer.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <optional>

namespace ceria::python {

using Bytes = Buffer<std::byte>;
class Loans;

/// The bytes behind buffers and arrays: one allocation of Ceria's, or one array of the program's.
///
/// An array is *lent* from its first use until it is handed back. Meanwhile `Loans` keeps it alive,
/// it is read-only to NumPy, and this has a handle to it. So Ceria never has tasks on wrapped
/// memory without a handle, for which an exception would wait. An allocation is lent likewise while
/// another library shares it.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  enum class Kind : std::uint8_t { allocated, host_array, cuda_array };
  /// The most that a use does with the bytes.
  enum class Access : std::uint8_t { none, read, write };

  /// Where the memory lies, if that is a CUDA device.
  struct OnDevice {
    int index = 0;
    std::byte* address = nullptr;
    nb::object producer;  ///< the array, which knows its owner's stream; None for an allocation
  };

  Memory(std::shared_ptr<Loans> loans, Bytes allocated);
  /// `array` is an ndarray. With `on_device`, its address is the device's.
  Memory(std::shared_ptr<Loans> loans, nb::handle array, std::optional<OnDevice> on_device);
  ~Memory();

  [[nodiscard]] Loans& loans() const { return *loans_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::byte* address() const { return address_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::optional<OnDevice>& on_device() const { return on_device_; }
  [[nodiscard]] bool is_lent() const { return place_.has_value(); }
  [[nodiscard]] bool needs_lending() const { return kind_ != Kind::allocated || holds_ != 0; }
  /// Good while a `Use` lives, or while a task on the memory has not ended.
  [[nodiscard]] const Bytes& handle() const { return handle_; }

  /// Whether this is an allocation that has no fixed place yet, as one that is shared has.
  [[nodiscard]] bool can_move() const {
    return kind_ == Kind::allocated && holds_ == 0 && !on_device_;
  }
  /// Fixes its place on the CUDA device with this index.
  void keep_on_device(int index);

  /// Has `array`, which has these bytes, and those of which it is a view locked while it is lent.
  void add_array(nb::handle array);

  /// Says which manager has made the array, as a view or as a task's argument; null for any other.
  /// That manager's own loan of these bytes is then no conflict.
  void set_giver(const Loans* giver) { giver_ = giver; }

  /// Waits for other threads that are bringing it home. A signal's handler may throw here.
  void await_moves() const;
  /// Makes the program's copy current, unless a task that writes it is pending. It stays lent.
  void bring_home();
  /// Ends the loan, unless the memory is in use or on its way home.
  void hand_back_if_idle();
  /// The same, and if it is, has every wait try again until its next use.
  void hand_back_when_idle();
  [[nodiscard]] bool is_held() const { return holds_ != 0; }
  /// Ends the loan without Ceria.
  void end_loan();

  /// Lends the memory, and keeps it so during a call that lets the interpreter's lock go.
  class Use {
   public:
    /// Throws if another manager's loan conflicts with `access`.
    Use(std::shared_ptr<Memory> memory, Access access);
    Use(Use&&) noexcept = default;
    Use& operator=(Use other) noexcept {
      std::swap(memory_, other.memory_);
      std::swap(began_loan_, other.began_loan_);
      std::swap(writes_, other.writes_);
      return *this;
    }
    /// A loan that this began ends here, unless it was kept.
    ~Use();
    void keep() { began_loan_ = false; }

   private:
    std::shared_ptr<Memory> memory_;
    bool began_loan_ = false;
    bool writes_;
  };

  /// What `wrap` gives, and what an exported array has. While one lives, the memory is handed back
  /// only on request.
  class Hold {
   public:
    explicit Hold(std::shared_ptr<Memory> memory);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

   private:
    std::shared_ptr<Memory> memory_;
  };

 private:
  friend class Loans;
  class Moving;

  struct Array {
    Owned object;
    nb::object weak_reference;  ///< NumPy does not resize an array that has one
    std::optional<WriteLock> lock{};
  };

  void lend();
  void take_handle();
  [[nodiscard]] bool may_be_written() const;

  const std::shared_ptr<Loans> loans_;
  Bytes handle_;
  const Kind kind_;
  std::byte* const address_;
  const std::size_t size_;
  const Owned owner_{};
  const Loans* giver_ = nullptr;
  std::optional<OnDevice> on_device_;
  std::list<Array> arrays_;

  std::optional<std::list<std::shared_ptr<Memory>>::iterator> place_;  ///< in `Loans`, while lent
  std::uint64_t serial_ = 0;  ///< of the use that gave it that place
  std::uint64_t uses_so_far_ = 0;
  std::size_t uses_ = 0;
  std::size_t writing_uses_ = 0;
  std::size_t holds_ = 0;
  std::size_t moves_ = 0;   ///< threads that are bringing it home
  bool is_due_ = false;     ///< a hand-back has found it busy since its last use
  bool is_reused_ = false;  ///< since `Loans` last looked for forgotten arrays
};

}  // namespace ceria::python
