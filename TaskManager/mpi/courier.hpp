#pragma once

#include "TaskManager/mpi/matcher.hpp"

#include <ceria/detail/thread.hpp>

#include <condition_variable>
#include <mutex>

namespace ceria::mpi {

/// The thread that makes all of a `Communicator`'s MPI calls. Workers only leave it operations.
class Courier {
 public:
  /// Collective. Throws on every rank if one cannot start its thread.
  Courier(MPI_Comm ranks, Matcher::FindHeldSends find);

  [[nodiscard]] int rank() const { return wire_.rank(); }
  [[nodiscard]] int size() const { return wire_.size(); }

  /// Never waits. The operation fails at once if the thread has ended.
  void submit(Operation operation);

  /// Waits until every rank has closed and the messages in `account` have ended. Must be called.
  void close(Account account);

 private:
  void run();
  void serve();
  bool take_orders();

  Wire wire_;
  Matcher matcher_;
  std::vector<Operation> taken_;  ///< the thread's own

  std::mutex mutex_;     ///< guards the next four
  bool agreed_ = false;  ///< every rank has its thread
  std::vector<Operation> inbox_;
  std::optional<Account> closing_;
  std::exception_ptr ended_;  ///< why the thread takes no more
  std::condition_variable wake_;
  detail::Thread thread_;
};

}  // namespace ceria::mpi
