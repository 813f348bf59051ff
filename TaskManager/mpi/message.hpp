#pragma once

#include <ceria/mpi.hpp>

#include <compare>
#include <exception>
#include <span>
#include <string>

namespace ceria::mpi {

/// The library's own tags. The program's are not negative.
inline constexpr int reduce_tag = -1;
inline constexpr int front_halo_tag = -2;
inline constexpr int back_halo_tag = -3;

/// One message, as either end names it.
struct Address {
  int peer = 0;
  int tag = 0;
  std::uint64_t number = 0;  ///< of earlier messages in its direction with this peer and tag

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  friend auto operator<=>(const Address&, const Address&) = default;
};

/// A send or a receive whose task has run, or was skipped.
struct Operation {
  bool sends = false;
  Address address{};
  detail::MessageShape shape{};
  std::span<std::byte> bytes{};
  Completion completion{};       ///< empty if it was skipped
  std::exception_ptr skipped{};  ///< the cause
};

/// The failure of a receive that waits for itself. It reaches other ranks as it is.
struct Cycle : Error {
  explicit Cycle(const std::string& message) : Error(ErrorCode::deadlock, message) {}
};
std::exception_ptr cycle_through(int rank, const Address& receive);
bool is_cycle(const std::exception_ptr& failure);

/// Such as "send to rank 1 (tag 7)".
std::string describe(bool sends, int peer, int tag);

/// What the receiver of a skipped send is told.
std::string describe_skip(int rank, const Operation& send);

/// Null if a message of this shape suits the receive.
std::exception_ptr find_mismatch(int rank, const Operation& receive,
                                 const detail::MessageShape& sent);

}  // namespace ceria::mpi
