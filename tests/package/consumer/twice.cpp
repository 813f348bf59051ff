#include <ceria/ceria.hpp>

#include <vector>

int main() {
  std::vector<float> values(1000, 1.F);
  ceria::TaskManager manager;
  const ceria::Kernel twice = manager.register_task("twice.cl", "twice");
  manager.iterate(twice, values.size(), ceria::inout(manager.wrap(values)));
  manager.wait();

  // An error crosses from the library with its type.
  try {
    (void)manager.find_task("thrice");
  } catch (const ceria::Error& error) {
    return error.code() == ceria::ErrorCode::not_found && values == std::vector(1000, 2.F) ? 0 : 1;
  }
  return 1;
}
