#include "TaskManager/base/thread.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"

#include <ceria/error.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

namespace ceria::detail {
namespace {

constinit std::atomic<std::int64_t> starts_until_failure{0};
constinit std::atomic<std::int64_t> failing_starts{0};

/// Raised by a thread's own instruction. Blocked, they would end the process past its handlers.
constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
/// These concern the thread that gets them too, but a program may block them on purpose.
constexpr std::array thread_signals{SIGPIPE, SIGXFSZ, SIGPROF, SIGVTALRM};

sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int number : fault_signals) {
    sigdelset(&signals, number);
  }
  for (const int number : thread_signals) {
    sigdelset(&signals, number);
  }
  return signals;
}

constinit thread_local bool is_ceria_thread = false;

/// A mask outlasts `exec`, and a program that a task forks must stay open to Ctrl-C and `kill`.
void unblock_in_forked_child() {
  if (is_ceria_thread) {
    const sigset_t signals = asynchronous_signals();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  }
}

rlim_t limit_of(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// glibc's default follows `ulimit -s`, but is only 2 MiB where that is unlimited.
std::size_t wanted_stack(const pthread_attr_t& defaults) {
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&defaults, &bytes);
  if (limit_of(RLIMIT_STACK) == RLIM_INFINITY) {
    const std::size_t room = std::min(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
    bytes = std::max(bytes, std::min(tuning::unlimited_stack, room / tuning::stacks_in_limit));
  }
  return std::max(bytes, tuning::least_stack);
}

struct ThreadStart {
  const char* name;
  std::function<void()> body;
};

void* run_thread(void* argument) noexcept {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  is_ceria_thread = true;
  sigset_t faults;
  sigemptyset(&faults);
  for (const int number : fault_signals) {
    sigaddset(&faults, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  start->body();
  return nullptr;
}

}  // namespace

ThreadDefaults::ThreadDefaults(const cpu_set_t& cores) {
  const sigset_t signals = asynchronous_signals();
  pthread_sigmask(SIG_BLOCK, &signals, &blocked_);
  std::fegetenv(&floating_point_);
  std::fesetenv(FE_DFL_ENV);
  rebound_ = sched_getaffinity(0, sizeof(cores_), &cores_) == 0 && !CPU_EQUAL(&cores_, &cores) &&
             sched_setaffinity(0, sizeof(cores), &cores) == 0;
}

ThreadDefaults::~ThreadDefaults() {
  if (rebound_) {
    sched_setaffinity(0, sizeof(cores_), &cores_);
  }
  std::fesetenv(&floating_point_);
  pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
}

Thread Thread::try_start(const char* name, const cpu_set_t& cores,
                         const std::function<void()>& body) noexcept {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, unblock_in_forked_child);
  Thread thread;
  if (--starts_until_failure <= 0 && failing_starts-- > 0) {
    return thread;
  }
  std::unique_ptr<ThreadStart> start;
  try {
    start = std::make_unique<ThreadStart>(ThreadStart{name, body});
  } catch (const std::bad_alloc&) {
    return thread;
  }
  const ThreadDefaults inherited(cores);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // `ulimit -s` may be far more than the system gives to each of many threads.
  for (const std::size_t stack : {wanted_stack(attributes), tuning::least_stack}) {
    pthread_attr_setstacksize(&attributes, stack);
    if (pthread_t handle{}; pthread_create(&handle, &attributes, run_thread, start.get()) == 0) {
      static_cast<void>(start.release());  // NOLINT(bugprone-unused-return-value): the thread's
      thread.handle_ = handle;
      break;
    }
  }
  pthread_attr_destroy(&attributes);
  return thread;
}

Thread Thread::start(const char* name, const cpu_set_t& cores, const std::function<void()>& body) {
  Thread thread = try_start(name, cores, body);
  if (!thread) {
    throw_refused(name);
  }
  return thread;
}

void Thread::throw_refused(const char* name) {
  throw Error(ErrorCode::out_of_memory,
              text("cannot start the thread ", name,
                   ": the process is out of memory or of threads; raise its limits (ulimit -v, "
                   "ulimit -u), or lower cpu_workers"));
}

void Thread::fail_starts(std::size_t nth, std::size_t times) {
  starts_until_failure = static_cast<std::int64_t>(nth);
  failing_starts = nth != 0 ? static_cast<std::int64_t>(times) : 0;
}

void Thread::join() noexcept {
  if (const std::optional<pthread_t> handle = std::exchange(handle_, std::nullopt)) {
    pthread_join(*handle, nullptr);
  }
}

}  // namespace ceria::detail
