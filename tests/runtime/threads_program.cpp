// What threads_test.cpp runs in a process of its own, under the limits and settings that it tries.

#include <ceria/ceria.hpp>

#include <alloca.h>
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

namespace {

void use_stack(std::size_t bytes) {
  volatile char* frame = static_cast<char*>(alloca(bytes));
  for (std::size_t left = bytes; left >= 4096; left -= 4096) {
    frame[left - 1] = 1;
  }
}

/// On a worker, an I/O thread and a spare thread.
void run_large_frames(std::size_t bytes) {
  ceria::TaskManager manager{{.cpu_workers = 1, .devices = "none"}};
  manager.spawn([&] {
    use_stack(bytes);
    manager
        .spawn_io([&] {
          use_stack(bytes);
          manager.spawn(use_stack, bytes).wait();
        })
        .wait();
  });
  manager.wait();
  std::cout << "done\n";
}

void wait_for_signal(const char* devices) {
  ceria::TaskManager manager{{.devices = devices}};
  if (!manager.devices().empty()) {
    manager.register_source("kernel void nothing(global int* unused) {}", "nothing");
  }
  manager.spawn([] {}).wait();
  manager.spawn_io([] {}).wait();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGUSR1);
  int number = 0;
  sigwait(&signals, &number);
  std::cout << "done\n";
}

int count_cores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof(cores), &cores);
  return CPU_COUNT(&cores);
}

void report_cores() {
  if (dlopen("libgomp.so.1", RTLD_NOW) == nullptr) {
    std::cout << "no libgomp\n";
    return;
  }
  const int own = count_cores();
  // One worker is never bound to a NUMA node.
  ceria::TaskManager manager{{.cpu_workers = 1, .devices = "none"}};
  int of_worker = 0;
  int of_io = 0;
  manager.spawn([&] { of_worker = count_cores(); });
  manager.spawn_io([&] { of_io = count_cores(); });
  manager.wait();
  std::cout << ceria::TaskManager({.devices = "none"}).cpu_workers() << " workers; threads may use "
            << std::min(of_worker, of_io) << " cores\n"
            << (count_cores() != own ? "the main thread's binding is lost\n" : "");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string command = argc > 1 ? argv[1] : "";
  try {
    if (command == "frame" && argc == 3) {
      run_large_frames(std::stoul(argv[2]) << 20);
    } else if (command == "sigwait" && argc == 3) {
      wait_for_signal(argv[2]);
    } else if (command == "cores") {
      report_cores();
    } else {
      return 2;
    }
  } catch (const ceria::Error& error) {
    std::cout << to_string(error.code()) << '\n';
  }
}
