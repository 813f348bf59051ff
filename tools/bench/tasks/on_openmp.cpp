#include "tasks/runtimes.hpp"

namespace bench::tasks {
namespace {

class OpenMpDepend : public Runtime {
 public:
  using Runtime::Runtime;

  void run() override {
#pragma omp parallel num_threads(graph_.width)
#pragma omp single
    graph_.for_each([this](int step, int point) { submit(&graph_, step, point); });
  }

 private:
  static void submit(TaskGraph* graph, int step, int point) {
    // Compilers do not count a use in a depend clause as a use.
    [[maybe_unused]] const auto points = graph->inputs(step, point);
    [[maybe_unused]] const int* others = points.data();
    [[maybe_unused]] const int count = static_cast<int>(points.size());
    [[maybe_unused]] const int before = graph->index(step - 1, 0);
    [[maybe_unused]] const int own = graph->index(step, point);
    [[maybe_unused]] Cell* cells = graph->cells();
    // clang-format off
#pragma omp task depend(iterator(i = 0 : count), in : cells[before + others[i]]) depend(out : cells[own])
    // clang-format on
    graph->execute(step, point);
  }
};

}  // namespace

std::unique_ptr<Runtime> openmp_depend(TaskGraph& graph) {
  return std::make_unique<OpenMpDepend>(graph);
}

}  // namespace bench::tasks
