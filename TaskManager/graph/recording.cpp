#include "TaskManager/graph/recording.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/run/examine.hpp"
#include "TaskManager/run/prepare.hpp"
#include "TaskManager/run/tail.hpp"

#include <bit>

namespace ceria::detail {
namespace {

/// What the handle of a recorded item points to.
class RecordedNode final : public Node {
 public:
  RecordedNode(Context& owner, std::uint64_t of, Window part, std::string name)
      : Node(owner, {.recorded = true}), recording(of), items(part), name_(std::move(name)) {}
  [[nodiscard]] std::string label() const override { return name_; }

  const std::uint64_t recording;
  mutable Window items;  ///< several of a replay, until a check stands for them

 private:
  void dispatch(Handover /*handover*/) override {}

  const std::string name_;
};

static_assert(sizeof(RecordedNode) <= 320);

constinit std::atomic<std::uint64_t> last_serial{0};

}  // namespace

Recording::Recording(Scheduler& owner)
    : scheduler(owner), manager_(owner.data.context.shared_from_this()), serial_(++last_serial) {}

std::shared_ptr<Recording> Recording::make(Scheduler& scheduler) {
  return {new Recording(scheduler), [](Recording* unused) {
            // In a forked child, its locks may be taken and its drivers are out of reach.
            if (!unused->manager_->fork_guard.forked()) {
              unused->let_go().reset();
            }
          }};
}

/// Takes back what `add` has appended, if it throws.
template <class Add>
auto Recording::append(Add add) {
  const std::size_t items = sequence.items.size();
  const std::size_t edges = sequence.explicit_edges.size();
  try {
    return add();
  } catch (...) {
    sequence.explicit_edges.resize(edges);
    while (sequence.items.size() > items) {
      sequence.items.pop_back();
    }
    throw;
  }
}

/// Makes one item stand for a handle of this recording. Other handles may refer to that item later.
void Recording::join_items(const Node& handle, const Submission& waiting) {
  const auto& recorded = static_cast<const RecordedNode&>(handle);
  if (recorded.recording != serial_) {
    const std::string label = !waiting.options->name.empty()      ? waiting.options->name
                              : waiting.kernel && *waiting.kernel ? waiting.kernel->name()
                                                                  : "task";
    throw Error(
        ErrorCode::invalid_argument,
        text(label, " waits for a task of another graph; wait for that graph's replay() instead"));
  }
  const auto join = static_cast<std::uint32_t>(sequence.items.size());
  if (recorded.items.size() > 1) {
    append([&] {
      sequence.items.emplace_back();
      for (std::size_t item = recorded.items.begin; item < recorded.items.end; ++item) {
        sequence.explicit_edges.push_back({static_cast<std::uint32_t>(item), join, false, true});
      }
    });
    recorded.items = {join, join + 1};
  }
}

/// The items that stand for those of `awaited` that have not ended well.
std::vector<std::size_t> Recording::items_for(std::span<const Task> awaited) {
  std::vector<std::size_t> items;
  for (const Task& task : awaited) {
    if (const Node* node = task.node(); node != nullptr && node->traits.recorded) {
      items.push_back(static_cast<const RecordedNode*>(node)->items.begin);
    } else if (node != nullptr && (!node->done() || node->has(Node::failed))) {
      items.push_back(sequence.items.size());
      sequence.items.emplace_back().what = Checkpoint{task};
    }
  }
  return items;
}

Task Recording::add_task(const Submission& submission, const std::vector<std::size_t>& awaited) {
  const auto position = static_cast<std::uint32_t>(sequence.items.size());
  Item& item = sequence.items.emplace_back();
  auto& task = item.what.emplace<RecordedTask>();
  Work& work = task.work;
  Preparation preparation(submission);
  preparation.recorded = true;
  std::size_t space = preparation.bytes + preparation.alignment - alignof(Argument);
  task.room.reset(new std::byte[space]);  // NOLINT(modernize-make-unique): it would zero them
  void* room = task.room.get();
  preparation.fill_in(work,
                      static_cast<std::byte*>(std::align(preparation.alignment, 0, room, space)),
                      *manager_, scheduler.data.processors);
  if (work.closure_type != nullptr && !work.closure_type->repeatable) {
    throw Error(ErrorCode::invalid_argument,
                text(work.label(),
                     " cannot be recorded: its callable consumes an argument, so "
                     "it can run only once; take the argument by reference"));
  }
  item.use = {work.accesses, !work.devices.empty()};
  for (std::size_t index = 0; index < submission.arguments.size(); ++index) {
    if (const Argument& argument = submission.arguments[index]; argument.role == Role::param) {
      params.add(*static_cast<const ParamCell*>(argument.data));
      work.arguments[index] = argument;  // each replay has its own value
    } else if (is_buffer(argument)) {
      kept_.insert(argument.storage->handle());
    }
  }
  for (const std::size_t earlier : awaited) {
    sequence.explicit_edges.push_back({static_cast<std::uint32_t>(earlier), position, false, true});
  }
  if (work.reduces) {
    const std::vector<Memory> copies = allocate_copies(scheduler.allocator, work);
    std::ranges::for_each(copies, [&](const Memory& copy) { kept_.insert(copy.storage); });
    Item& tail = sequence.items.emplace_back();
    std::vector<DataAccess>& accesses = tail.what.emplace<RecordedTail>().accesses;
    // Only a batch uses the copies, and it overwrites them.
    add_tail_accesses(work, copies, Role::discard, accesses);
    tail.use = {accesses, work.combinable};
    sequence.explicit_edges.push_back({position, position + 1, false, true});
  }
  const std::size_t end = sequence.items.size();
  return Task(new RecordedNode(*manager_, serial_, {end - 1, end}, work.label()));
}

Task Recording::add(const Submission& submission) {
  const auto awaited =
      submission.options != nullptr ? submission.options->wait_for : std::span<const Task>();
  for (const Task& task : awaited) {
    if (task.node() != nullptr && task.node()->traits.recorded) {
      join_items(*task.node(), submission);
    }
  }
  return append([&] { return add_task(submission, items_for(awaited)); });
}

void Recording::write_out(const Sequence& other) {
  const auto first = static_cast<std::uint32_t>(sequence.items.size());
  for (const Item& item : other.items) {
    const auto* copy = std::get_if<Item::Copy>(&item.what);
    Item& added = sequence.items.emplace_back();
    added.what = copy != nullptr ? *copy : Item::Copy{&item};
    added.use = item.use;
    added.use.shared = true;
    if (const auto* task = std::get_if<RecordedTask>(&item.what); task && task->work.closure) {
      added.use.callables = {&task->stand_in, 1};
    }
  }
  for (const Edge& edge : other.explicit_edges) {
    sequence.explicit_edges.push_back({first + edge.from, first + edge.to, false, true});
  }
}

void Recording::list_accesses(const Rounds& rounds, std::vector<DataAccess>& accesses) const {
  accesses = *data;
  if (rounds.flag) {
    accesses.push_back(*rounds.flag);
  }
}

void Recording::add_repeat(Recording& body, const Rounds& rounds) {
  if (rounds.flag) {
    kept_.insert(rounds.flag->storage->handle());
  }
  Item& item = sequence.items.emplace_back();
  auto& repeat = item.what.emplace<Repeat>(Repeat{&body, rounds, {}, {}});
  body.list_accesses(rounds, repeat.accesses);
  for (const Recording* caller : body.turns) {
    for (const Item& inner : caller->sequence.items) {
      if (const auto* task = std::get_if<RecordedTask>(&inner.what); task && task->work.closure) {
        repeat.callables.push_back(task->stand_in);
      }
    }
  }
  item.use = {repeat.accesses, body.uses_devices, true, repeat.callables};
}

// A repeat starts when all its data is there, and nothing follows it before its end. Written out,
// each task follows only what it must, and launches join those around them.
Task Recording::add(Recording& other, const Rounds& rounds) {
  params.add(other.params);
  bodies_.insert(other.shared_from_this());
  const std::size_t first = sequence.items.size();
  return append([&] {
    if (rounds.flag || rounds.most > tuning::written_out_items / other.sequence.items.size()) {
      add_repeat(other, rounds);
    } else {
      for (std::size_t round = 0; round < rounds.most; ++round) {
        write_out(other.sequence);
      }
    }
    return Task(new RecordedNode(*manager_, serial_, {first, sequence.items.size()}, "replay"));
  });
}

void Recording::finish() {
  std::vector<DataUse> uses;
  uses.reserve(sequence.items.size());
  // The copies of reductions are in order once their targets are, and no parent can declare them.
  std::unordered_set<const Storage*> copies;
  for (const Item& item : sequence.items) {
    std::size_t more = 0;
    bool checked = false;
    if (const Work* work = item.work()) {
      more = 1;
      has_callables_ |= work->closure != nullptr && !item.use.shared;
      handles_skips |= work->on_skip() != nullptr;
      checked =
          work->kernel && std::ranges::count(work->arguments, Role::param, &Argument::role) != 0;
    } else if (const auto* repeat = item.as<Repeat>()) {
      more = __builtin_mul_overflow(repeat->rounds.flag ? 1 : repeat->rounds.most,
                                    repeat->body->tasks, &more)
                 ? SIZE_MAX
                 : more;
      handles_skips |= repeat->body->handles_skips;
      checked = !repeat->body->checked_.empty();
      outside.insert(outside.end(), repeat->body->outside.begin(), repeat->body->outside.end());
    } else if (const auto* check = item.as<Checkpoint>();
               check != nullptr && check->task.node() != nullptr) {
      outside.push_back(check->task);
    }
    for (const DataAccess& access : item.use.accesses) {
      if (access.role == Role::discard && (item.is_tail() || access.storage->is_late_copy)) {
        copies.insert(access.storage);
      }
    }
    if (checked) {
      checked_.push_back(static_cast<std::uint32_t>(uses.size()));
    }
    tasks += std::min(more, SIZE_MAX - tasks);
    uses_devices |= item.use.anywhere;
    uses.push_back(item.use);
  }
  const std::vector<DataAccess> written = sequence.footprint({0, uses.size()}, true);
  const std::vector<DataAccess> used = sequence.footprint({0, uses.size()}, false);
  auto all = std::make_shared<std::vector<DataAccess>>(written);
  const auto by_span = [](const DataAccess& a) {
    return std::pair(span_of(a).begin, span_of(a).end);
  };
  std::ranges::set_difference(used, written, std::back_inserter(*all), {}, by_span, by_span);
  std::erase_if(*all, [&](const DataAccess& access) { return copies.contains(access.storage); });
  data = std::move(all);
  for (const DataAccess& access : used) {
    if (access.storage->wrapped()) {
      wrapped.push_back(span_of(access));
    }
  }
  sequence.wiring = find_edges(uses, true);
  turns = {this};
  for (const auto& body : bodies_) {
    std::ranges::copy_if(body->turns, std::back_inserter(turns), &Recording::has_callables_);
  }
  std::ranges::sort(turns);
  turns.erase(std::unique(turns.begin(), turns.end()), turns.end());
}

void Recording::check_params(const ParamValues& values) const {
  for (const std::uint32_t index : checked_) {
    const Work* work = sequence.items[index].work();
    if (work == nullptr) {
      sequence.items[index].as<Repeat>()->body->check_params(values);
      continue;
    }
    SmallVector<Argument, 16> arguments;
    arguments.assign(work->arguments);
    for (Argument& argument : arguments) {
      argument.data = value_of(argument, values);
      argument.role = argument.role == Role::param ? Role::value : argument.role;
    }
    check_arguments(*work->kernel, arguments, last_extent(work->range));
    if (work->on_cpu && work->worker_kernel() != nullptr) {
      check_arguments(work->kernel->cpu, arguments, last_extent(work->range));
    }
    examine_replayed(*work, values);
  }
}

Instance& Recording::instance(const PlanPtr& plan, std::size_t rounds,
                              NodePtr<> (*make_node)(Recording&, Instance::Content, Node*)) {
  const std::size_t width = plan->fused() ? 32 : plan->items.size();
  const std::size_t most = uses_devices ? std::max<std::size_t>(128 / width, 2) : 1;
  const std::size_t copies = std::min(std::bit_ceil(std::min(rounds, most)), most);
  const auto replays = replays_.lock();
  for (const auto& instance : replays->instances) {
    if (instance->plan == plan && instance->copies >= copies && !instance->busy.exchange(true)) {
      return *instance;
    }
  }
  std::erase_if(replays->instances, [&](const auto& instance) {
    return instance->plan != replays->planner.latest() && !instance->plan->batches.empty() &&
           !instance->busy;
  });
  const auto make = [this, make_node](Instance::Content content, Node* before) {
    return make_node(*this, content, before);
  };
  Instance& instance = *replays->instances.emplace_back(
      std::make_unique<Instance>(scheduler.data, sequence, plan, copies, make));
  instance.busy = true;
  return instance;
}

}  // namespace ceria::detail
