// A plugin whose static manager still has device work when the process ends.

#include <ceria/ceria.hpp>

#include <cstdio>
#include <vector>

namespace {

struct Result {
  std::vector<int> values = std::vector<int>(1 << 16);
  ~Result() { std::printf("%d\n", values.back()); }
} result;

ceria::TaskManager manager{{.cpu_workers = 2}};  // NOLINT(cert-err58-cpp)

}  // namespace

extern "C" void leave_work() {
  const ceria::Kernel add = manager.register_task("loops.cl", "add");
  for (int turn = 0; turn < 200; ++turn) {
    manager.create_task(add)
        .on(manager.devices().empty() ? ceria::Target::any : ceria::Target::device)
        .iterate(result.values.size(), ceria::inout(manager.wrap(result.values)), 1);
  }
}
