#include "Gpu/pipeline.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/tail.hpp"

namespace ceria::detail {
namespace {

std::uint64_t faults_of(const Blocks& blocks) {
  std::uint64_t faults = 0;
  for (const DeviceBlock* block : blocks) {
    faults += block != nullptr ? block->faults : 0;
  }
  return faults;
}

bool is_piece(const Node& node) {
  return node.kind == Kind::task && node.details.origin != nullptr;
}

}  // namespace

void Pipeline::add(Node& node) { ready_.push({node.priority, node.root, ++arrivals_, &node}); }

bool Pipeline::idle() const {
  const Accelerator* starving = context_.budget.starving;
  return ready_.empty() && hungry_.empty() && loading_.empty() && in_flight_ == 0 &&
         transfers_.idle() && context_.queues.idle() &&
         (starving == nullptr || context_.accelerator.lost);
}

bool Pipeline::lacks_data(const Node& node) const {
  return std::any_of(node.arguments.begin(), node.arguments.end(), [&](const Argument& argument) {
    return is_data(argument) && reads(argument) &&
           context_.core.directory.locate(span_of(argument), &context_.accelerator).at_home != 0;
  });
}

/// A chain stays on one queue, where it needs no events. So do the pieces of a loop, whose times
/// would mean nothing if they overlapped.
std::size_t Pipeline::choose_queue(const Node& node, const Blocks& blocks) const {
  const Queues& queues = context_.queues;
  if (is_piece(node)) {
    return 0;
  }

  for (const bool written : {true, false}) {
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      if (blocks[index] == nullptr || writes(node.arguments[index]) != written) {
        continue;
      }
      const Hazards& hazards = blocks[index]->allocation.hazards;
      if (hazards.writer < queues.compute_count() &&
          !queues.reached(hazards.writer, hazards.written)) {
        return hazards.writer;
      }
    }
  }
  return queues.least_busy();
}

/// A copy from another block, or zeros for memory that has never been written.
void Pipeline::move_within(Loading& task, DeviceBlock& block, const Directory::Move& move) {
  Queues& queues = context_.queues;
  auto* from = static_cast<DeviceBlock*>(move.from);
  const bool traced = from != nullptr && trace::wants_timing(context_);
  EventPtr event;
  try {
    queues.prepare(task.queue, block.allocation.hazards, true);
    if (from != nullptr) {
      queues.prepare(task.queue, from->allocation.hazards, false);
      event = context_.device.copy(task.queue, block.extent(move.span), from->extent(move.span),
                                   traced ? Track::timed : Track::none);
    } else {
      const std::array<std::byte, 4> zeros{};
      const Extent extent = block.extent(move.span);
      const std::size_t width =
          (extent.offset | extent.bytes) % zeros.size() == 0 ? zeros.size() : 1;
      context_.device.fill(task.queue, extent, {zeros.data(), width}, Track::none);
    }
  } catch (...) {
    block.fault = local_failure();
    ++block.faults;
    context_.core.directory.undo_read(block, move.span);
    return;
  }
  queues.note(
      task.queue, std::move(event),
      traced ? trace::transfer_timing(context_, task.queue, trace::Category::copy, move.span.size())
             : nullptr);
  queues.stamp(task.queue, block.allocation.hazards, true);
  if (from != nullptr) {
    queues.stamp(task.queue, from->allocation.hazards, false);
  }
}

void Pipeline::load(Loading& task) {
  const Node& node = *task.node;
  task.faults = faults_of(task.blocks);
  task.queue = choose_queue(node, task.blocks);
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    const Argument& argument = node.arguments[index];
    if (!is_data(argument) || !reads(argument)) {
      continue;
    }
    DeviceBlock& block = *task.blocks[index];
    moves_.clear();
    context_.core.directory.plan_read(block, span_of(argument), argument.storage, moves_);
    for (const Directory::Move& move : moves_) {
      if (move.from != nullptr || argument.storage->pristine()) {
        move_within(task, block, move);
      } else {
        chunks_ += std::exchange(task.uploads, true) ? 0 : 1;
        transfers_.upload(block, move.span, *argument.storage);
      }
    }
  }
}

