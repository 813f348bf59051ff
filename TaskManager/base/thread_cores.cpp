// With OMP_PROC_BIND, OMP_PLACES or GOMP_CPU_AFFINITY, libgomp binds the main thread to one place
// before main() begins. Only OpenMP still knows what the process was given.

#include <ceria/detail/thread.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <memory>
#include <vector>

namespace ceria::detail {
namespace {

/// A function of the OpenMP library that the program has loaded, or null.
template <class Function>
Function* openmp_function(const char* name) {
  // A plugin's libgomp, such as a Python module's, is not among the global names.
  const std::unique_ptr<void, int (*)(void*)> local(dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD),
                                                    dlclose);
  return reinterpret_cast<Function*>(dlsym(local ? local.get() : RTLD_DEFAULT, name));
}

std::vector<cpu_set_t> openmp_places() {
  auto* count_places = openmp_function<int()>("omp_get_num_places");
  auto* count_cores = openmp_function<int(int)>("omp_get_place_num_procs");
  auto* list_cores = openmp_function<void(int, int*)>("omp_get_place_proc_ids");
  const bool loaded = count_places != nullptr && count_cores != nullptr && list_cores != nullptr;
  std::vector<cpu_set_t> places(loaded ? count_places() : 0);
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cores(count_cores(place));
    list_cores(place, cores.data());
    for (const int core : cores) {
      CPU_SET(core, &places[place]);
    }
  }
  return places;
}

}  // namespace

cpu_set_t given_cores() {
  cpu_set_t own{};
  const long online = sysconf(_SC_NPROCESSORS_ONLN);
  if (sched_getaffinity(0, sizeof(own), &own) != 0 || CPU_COUNT(&own) >= online) {
    return own;
  }
  // OpenMP leaves out of its places what `taskset` or a control group withheld.
  cpu_set_t all{};
  bool bound = false;
  for (const cpu_set_t& place : openmp_places()) {
    bound = bound || CPU_EQUAL(&place, &own);
    CPU_OR(&all, &all, &place);
  }
  // The places may be fewer than the cores. If nothing was withheld, their count tells.
  if (bound && openmp_function<int()>("omp_get_num_procs")() == online &&
      online == sysconf(_SC_NPROCESSORS_CONF)) {
    for (long core = 0; core < online; ++core) {
      CPU_SET(core, &all);
    }
  }
  return bound ? all : own;
}

}  // namespace ceria::detail
