#include <ceria/ceria.hpp>

#include <array>
#include <utility>
#include <vector>

#include "tasks/runtimes.hpp"

namespace bench::tasks {
namespace {

ceria::Config cpu_only(int threads) { return {.cpu_workers = threads, .devices = "none"}; }

class CeriaInferred : public Runtime {
 public:
  explicit CeriaInferred(TaskGraph& graph) : Runtime(graph), manager_(cpu_only(graph.width)) {
    graph.for_each([this](int, int) { cells_.push_back(manager_.allocate<Cell>(1)); });
  }

  void run() override {
    submit_all();
    manager_.wait();
  }

  void finish() override {
    graph_.verify([this](int index) { return cells_[index].read().front(); });
  }

 protected:
  void submit_all() {
    graph_.for_each([this](int step, int point) { submit<0, 1, 2, 3, 8, 16>(step, point); });
  }

  ceria::TaskManager manager_;

 private:
  /// A task's arguments are fixed when it is compiled: picks the form with as many inputs.
  template <std::size_t... Counts>
  void submit(int step, int point) {
    const auto points = graph_.inputs(step, point);
    ((points.size() == Counts ? spawn(step, point, points, std::make_index_sequence<Counts>{})
                              : void()),
     ...);
  }

  template <std::size_t... I>
  void spawn(int step, int point, [[maybe_unused]] std::span<const int> points,
             std::index_sequence<I...> /*inputs*/) {
    manager_.spawn(
        [&graph = graph_, step, point](std::span<Cell> to, auto... from) {
          const std::array<const Cell*, sizeof...(from)> cells{from.data()...};
          graph.execute(step, point, cells, to.front());
        },
        discard(cells_[graph_.index(step, point)]),
        in(cells_[graph_.index(step - 1, points[I])])...);
  }

  std::vector<ceria::Buffer<Cell>> cells_;
};

class CeriaReplayed : public CeriaInferred {
 public:
  explicit CeriaReplayed(TaskGraph& graph)
      : CeriaInferred(graph), recorded_(manager_.record([this] { submit_all(); })) {}

  void run() override { recorded_.replay().wait(); }

 private:
  ceria::Graph recorded_;
};

}  // namespace

std::unique_ptr<Runtime> ceria_inferred(TaskGraph& graph) {
  return std::make_unique<CeriaInferred>(graph);
}

std::unique_ptr<Runtime> ceria_replayed(TaskGraph& graph) {
  return std::make_unique<CeriaReplayed>(graph);
}

EmptyTasks ceria_empty_tasks(int threads) {
  const auto manager = std::make_shared<ceria::TaskManager>(cpu_only(threads));
  return
      [manager, link = manager->allocate<char>(1)](std::size_t count, bool chained, Tally& tally) {
        const auto task = [&tally](auto... /*link*/) { tally.add(); };
        for (std::size_t i = 0; i < count; ++i) {
          if (chained) {
            manager->spawn(task, inout(link));
          } else {
            manager->spawn(task);
          }
        }
        manager->wait();
      };
}

ParallelLoop ceria_loop(int threads) {
  const auto manager = std::make_shared<ceria::TaskManager>(cpu_only(threads));
  return [manager](std::span<float> values, int repeats) {
    const auto body = [](ceria::Block block, std::span<float> all) {
      add_one(all.subspan(block.begin[0], block.end[0] - block.begin[0]));
    };
    const auto buffer = manager->borrow(values);
    for (int i = 0; i < repeats; ++i) {
      manager->iterate(body, values.size(), inout(buffer)).wait();
    }
  };
}

}  // namespace bench::tasks