std::list<Pipeline::Loading>::iterator Pipeline::begin_loading(Node& node) {
  if (spare_.empty()) {
    spare_.emplace_back();
  }
  const auto task = spare_.begin();
  loading_.splice(loading_.end(), spare_, task);
  task->node = &node;
  task->uploads = task->settled = false;
  return task;
}

/// Launches at once a task whose data is where the one before left it.
bool Pipeline::admit_settled(Node& node) {
  SmallVector<Replica*, 8> replicas;
  if (node.kind != Kind::task || node.details.work.reduces ||
      !context_.core.directory.find_settled(node, context_.accelerator, replicas) || !start(node)) {
    return false;
  }
  const auto task = begin_loading(node);
  for (Replica* replica : replicas) {
    if (DeviceBlock* block = task->blocks.emplace_back(static_cast<DeviceBlock*>(replica))) {
      heap_.pin(*block);
    }
  }
  task->settled = true;
  task->faults = faults_of(task->blocks);
  task->queue = choose_queue(node, task->blocks);
  try_launch(task);
  return true;
}

/// `no` means that the node has gone elsewhere, and `later` that it must stay first in line.
Pipeline::Admitted Pipeline::admit(Node& node, const Ready& ready) {
  if (admit_settled(node)) {
    return Admitted::yes;
  }
  Core& core = context_.core;
  for (const Argument& argument : node.arguments) {
    // Only some members of a batch may need the spoiled data, and a tail must pass it on.
    if ((node.kind == Kind::batch || node.kind == Kind::tail) && reads(argument) &&
        core.directory.spoiled(span_of(argument))) {
      core.scheduler.retry(node, nullptr);
      return Admitted::no;
    }
  }
  if (!node.has(Node::failing) && !core.directory.acquire(node, &context_.accelerator)) {
    return Admitted::no;
  }
  if (!node.has(Node::failing) && chunks_ >= core.settings.stages && lacks_data(node)) {
    hungry_.push(ready);
    return Admitted::no;
  }
  if (!start(node)) {
    drop_hold(node);
    return Admitted::no;
  }
  const auto task = begin_loading(node);
  bool reserved = false;
  try {
    reserved = heap_.reserve(node, task->blocks);
  } catch (...) {
    const FailurePtr failure = local_failure();
    finish_loading(task);
    core.scheduler.retry(node, failure);
    return Admitted::no;
  }
  if (!reserved) {
    finish_loading(task);
    return Admitted::later;
  }
  load(*task);
  try_launch(task);
  return Admitted::yes;
}

bool Pipeline::admit_ready() {
  // A few at a time, so that transfers are looked after in between.
  constexpr int most = 16;
  Budget& budget = context_.budget;
  const Accelerator* starving = budget.starving.load(std::memory_order_relaxed);
  if (starving != nullptr && starving != &context_.accelerator) {
    heap_.make_room(budget.wanted);
    return false;
  }
  int count = 0;
  while (count < most && in_flight_ + loading_.size() < tuning::launches_in_flight) {
    const bool feed = !hungry_.empty() && chunks_ < context_.core.settings.stages &&
                      (ready_.empty() || ready_.top() < hungry_.top());
    std::priority_queue<Ready>& line = feed ? hungry_ : ready_;
    if (line.empty()) {
      break;
    }
    const Ready first = line.top();
    line.pop();
    if (admit(*first.node, first) == Admitted::later) {
      ready_.push(first);
      return count != 0;
    }
    ++count;
  }
  // The task that was short of memory may have been cancelled, or have failed.
  if (starving != nullptr && ready_.empty()) {
    const Accelerator* self = &context_.accelerator;
    budget.starving.compare_exchange_strong(self, nullptr);
  }
  return count != 0;
}

