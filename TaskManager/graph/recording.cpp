#include "TaskManager/graph/recording.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/disposal.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/prepare.hpp"
#include "TaskManager/task/tail.hpp"

#include <bit>
#include <cstring>
#include <unordered_set>

namespace ceria::detail {
namespace {

NodePtr make_join(Core& core) {
  NodePtr join(new Node(core));
  join->kind = Kind::join;
  join->plain = false;
  join->recorded = true;
  return join;
}

}  // namespace

std::shared_ptr<Recording> Recording::make(Core& core) {
  return {new Recording(core), [](Recording* unused) {
            // In a forked child, its locks may be taken and its drivers are out of reach.
            if (!unused->core.fork_guard.forked()) {
              dispose(std::shared_ptr<void>(std::unique_ptr<Recording>(unused)));
            }
          }};
}

Recording::Recording(Core& owner) : core(owner), keep_core_(owner.shared_from_this()) {}

Recording::~Recording() {
  instances_.clear();
  for (Node* task : tasks_) {
    task->drop_function();
    task->drop_reference();
  }
}

Node& Recording::append(NodePtr node) {
  node->recorded = true;
  node->details.slot = tasks_.size();
  tasks_.push_back(node.get());
  return *node.release();
}

void Recording::place_join(const Node& join) {
  const auto found = std::find_if(unplaced_joins_.rbegin(), unplaced_joins_.rend(),
                                  [&](const NodePtr& other) { return other.get() == &join; });
  if (found == unplaced_joins_.rend()) {
    return;
  }
  const auto position = static_cast<std::uint32_t>(append(std::move(*found)).details.slot);
  unplaced_joins_.erase(std::next(found).base());
  for (std::size_t task = join.details.window.begin; task < join.details.window.end; ++task) {
    explicit_edges_.push_back({static_cast<std::uint32_t>(task), position, false, true});
  }
}

/// A step that fails if `outside` has, which is done before a replay begins. Null if it cannot.
Node* Recording::append_check(const Task& outside) {
  if (outside.node()->done() && !outside.node()->has(Node::failed)) {
    return nullptr;
  }
  outside_.push_back(outside);
  Node& check = append(make_join(core));
  check.function = outside.node();
  check.details.action = [](Node& step) {
    if (const Node& earlier = *static_cast<Node*>(step.function); earlier.has(Node::failed)) {
      fail(step, earlier.details.failure);
    }
  };
  return &check;
}

Task Recording::add(const Submission& submission) {
  NodePtr fresh(new Node(core));
  prepare(*fresh, submission);
  if (submission.closure_type != nullptr && !submission.closure_type->repeatable) {
    throw Error(ErrorCode::invalid_argument,
                text(fresh->label(),
                     " cannot be recorded: its callable consumes an argument, so "
                     "it can run only once; take the argument by reference"));
  }
  const std::vector<Task> after = std::exchange(fresh->details.after, {});
  for (const Task& task : after) {
    if (task.node()->kind == Kind::join) {
      place_join(*task.node());
    }
    const std::size_t slot = task.node()->recorded ? task.node()->details.slot : 0;
    if (task.node()->recorded && (slot >= tasks_.size() || tasks_[slot] != task.node())) {
      throw Error(ErrorCode::invalid_argument,
                  text(fresh->label(),
                       " waits for a task of another graph; wait for that "
                       "graph's replay() instead"));
    }
  }
  std::vector<std::uint32_t> awaited;
  for (const Task& task : after) {
    if (const Node* earlier = task.node()->recorded ? task.node() : append_check(task)) {
      awaited.push_back(static_cast<std::uint32_t>(earlier->details.slot));
    }
  }
  const auto position = static_cast<std::uint32_t>(tasks_.size());
  for (const std::uint32_t earlier : awaited) {
    explicit_edges_.push_back({earlier, position, false, true});
  }
  for (std::size_t index = 0; index < submission.arguments.size(); ++index) {
    const Argument& argument = submission.arguments[index];
    if (argument.role == Role::param) {
      const auto* cell = static_cast<const ParamCell*>(argument.data);
      params_.push_back({cell->shared_from_this(), position, index, param_bytes_});
      param_bytes_ += argument.type->size;
    } else if (is_buffer(argument)) {
      kept_.push_back(argument.storage->handle());
    }
  }
  const std::vector<Memory> copies = allocate_copies(*fresh);
  for (const Memory& copy : copies) {
    kept_.push_back(copy.storage);
  }
  Node& node = append(std::move(fresh));
  if (!node.details.work.reduces) {
    return handle_to(node);
  }
  Node& tail = append(NodePtr(new Node(core)));
  prepare_tail(tail, node, copies);
  explicit_edges_.push_back({position, position + 1, false, true});
  return handle_to(tail);
}

Task Recording::add(const Recording& other, std::size_t count) {
  Node& join = *unplaced_joins_.emplace_back(make_join(core));
  join.details.window = {tasks_.size(), tasks_.size() + count * other.tasks_.size()};
  kept_.push_back(other.shared_from_this());
  outside_.insert(outside_.end(), other.outside_.begin(), other.outside_.end());
  for (std::size_t round = 0; round < count; ++round) {
    const auto first = static_cast<std::uint32_t>(tasks_.size());
    for (const Node* task : other.tasks_) {
      append(NodePtr(new Node(core))).imitate(*task);
    }
    for (const Edge& edge : other.explicit_edges_) {
      explicit_edges_.push_back({first + edge.from, first + edge.to, false, true});
    }
    for (const ParamUse& use : other.params_) {
      // A value of its own, since both graphs may be replayed at once.
      Argument& argument = tasks_[first + use.task]->arguments[use.argument];
      const std::size_t size = argument.type->size;
      const std::shared_ptr<std::byte> value = allocate_zeroed(size, 1);
      argument.data = value.get();
      kept_.push_back(value);
      params_.push_back({use.cell, first + use.task, use.argument, param_bytes_});
      param_bytes_ += size;
    }
  }
  return handle_to(join);
}

void Recording::finish() {
  std::sort(kept_.begin(), kept_.end());
  kept_.erase(std::unique(kept_.begin(), kept_.end()), kept_.end());
  const std::vector<Argument> written = footprint(tasks_, true);
  auto all = std::make_shared<std::vector<Argument>>(written);
  const auto by_span = [](const Argument& a, const Argument& b) {
    return std::pair(span_of(a).begin, a.count) < std::pair(span_of(b).begin, b.count);
  };
  const std::vector<Argument> used = footprint(tasks_, false);
  std::set_difference(used.begin(), used.end(), written.begin(), written.end(),
                      std::back_inserter(*all), by_span);
  // The copies of reductions are in order once their targets are, and no parent can declare them.
  std::unordered_set<const Storage*> copies;
  for (const Node* task : tasks_) {
    for (const Argument& copy :
         task->kind == Kind::tail ? copies_of(*task) : std::span<const Argument>()) {
      copies.insert(copy.storage);
    }
  }
  std::erase_if(*all, [&](const Argument& data) { return copies.contains(data.storage); });
  footprint_ = std::move(all);
  for (const Node* task : tasks_) {
    const Work& work = task->details.work;
    uses_devices_ |= !work.devices.empty();
    has_choices_ |= work.devices.size() + (work.on_cpu ? 1 : 0) > 1;
  }
  data_edges_ = find_edges(tasks_);
  choices_.resize(tasks_.size());
  devices_.resize(tasks_.size());
}

void Recording::describe(Node& replay) const {
  replay.details.after = outside_;
  if (uses_devices_) {
    replay.details.work.devices.push_back(0);
  }
}

void Recording::read_params(std::byte* values) const {
  for (const ParamUse& use : params_) {
    load_param(*use.cell, values + use.offset);
  }
  for (auto use = params_.begin(); use != params_.end();) {
    const Node& task = *tasks_[use->task];
    SmallVector<Argument, 16> arguments;
    arguments.assign(task.arguments);
    for (const std::size_t index = use->task; use != params_.end() && use->task == index; ++use) {
      arguments[use->argument].data = values + use->offset;
    }
    if (const Implementations* kernel = task.details.work.implementations) {
      check_arguments(*kernel, arguments, last_extent(task.details.work.range));
    }
  }
}

void Recording::set_params(const std::byte* values) {
  for (const ParamUse& use : params_) {
    const Argument& argument = tasks_[use.task]->arguments[use.argument];
    std::memcpy(const_cast<void*>(argument.data), values + use.offset, argument.type->size);
  }
}

bool Recording::add_batch(ReplayPlan& plan, Accelerator& device, Window tasks) const {
  auto batch = tasks.size() >= std::min<std::size_t>(tasks_.size(), 2)
                   ? make_batch(device, {&tasks_[tasks.begin], tasks.size()}, tasks)
                   : nullptr;
  if (!batch) {
    return false;
  }
  for (const ParamUse& use : params_) {
    const Argument& value = tasks_[use.task]->arguments[use.argument];
    if (use.task >= tasks.begin && use.task < tasks.end) {
      batch->params.emplace_back(static_cast<const std::byte*>(value.data), value.type->size);
    }
  }
  plan.batches.push_back(std::move(batch));
  return true;
}

void Recording::add_batches(ReplayPlan& plan, std::span<Accelerator* const> devices) const {
  for (std::size_t begin = 0, end = 0; begin < tasks_.size(); begin = end) {
    for (end = begin + 1; end < tasks_.size() && devices[end] == devices[begin];) {
      ++end;
    }
    if (devices[begin] == nullptr || add_batch(plan, *devices[begin], {begin, end})) {
      continue;
    }
    // A fill or a reduction may be what joins unaligned slices, or makes the data too large.
    for (std::size_t first = begin, last = begin; last <= end; ++last) {
      if (last == end || tasks_[last]->kind != Kind::task || tasks_[last]->details.work.reduces) {
        add_batch(plan, *devices[begin], {std::exchange(first, last + 1), last});
      }
    }
  }
}

// Skipping works task by task, so a `wait_for` may neither enter nor leave a batch. Taking its ends
// out cuts batches, which may part others; if that happens twice, all are taken out.
std::shared_ptr<const ReplayPlan> Recording::make_plan() const {
  std::vector<Accelerator*> devices = devices_;
  for (int attempt = 0;; ++attempt) {
    auto plan = std::make_shared<ReplayPlan>();
    plan->tasks = {0, tasks_.size()};
    add_batches(*plan, devices);
    std::vector<const Batch*> batch_of(tasks_.size());
    for (const auto& batch : plan->batches) {
      std::fill_n(&batch_of[batch->tasks.begin], batch->tasks.size(), batch.get());
    }
    const auto crosses = [&](const Edge& edge) { return batch_of[edge.from] != batch_of[edge.to]; };
    if (std::ranges::none_of(explicit_edges_, crosses)) {
      return plan;
    }
    for (const Edge& edge : explicit_edges_) {
      if (crosses(edge) || (attempt > 1 && tasks_[edge.to]->kind != Kind::tail)) {
        devices[edge.from] = devices[edge.to] = nullptr;
      }
    }
    for (std::size_t index = 1; index < tasks_.size(); ++index) {
      if (tasks_[index]->kind == Kind::tail && devices[index] != devices[index - 1]) {
        devices[index] = devices[index - 1] = nullptr;
      }
    }
  }
}

std::shared_ptr<const ReplayPlan> Recording::plan(std::size_t expected_rounds, bool& certain) {
  const std::lock_guard lock(mutex_);
  bool changed = !plan_;
  const bool to_decide = uses_devices_ && (changed || has_choices_);
  // A long graph with a final plan is judged by a sample of its tasks.
  const std::size_t stride = changed || !certain_ ? 1 : tasks_.size() / 16 + 1;
  const auto decide = [&](std::size_t step) {
    for (std::size_t index = 0; to_decide && index < tasks_.size(); index += step) {
      tasks_[index]->details.repeat = expected_rounds;
      const Choice choice = choice_for(*tasks_[index]);
      changed |= std::exchange(choices_[index], choice) != choice;
    }
  };
  decide(stride);
  if (changed && stride > 1) {
    decide(1);
  }
  if (changed) {
    const auto before = std::exchange(devices_, place_tasks(tasks_, choices_, data_edges_));
    certain_ = true;
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      certain_ &= choices_[index].certain || devices_[index] != nullptr;
    }
    if (!plan_ || devices_ != before) {
      plan_ = make_plan();
    }
  }
  certain = certain_;
  return plan_;
}

