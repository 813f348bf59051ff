#include <tbb/flow_graph.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <deque>
#include <optional>

#include "tasks/runtimes.hpp"

namespace bench::tasks {
namespace {

class TbbFlowGraph : public Runtime {
 public:
  explicit TbbFlowGraph(TaskGraph& graph) : Runtime(graph), arena_(graph.width) {}

  void run() override {
    // A flow graph runs in the arena that it is made in.
    arena_.execute([this] {
      flow_.emplace();
      graph_.for_each([this](int step, int point) {
        nodes_.emplace_back(*flow_, [&graph = graph_, step, point](tbb::flow::continue_msg) {
          graph.execute(step, point);
        });
        for (const int other : graph_.inputs(step, point)) {
          make_edge(nodes_[graph_.index(step - 1, other)], nodes_.back());
        }
      });
      graph_.for_each([this](int step, int point) {
        if (graph_.inputs(step, point).empty()) {
          nodes_[graph_.index(step, point)].try_put({});
        }
      });
      flow_->wait_for_all();
    });
  }

  void finish() override {
    nodes_.clear();
    flow_.reset();
    Runtime::finish();
  }

 private:
  tbb::task_arena arena_;
  std::optional<tbb::flow::graph> flow_;
  std::deque<tbb::flow::continue_node<tbb::flow::continue_msg>> nodes_;
};

}  // namespace

std::unique_ptr<Runtime> tbb_flow_graph(TaskGraph& graph) {
  return std::make_unique<TbbFlowGraph>(graph);
}

ParallelLoop tbb_loop(int threads) {
  return [arena = std::make_shared<tbb::task_arena>(threads),
          affinity = std::make_shared<tbb::affinity_partitioner>()](std::span<float> values,
                                                                    int repeats) {
    using Indices = tbb::blocked_range<std::size_t>;
    arena->execute([&] {
      for (int i = 0; i < repeats; ++i) {
        tbb::parallel_for(
            Indices(0, values.size()),
            [values](const Indices& part) { add_one(values.subspan(part.begin(), part.size())); },
            *affinity);
      }
    });
  };
}

}  // namespace bench::tasks
