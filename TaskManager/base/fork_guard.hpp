#pragma once

#include <sys/mman.h>
#include <unistd.h>

namespace ceria::detail {

/// Tells whether this process is a forked copy of the one that made the guard, by a page that the
/// kernel clears in the child. Asking costs no system call where the kernel has such pages.
class ForkGuard {
 public:
  ForkGuard() {
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      page_ = static_cast<char*>(page);
      *page_ = madvise(page, 1, MADV_WIPEONFORK) == 0 ? 1 : 0;
    }
  }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() {
    if (page_ != nullptr) {
      munmap(page_, 1);
    }
  }

  [[nodiscard]] bool forked() const {
    return (page_ == nullptr || *page_ == 0) && getpid() != process_;
  }

 private:
  char* page_ = nullptr;
  pid_t process_ = getpid();
};

}  // namespace ceria::detail
