#pragma once

#include <ceria/ceria.hpp>

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace ceria::detail {

/// What both ends of a message must agree on.
struct MessageShape {
  std::uint64_t bytes = 0;
  std::uint64_t element_size = 1;
  Scalar scalar = Scalar::none;
  Reduction reduction = Reduction::sum;
};

template <class T>
MessageShape shape_of(const Buffer<T>& buffer, Reduction reduction = Reduction::sum) {
  return {buffer.size_bytes(), sizeof(T), scalar_of<std::remove_const_t<T>>(), reduction};
}

using Combine = void (*)(const MessageShape&, const void* left, const void* right, void* result);

template <class T>
void combine_elements(const MessageShape& shape, const void* left, const void* right,
                      void* result) {
  const auto* first = static_cast<const T*>(left);
  std::transform(first, first + shape.bytes / sizeof(T), static_cast<const T*>(right),
                 static_cast<T*>(result), [how = shape.reduction](T a, T b) {
                   // A comparison with a NaN is false, so `min` and `max` keep only a first one.
                   if constexpr (std::is_floating_point_v<T>) {
                     a = std::isnan(b) ? b : a;
                   }
                   return how == sum ? T(a + b) : how == minimum ? std::min(a, b) : std::max(a, b);
                 });
}

}  // namespace ceria::detail

namespace ceria::mpi {

/// `config`, with what it and the environment leave unset replaced by this rank's share of its
/// node's cores and devices, and with the rank in the name of a trace. Collective.
CERIA_API Config share_node(MPI_Comm ranks, Config config = {});

/// How `Communicator::distribute` cuts an array.
struct BlockOptions {
  Size stride = 1;        ///< elements in a row
  Size halo = 0;          ///< rows of each neighbour that a rank keeps a copy of
  bool periodic = false;  ///< the last rank is the first one's neighbour
};

/// One rank's part of a block-distributed array. Its buffer holds `front` halo rows, its own
/// `rows`, and `back` halo rows.
struct Part {
  std::size_t first = 0;  ///< its first own row, counted in the whole array
  std::size_t rows = 0;
  std::size_t front = 0;
  std::size_t back = 0;
  std::size_t stride = 1;

  /// The elements of its buffer, halos included.
  [[nodiscard]] std::size_t size() const { return (front + rows + back) * stride; }

  /// The buffer without its halos.
  template <class T>
  [[nodiscard]] Buffer<T> own(const Buffer<T>& buffer) const {
    return buffer.slice(front * stride, rows * stride);
  }
};

/// Messages between the ranks of an MPI communicator, as tasks of a manager. The nth send to a rank
/// with a tag meets the nth receive there, in the order of submission. A send never waits for its
/// receive. If a send is skipped, its receive fails with `ErrorCode::remote_failure`.
class CERIA_API Communicator {
 public:
  /// Collective. MPI must run with `MPI_THREAD_MULTIPLE`. `ranks` stays the program's own.
  Communicator(TaskManager& manager, MPI_Comm ranks);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  /// Collective, and due before `MPI_Finalize`. Finishes the messages submitted so far, and fails
  /// other ranks' receives for which this one submitted no send.
  ~Communicator();

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// A task that reads `buffer`. A tag is any number from 0 up.
  template <class T>
  Task send(const Buffer<T>& buffer, int to, int tag = 0) {
    return send_bytes(buffer.template as<const std::byte>(), detail::shape_of(buffer), to, tag);
  }

  /// A task that overwrites `buffer`. It fails unless the message has this size and type.
  template <class T>
  requires(!std::is_const_v<T>) Task receive(const Buffer<T>& buffer, int from, int tag = 0) {
    return receive_bytes(buffer.template as<std::byte>(), detail::shape_of(buffer), from, tag);
  }

  /// Combines the ranks' buffers element by element, and leaves the same bits in each: NaN where
  /// any has one. Every rank submits its all-reduces in the same order. Returns the task that
  /// writes the result.
  template <class T>
  requires requires(Buffer<T> buffer) { reduce(buffer, sum); }
  Task all_reduce(const Buffer<T>& buffer, Reduction reduction) {
    return reduce_bytes(buffer.template as<std::byte>(), detail::shape_of(buffer, reduction),
                        detail::combine_elements<T>);
  }

  /// This rank's part, or that of `owner`, of `rows` rows dealt out evenly in the order of ranks.
  /// Throws on every rank if one would have fewer rows than the halo.
  [[nodiscard]] Part distribute(Size rows, BlockOptions options = {}) const;
  [[nodiscard]] Part distribute(Size rows, BlockOptions options, int owner) const;

  /// Submits the messages that fill the halos of `buffer` from the neighbours' own rows. Every rank
  /// submits its exchanges in the same order.
  template <class T>
  requires(!std::is_const_v<T>) void exchange_halos(const Buffer<T>& buffer, const Part& part) {
    exchange_bytes(buffer.template as<std::byte>(), detail::shape_of(buffer), part);
  }

 private:
  using Shape = detail::MessageShape;

  Task send_bytes(const Buffer<const std::byte>& bytes, Shape shape, int to, int tag);
  Task receive_bytes(const Buffer<std::byte>& bytes, Shape shape, int from, int tag);
  Task reduce_bytes(const Buffer<std::byte>& bytes, Shape shape, detail::Combine combine);
  void exchange_bytes(const Buffer<std::byte>& bytes, Shape shape, const Part& part);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ceria::mpi