std::shared_ptr<const ReplayPlan> Recording::unfused(Window tasks) {
  const std::lock_guard lock(mutex_);
  for (const auto& plan : unfused_) {
    if (plan->tasks.begin == tasks.begin && plan->tasks.end == tasks.end) {
      return plan;
    }
  }
  return unfused_.emplace_back(std::make_shared<ReplayPlan>(ReplayPlan{tasks, {}}));
}

Instance& Recording::instance(const std::shared_ptr<const ReplayPlan>& plan, std::size_t rounds) {
  const std::size_t width = plan->fused() ? 32 : plan->tasks.size();
  const std::size_t copies =
      uses_devices_ ? std::min(std::bit_ceil(rounds), std::max<std::size_t>(128 / width, 2)) : 1;
  const std::lock_guard lock(mutex_);
  for (const auto& instance : instances_) {
    if (instance->plan == plan && instance->copies >= copies && !instance->busy.exchange(true)) {
      return *instance;
    }
  }
  std::erase_if(instances_, [&](const auto& instance) {
    return instance->plan != plan_ && !instance->plan->batches.empty() && !instance->busy;
  });
  Instance& instance = *instances_.emplace_back(std::make_unique<Instance>(*this, plan, copies));
  instance.busy = true;
  return instance;
}

}  // namespace ceria::detail
