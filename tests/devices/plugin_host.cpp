// plugin_host PLUGIN return|exit|close

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

int main(int argc, char** argv) {
  void* plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  if (plugin == nullptr) {
    return 2;
  }
  reinterpret_cast<void (*)()>(dlsym(plugin, "leave_work"))();
  const std::string_view ending = argv[2];
  if (ending == "exit") {
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  }
  return ending == "close" ? dlclose(plugin) : 0;
}
