#include <taskflow/taskflow.hpp>

#include <vector>

#include "tasks/runtimes.hpp"

namespace bench::tasks {
namespace {

class TaskflowAsync : public Runtime {
 public:
  explicit TaskflowAsync(TaskGraph& graph) : Runtime(graph), executor_(graph.width) {}

  void run() override {
    std::vector<tf::AsyncTask> before(graph_.width);
    std::vector<tf::AsyncTask> now(graph_.width);
    graph_.for_each([&](int step, int point) {
      if (point == 0) {
        before.swap(now);
      }
      now[point] = submit(step, point, before);
    });
    executor_.wait_for_all();
  }

 private:
  tf::AsyncTask submit(int step, int point, std::vector<tf::AsyncTask>& before) {
    auto task = [&graph = graph_, step, point] { graph.execute(step, point); };
    const auto points = graph_.inputs(step, point);
    if (points.empty()) {
      return executor_.silent_dependent_async(task);
    }
    // Neighbours are passed as a range, which spares Taskflow copying their handles.
    if (points.back() - points.front() + 1 == std::ssize(points)) {
      const auto first = before.begin() + points.front();
      return executor_.silent_dependent_async(task, first, first + std::ssize(points));
    }
    if (points.size() == 2) {
      return executor_.silent_dependent_async(task, before[points[0]], before[points[1]]);
    }
    return executor_.silent_dependent_async(task, before[points[0]], before[points[1]],
                                            before[points[2]]);
  }

  tf::Executor executor_;
};

class TaskflowRerun : public Runtime {
 public:
  explicit TaskflowRerun(TaskGraph& graph) : Runtime(graph), executor_(graph.width) {
    std::vector<tf::Task> nodes;
    graph.for_each([&](int step, int point) {
      nodes.push_back(taskflow_.emplace([&graph, step, point] { graph.execute(step, point); }));
      for (const int other : graph.inputs(step, point)) {
        nodes.back().succeed(nodes[graph.index(step - 1, other)]);
      }
    });
  }

  void run() override { executor_.run(taskflow_).get(); }

 private:
  tf::Taskflow taskflow_;
  tf::Executor executor_;
};

}  // namespace

std::unique_ptr<Runtime> taskflow_async(TaskGraph& graph) {
  return std::make_unique<TaskflowAsync>(graph);
}

std::unique_ptr<Runtime> taskflow_rerun(TaskGraph& graph) {
  return std::make_unique<TaskflowRerun>(graph);
}

EmptyTasks taskflow_empty_tasks(int threads) {
  return [executor = std::make_shared<tf::Executor>(threads)](std::size_t count, bool chained,
                                                              Tally& tally) {
    const auto task = [&tally] { tally.add(); };
    tf::AsyncTask last;
    for (std::size_t i = 0; i < count; ++i) {
      if (chained) {
        last = executor->silent_dependent_async(task, &last, &last + (i == 0 ? 0 : 1));
      } else {
        executor->silent_async(task);
      }
    }
    executor->wait_for_all();
  };
}

}  // namespace bench::tasks
