#pragma once

#include "TaskManager/mpi/matcher.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ceria::mpi {

/// The thread that makes all of a `Communicator`'s MPI calls. Workers only leave it operations.
class Courier {
 public:
  explicit Courier(MPI_Comm ranks);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier() = default;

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
  Matcher matcher_{wire_};
  std::vector<Operation> taken_;  ///< the thread's own

  std::mutex mutex_;  ///< guards the next three
  std::vector<Operation> inbox_;
  std::optional<Account> closing_;
  std::exception_ptr ended_;  ///< why the thread takes no more
  std::condition_variable wake_;
  std::thread thread_;
};

}  // namespace ceria::mpi