void Pipeline::finish_loading(std::list<Loading>::iterator task) {
  heap_.unpin(task->blocks);
  spare_.splice(spare_.begin(), loading_, task);
}

void Pipeline::note_launch(Loading& task, EventPtr event, bool timed, bool traced) {
  Node& node = *task.node;
  Queues::Timing timing;
  if (timed) {
    timing = [&node](Interval interval) {
      node.elapsed.store(std::max<std::int64_t>(interval.end - interval.begin, 1),
                         std::memory_order_relaxed);
    };
  }
  if (traced && event) {
    timing = trace::launch_timing(context_, task.queue, node, nullptr, std::move(timing));
  }
  node.details.queue = task.queue;
  node.details.sequence = context_.queues.note(task.queue, std::move(event), std::move(timing));
  launcher_.stamp(task.queue);
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (DeviceBlock* block = task.blocks[index]) {
      context_.queues.stamp(task.queue, block->allocation.hazards,
                            node.arguments[index].role != Role::in);
    }
  }
}

/// The copies become the contents of the tail's buffers, which stay here.
void Pipeline::keep_reductions(Loading& task) {
  Node& node = *task.node;
  auto copy = copies_of(*node.details.tail).begin();
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (node.arguments[index].role == Role::reduce) {
      DeviceBlock& block = *task.blocks[index];
      block.span = span_of(*copy);
      context_.core.directory.commit_write(block, block.span, (copy++)->storage);
    }
  }
  node.details.keeps_copies = true;
}

void Pipeline::collect_reductions(Loading& task) {
  Node& node = *task.node;
  if (should_combine(node, context_.accelerator)) {
    keep_reductions(task);
    return;
  }
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    DeviceBlock* block = task.blocks[index];
    if (block == nullptr || node.arguments[index].role != Role::reduce) {
      continue;
    }
    ++block->pins;
    node.parts.fetch_add(1, std::memory_order_relaxed);
    auto copy = std::make_shared<std::vector<std::byte>>(block->span.size());
    transfers_.download(
        *block, copy->data(), [this, &node, block, index, copy](const FailurePtr& failure) {
          heap_.unpin(*block);
          if (failure) {
            fail(node, failure);
          } else {
            node.whole().partials->merge(index, node.arguments[index], copy->data());
          }
          drop_part(node);
        });
  }
}

void Pipeline::launch(Loading& task) {
  Node& node = *task.node;
  Queues& queues = context_.queues;
  // The next in a chain was written by another core; the launch is long enough to fetch all of it.
  node.successors.for_each(std::min<std::size_t>(node.successors.size(), 1), [](const Node& next) {
    prefetch_to_write(&next, sizeof(Node) / cache_line);
  });
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DeviceBlock* block = task.blocks[index]) {
      queues.prepare(task.queue, block->allocation.hazards, node.arguments[index].role != Role::in);
    }
  }
  for (const Task& earlier : node.details.after) {
    if (!earlier.done()) {
      queues.follow(task.queue, earlier.node()->details.queue, earlier.node()->details.sequence);
    }
  }
  // An event with the launch is cheaper than one by itself, if something is likely to wait.
  const bool watched = task.uploads || is_piece(node) || queues.overdue(task.queue) ||
                       (node.observer == nullptr && node.successors.size() == 0) ||
                       node.kind == Kind::batch;
  const bool traced =
      context_.core.tracer && node.kind != Kind::touch && trace::wants_timing(context_);
  const Track track = node.details.timed || traced ? Track::timed
                      : watched                    ? Track::end
                                                   : Track::none;
  EventPtr event = launcher_.launch(node, task.blocks, task.queue, track);
  note_launch(task, std::move(event), node.details.timed, traced);
}

