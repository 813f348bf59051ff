#define CL_TARGET_OPENCL_VERSION 120
#include <starpu.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "harness/bench.hpp"
#include "tasks/runtimes.hpp"

namespace bench::tasks {
namespace {

class StarPuInferred : public Runtime {
 public:
  explicit StarPuInferred(TaskGraph& graph) : Runtime(graph) {
    if (graph.width > STARPU_MAXCPUS) {
      throw Missing("this StarPU is built for " + std::to_string(STARPU_MAXCPUS) +
                    " workers at most: run tools/fetch-peers");
    }
    setenv("STARPU_SILENT", "1", 0);
    // StarPU binds to whole cores, which would pair workers up where they count hardware threads.
    setenv("STARPU_WORKERS_NOBIND", "1", 0);
    starpu_conf conf{};
    starpu_conf_init(&conf);
    conf.ncpus = graph.width;
    conf.ncuda = 0;
    conf.nopencl = 0;
    conf.catch_signals = 0;
    if (starpu_init(&conf) != 0) {
      throw Missing("StarPU does not start");
    }
    if (static_cast<int>(starpu_cpu_worker_get_count()) != graph.width) {
      starpu_shutdown();
      throw Missing("StarPU does not start " + std::to_string(graph.width) + " workers");
    }

    starpu_codelet_init(&codelet_);
    codelet_.cpu_funcs[0] = execute;
    codelet_.nbuffers = STARPU_VARIABLE_NBUFFERS;
    graph.for_each([&](int step, int point) {
      Place& place = places_.emplace_back(Place{&graph, step, point});
      starpu_variable_data_register(
          &place.cell, STARPU_MAIN_RAM,
          reinterpret_cast<std::uintptr_t>(graph.cells() + graph.index(step, point)), sizeof(Cell));
    });
  }

  ~StarPuInferred() override {
    starpu_task_wait_for_all();
    for (const Place& place : places_) {
      starpu_data_unregister(place.cell);
    }
    starpu_shutdown();
  }

  void run() override {
    for (Place& place : places_) {
      const auto points = graph_.inputs(place.step, place.point);
      if (points.size() >= STARPU_NMAXBUFS) {
        throw std::runtime_error("a task has more buffers than StarPU keeps inline");
      }
      starpu_task* task = starpu_task_create();
      task->cl = &codelet_;
      task->cl_arg = &place;
      task->handles[0] = place.cell;
      task->modes[0] = STARPU_W;
      task->nbuffers = 1;
      for (const int other : points) {
        task->handles[task->nbuffers] = places_[graph_.index(place.step - 1, other)].cell;
        task->modes[task->nbuffers++] = STARPU_R;
      }
      if (starpu_task_submit(task) != 0) {
        throw std::runtime_error("StarPU refuses a task");
      }
    }
    starpu_task_wait_for_all();
  }

 private:
  struct Place {
    TaskGraph* graph;
    int step;
    int point;
    starpu_data_handle_t cell = nullptr;
  };

  static void execute(void** buffers, void* argument) {
    const auto cell = [buffers](std::size_t i) {
      return reinterpret_cast<Cell*>(STARPU_VARIABLE_GET_PTR(buffers[i]));
    };
    const Place& place = *static_cast<const Place*>(argument);
    const std::size_t count = place.graph->inputs(place.step, place.point).size();
    std::array<const Cell*, STARPU_NMAXBUFS> from;
    for (std::size_t i = 0; i < count; ++i) {
      from[i] = cell(i + 1);
    }
    place.graph->execute(place.step, place.point, {from.data(), count}, *cell(0));
  }

  starpu_codelet codelet_{};
  std::vector<Place> places_;
};

}  // namespace

std::unique_ptr<Runtime> starpu_inferred(TaskGraph& graph) {
  return std::make_unique<StarPuInferred>(graph);
}

}  // namespace bench::tasks
