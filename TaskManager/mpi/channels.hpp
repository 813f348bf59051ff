#pragma once

#include "TaskManager/mpi/courier.hpp"

#include <tuple>

namespace ceria::mpi {

/// Another rank may be waiting, so messages go ahead of ordinary tasks.
inline constexpr int message_priority = 1;

/// Turns messages into tasks, and numbers them in the order of submission.
///
/// A message is two tasks. The first draws its number. It writes only a token of its peer, tag and
/// direction, so the rule orders the draws, in a replay too, however late the data is. The second
/// declares the data and hands it to the courier.
class Channels {
 public:
  Channels(TaskManager& manager, MPI_Comm ranks);
  ~Channels();

  [[nodiscard]] TaskManager& manager() const { return manager_; }
  [[nodiscard]] int rank() const { return courier_->rank(); }
  [[nodiscard]] int size() const { return courier_->size(); }

  Task send(const Buffer<const std::byte>& bytes, detail::MessageShape shape, int to, int tag);
  /// If `after` fails, the receive is skipped, and drops its message.
  Task receive(const Buffer<std::byte>& bytes, detail::MessageShape shape, int from, int tag,
               const Task& after = {});

 private:
  struct Channel {
    Buffer<char> token;
    std::shared_ptr<std::uint64_t> drawn;  ///< guarded by the token
  };
  using Key = std::tuple<bool, int, int>;  ///< sends, peer, tag

  const Channel& find(const Key& key);
  template <class Data>
  Task submit(const Key& key, detail::MessageShape shape, const Data& data, const Task& after);

  TaskManager& manager_;
  std::shared_ptr<Courier> courier_;  ///< graphs may keep it past its closing
  std::mutex mutex_;                  ///< guards the map
  std::map<Key, Channel> channels_;
};

}  // namespace ceria::mpi
