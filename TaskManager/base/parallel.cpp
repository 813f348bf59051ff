#include "TaskManager/base/parallel.hpp"

#include "TaskManager/base/thread.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

namespace ceria::detail {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& step) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        step(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    }
  };
  if (count != 0) {
    const cpu_set_t cores = given_cores();
    std::vector<Thread> helpers(std::clamp<std::size_t>(CPU_COUNT(&cores), 1, count) - 1);
    for (Thread& helper : helpers) {
      helper = Thread::try_start("ceria-helper", cores, work);  // or the others do its share
    }
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
}

}  // namespace ceria::detail
