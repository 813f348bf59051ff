#include "TaskManager/mpi/message.hpp"

#include <array>

namespace ceria::mpi {
namespace {

using detail::MessageShape;
using detail::Scalar;

/// Such as "3 float (12 bytes)".
std::string describe_shape(const MessageShape& shape, int tag) {
  constexpr std::array types{"elements", "bool",   "char",  "int8",   "uint8", "int16", "uint16",
                             "int32",    "uint32", "int64", "uint64", "half",  "float", "double"};
  constexpr std::array reductions{" for a sum", " for a minimum", " for a maximum"};
  return std::to_string(shape.bytes / shape.element_size) + ' ' +
         types.at(static_cast<std::size_t>(shape.scalar)) + " (" + std::to_string(shape.bytes) +
         " bytes)" +
         (tag == reduce_tag ? reductions.at(static_cast<std::size_t>(shape.reduction)) : "");
}

}  // namespace

std::string describe(bool sends, int peer, int tag) {
  const std::string purpose = tag >= 0            ? "tag " + std::to_string(tag)
                              : tag == reduce_tag ? "all-reduce"
                                                  : "halo";
  return (sends ? "send to rank " : "receive from rank ") + std::to_string(peer) + " (" + purpose +
         ')';
}

std::exception_ptr cycle_through(int rank, const Address& receive) {
  return std::make_exception_ptr(
      Cycle("rank " + std::to_string(rank) + ": " + describe(false, receive.peer, receive.tag) +
            " would never end, because its send waits for it; submit the send before the receive, "
            "or receive into another buffer"));
}

bool is_cycle(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Cycle&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::string describe_skip(int rank, const Operation& send) {
  std::string cause = "an exception that is no std::exception";
  try {
    std::rethrow_exception(send.skipped);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::remote_failure || is_cycle(send.skipped)) {
      return error.what();  // it names the rank where the failure began
    }
    cause = error.what();
  } catch (const std::exception& error) {
    cause = error.what();
  } catch (...) {
  }
  return "rank " + std::to_string(rank) + " failed before its " +
         describe(true, send.address.peer, send.address.tag) + ": " + cause;
}

std::exception_ptr find_mismatch(int rank, const Operation& receive, const MessageShape& sent) {
  const MessageShape& wanted = receive.shape;
  const auto is_raw = [](Scalar type) { return type == Scalar::none || type == Scalar::byte; };
  if (sent.bytes == wanted.bytes && sent.reduction == wanted.reduction &&
      (sent.scalar == wanted.scalar || is_raw(sent.scalar) || is_raw(wanted.scalar))) {
    return nullptr;
  }
  const Address& address = receive.address;
  return std::make_exception_ptr(
      Error(ErrorCode::invalid_argument,
            "rank " + std::to_string(rank) + ": " + describe(false, address.peer, address.tag) +
                " takes " + describe_shape(wanted, address.tag) + ", but the message has " +
                describe_shape(sent, address.tag)));
}

}  // namespace ceria::mpi
