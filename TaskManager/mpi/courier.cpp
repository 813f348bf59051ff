#include "TaskManager/mpi/courier.hpp"

#include <sys/prctl.h>

namespace ceria::mpi {
namespace {

using namespace std::chrono_literals;

/// MPI cannot wake a thread, so this one polls: without a pause for about the cost of a wake-up,
/// and then with naps of an eighth of the wait so far, which leave its core to the workers.
constexpr Clock::duration busy_spin = 60us;
constexpr Clock::duration idle_spin = 20us;
constexpr int wait_over_nap = 8;
constexpr Clock::duration longest_busy_nap = 1ms;
/// With no task waiting, only other ranks' early messages need a look now and then.
constexpr Clock::duration shortest_idle_nap = 500us;
constexpr Clock::duration longest_idle_nap = 10ms;
/// In nanoseconds. The default would make every nap 50 us longer.
constexpr unsigned long timer_slack = 2000;

}  // namespace

Courier::Courier(MPI_Comm ranks, Matcher::FindHeldSends find)
    : wire_(ranks), matcher_(wire_, std::move(find)) {
  constexpr const char* name = "ceria-mpi";
  const std::lock_guard lock(mutex_);  // the thread waits here for the ranks to agree
  thread_ = detail::Thread::try_start(name, detail::given_cores(), [this] {
    if (const std::lock_guard wait(mutex_); !agreed_) {
      return;
    }
    run();
  });
  agreed_ = wire_.all_agree(static_cast<bool>(thread_));
  if (!agreed_) {
    wire_.close();
    detail::Thread::throw_refused(thread_ ? "ceria-mpi of another rank" : name);
  }
}

void Courier::submit(Operation operation) {
  std::unique_lock lock(mutex_);
  if (const std::exception_ptr failure = ended_) {
    lock.unlock();
    operation.completion.finish(failure);
    return;
  }
  inbox_.push_back(std::move(operation));
  lock.unlock();
  wake_.notify_one();
}

void Courier::close(Account account) {
  {
    const std::lock_guard lock(mutex_);
    closing_ = std::move(account);
  }
  wake_.notify_one();
  thread_.join();
}

bool Courier::take_orders() {
  std::optional<Account> closing;
  {
    const std::lock_guard lock(mutex_);
    taken_.swap(inbox_);
    closing.swap(closing_);
  }
  const bool any = closing || !taken_.empty();
  for (Operation& operation : taken_) {
    matcher_.add(std::move(operation));
  }
  taken_.clear();
  if (closing) {
    matcher_.close(*closing);
  }
  return any;
}

void Courier::serve() {
  Clock::time_point last_event = Clock::now();
  while (!matcher_.finished()) {
    const bool ordered = take_orders();
    if (matcher_.advance() || ordered) {
      last_event = Clock::now();
    } else if (wire_.streaming()) {
      continue;  // MPI moves bytes only while it is called
    } else if (const Clock::duration quiet = Clock::now() - last_event;
               quiet > (matcher_.busy() ? busy_spin : idle_spin)) {
      const Clock::duration nap =
          matcher_.busy() ? std::min(quiet / wait_over_nap, longest_busy_nap)
                          : std::clamp(quiet / wait_over_nap, shortest_idle_nap, longest_idle_nap);
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, nap, [&] { return !inbox_.empty() || closing_; });
    }
  }
}

void Courier::run() {
  prctl(PR_SET_TIMERSLACK, timer_slack);
  std::exception_ptr reason = std::make_exception_ptr(
      Error(ErrorCode::invalid_state, "the Communicator that this message belongs to is gone"));
  try {
    serve();
    wire_.close();
  } catch (...) {
    reason = std::current_exception();
  }
  {
    const std::lock_guard lock(mutex_);
    ended_ = reason;
  }
  matcher_.abandon(reason);
  for (std::vector<Operation>* operations : {&taken_, &inbox_}) {
    for (Operation& operation : *operations) {
      operation.completion.finish(reason);
    }
  }
}

}  // namespace ceria::mpi