bool Pipeline::try_launch(std::list<Loading>::iterator task) {
  Node& node = *task->node;
  FailurePtr failure;
  for (const DeviceBlock* block : task->blocks) {
    if (block != nullptr && block->unsent != 0) {
      return false;
    }
    failure = block != nullptr && block->fault ? block->fault : failure;
  }
  bool untouched = faults_of(task->blocks) != task->faults;
  if (!untouched) {
    failure = nullptr;
    try {
      launch(*task);
    } catch (...) {
      failure = local_failure();
      untouched = !launcher_.touched_outputs();
      note_launch(*task, nullptr, false);  // something may have been enqueued all the same
    }
  }
  if (untouched) {
    chunks_ -= task->uploads ? 1 : 0;
    node.details.sequence = 0;
    finish_loading(task);
    context_.core.scheduler.retry(node, failure);
    return true;
  }
  if (failure) {
    fail(node, failure);
  } else if (!task->settled) {
    for (std::size_t index = 0; index < task->blocks.size(); ++index) {
      if (const Argument& argument = node.arguments[index]; is_data(argument) && writes(argument)) {
        context_.core.directory.commit_write(*task->blocks[index], span_of(argument),
                                             argument.storage);
      }
    }
    if (node.details.work.reduces) {
      collect_reductions(*task);
    }
  }
  const std::size_t launches = node.kind == Kind::batch
                                   ? node.details.batch->members.size() * node.details.repeat
                               : node.kind != Kind::touch && node.kind != Kind::tail ? 1
                                                                                     : 0;
  context_.counters.tasks.fetch_add(launches, std::memory_order_relaxed);
  node.parts.fetch_add(1, std::memory_order_relaxed);
  flights_[task->queue].push_back({node.details.sequence, &node, task->uploads});
  ++in_flight_;
  finish_loading(task);
  drop_hold(node);
  return true;
}

bool Pipeline::land() {
  if (!context_.queues.poll()) {
    return false;
  }
  for (std::size_t queue = 0; queue < context_.queues.compute_count(); ++queue) {
    std::deque<Flight>& flights = flights_[queue];
    while (!flights.empty() && context_.queues.reached(queue, flights.front().number)) {
      const Flight flight = flights.front();
      flights.pop_front();
      if (!flights.empty()) {
        prefetch_to_write(flights.front().node);
      }
      --in_flight_;
      chunks_ -= flight.uploads ? 1 : 0;
      drop_part(*flight.node);
    }
  }
  return true;
}

bool Pipeline::advance() {
  bool any = admit_ready();
  // Asking the driver costs as much as a launch, so a busy chain does it only now and then.
  if (!any || !transfers_.idle() || ++turns_ % 8 == 0) {
    any |= land();
  }
  any |= transfers_.advance();
  for (auto task = loading_.begin(); task != loading_.end();) {
    any |= try_launch(task++);
  }
  if (!any || ready_.empty()) {
    context_.queues.seal();
  }
  return any;
}

void Pipeline::abandon(const FailurePtr& failure) {
  Core& core = context_.core;
  context_.queues.abandon();
  core.directory.lose(context_.accelerator, failure);
  transfers_.abandon(failure);
  std::vector<Node*> unstarted;
  for (const Loading& task : loading_) {
    unstarted.push_back(task.node);
  }
  loading_.clear();
  for (auto* line : {&ready_, &hungry_}) {
    for (; !line->empty(); line->pop()) {
      unstarted.push_back(line->top().node);
    }
  }
  // Whatever was unpinned above is listed as stale, and nobody will collect it.
  core.directory.lose(context_.accelerator, failure);
  const Accelerator* self = &context_.accelerator;
  context_.budget.starving.compare_exchange_strong(self, nullptr);
  for (std::deque<Flight>& flights : flights_) {
    for (const Flight& flight : std::exchange(flights, {})) {
      fail(*flight.node, failure);
      drop_part(*flight.node);
    }
  }
  in_flight_ = chunks_ = 0;
  heap_.write_off();
  for (Node* node : unstarted) {
    core.scheduler.retry(*node, failure);
  }
}

}  // namespace ceria::detail
