#pragma once

#include "Gpu/device_heap.hpp"
#include "Gpu/launcher.hpp"
#include "Gpu/transfers.hpp"
#include "TaskManager/data/directory.hpp"

#include <array>
#include <deque>
#include <list>
#include <queue>
#include <vector>

namespace ceria::detail {

/// The way of tasks through one device: ready, then loading with their memory reserved, then in
/// flight. Several are in each state at once. Only the device's thread calls.
class Pipeline {
 public:
  explicit Pipeline(DeviceContext& context) : context_(context) {}

  void add(Node& node);
  void add(const TransferPtr& download) { transfers_.download(download); }

  /// Does what can be done now, and returns whether that was anything. Throws if the device is
  /// lost.
  bool advance();

  /// Whether nothing will happen until something is added.
  [[nodiscard]] bool idle() const;

  /// Fails what is in flight, spoils what was only here, and gives the rest back.
  void abandon(const FailurePtr& failure);

 private:
  struct Ready {
    int priority;
    std::uint64_t root;
    std::uint64_t arrival;
    Node* node;

    /// Earlier tasks first, which finishes with a piece of data before starting on the next.
    bool operator<(const Ready& other) const {
      return std::tuple(priority, other.root, other.arrival) <
             std::tuple(other.priority, root, arrival);
    }
  };

  struct Loading {
    Node* node = nullptr;
    Blocks blocks;
    std::uint64_t faults = 0;  ///< of its blocks, when it made its plan
    std::size_t queue = 0;
    bool uploads = false;
    bool settled = false;  ///< its data is in place, and the directory needs no news of it
  };

  struct Flight {
    std::uint64_t number;
    Node* node;
    bool uploads;
  };

  enum class Admitted { yes, no, later };

  bool admit_ready();
  Admitted admit(Node& node, const Ready& ready);
  bool admit_settled(Node& node);
  std::list<Loading>::iterator begin_loading(Node& node);
  [[nodiscard]] bool lacks_data(const Node& node) const;
  [[nodiscard]] std::size_t choose_queue(const Node& node, const Blocks& blocks) const;
  void load(Loading& task);
  void move_within(Loading& task, DeviceBlock& block, const Directory::Move& move);
  bool try_launch(std::list<Loading>::iterator task);
  void launch(Loading& task);
  void note_launch(Loading& task, EventPtr event, bool timed, bool traced = false);
  void keep_reductions(Loading& task);
  void collect_reductions(Loading& task);
  void finish_loading(std::list<Loading>::iterator task);
  bool land();

  DeviceContext& context_;
  DeviceHeap heap_{context_};
  Transfers transfers_{context_};
  Launcher launcher_{context_};

  std::priority_queue<Ready> ready_;
  std::priority_queue<Ready> hungry_;  ///< need uploads, while `stages` chunks are in flight
  std::list<Loading> loading_;
  std::list<Loading> spare_;
  std::array<std::deque<Flight>, most_queues> flights_;
  std::size_t in_flight_ = 0;
  std::size_t chunks_ = 0;  ///< tasks with uploads, from their admission to their end
  std::uint64_t arrivals_ = 0;
  std::uint64_t turns_ = 0;
  std::vector<Directory::Move> moves_;
};

}  // namespace ceria::detail
