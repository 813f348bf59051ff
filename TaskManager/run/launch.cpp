#include "TaskManager/run/launch.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/device/late.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/run/host_call.hpp"

namespace ceria::detail {

Launch::Launch(Scheduler& owner)
    : DeviceNode(owner.data.context,
                 {.task = true, .has_body = true, .checked = true, .joinable = true}),
      scheduler(owner) {
  run = [](Job& job) noexcept { static_cast<Launch&>(job).run_on_host(); };
}

Demand Launch::demand() const {
  Demand task = scheduler.demand(*work);
  task.accesses = accesses();
  task.window = window;
  task.devices = work->devices.without(refused);
  return task;
}

bool Launch::place() {
  const Demand task = demand();
  SharePlan plan;
  // A child's parent may be waiting for it, on a thread that the first trial needs.
  const Placement::Outcome outcome = placement_.choose(
      task, scheduler.planner, parent() == nullptr ? this : nullptr, is_piece, plan);
  if (outcome == Placement::Outcome::parked) {
    return false;
  }
  if (outcome == Placement::Outcome::nowhere) {
    fail(refusal_ ? refusal_
                  : make_failure(ErrorCode::device_lost,
                                 text(label(), " cannot run: its device faulted and is retired")));
    return true;
  }
  device = task.processors.accelerator(placement_.processor());
  timed = is_piece ? timed : placement_.timed();
  if (outcome == Placement::Outcome::placed) {
    if (device == nullptr || !work->split || is_piece || runs_whole(task, *device)) {
      return true;
    }
    plan = {};
    plan.shares.push_back({placement_.processor(), window});
  }
  device = nullptr;
  return !run_in_pieces(plan);
}

bool Launch::look_at_late() {
  SmallVector<DataAccess, 4> late;
  for (const Argument& argument : work->arguments) {
    if (argument.late != Late::no) {
      late.push_back(access_of(argument));
    }
  }
  const Directory::Outcome outcome =
      scheduler.data.directory.acquire(late, nullptr, *this, Directory::Spoiled::stop);
  if (!outcome.usable) {
    return false;
  }
  try {
    if (outcome.spoiled) {
      fail(outcome.spoiled);
    } else {
      window = read_late(*work, variant(), window);
    }
  } catch (const Error&) {
    fail(current_failure());
  }
  if (device == nullptr || window.size() != 0) {
    return true;
  }
  // No device takes an empty range. The data stays where it is, unless the host must mend some.
  device = nullptr;
  if (std::ranges::any_of(accesses(), [&](const DataAccess& access) {
        return is_data(access) && scheduler.data.directory.spoiled(span_of(access));
      })) {
    return true;
  }
  pass_through();
  return false;
}

const Variant* Launch::variant() const {
  return device != nullptr ? work->variant(device->index)
         : work->kernel    ? &work->kernel->cpu
                           : nullptr;
}

void Launch::dispatch(Handover handover) {
  if (!placed_ && !has(failing) && !place()) {
    return;
  }
  placed_ = true;
  if (work->has_late && !has(failing) && (device == nullptr || !reads_late(device->index)) &&
      !look_at_late()) {
    return;
  }
  if (device == nullptr) {
    send_to_host(handover);
    return;
  }
  is_brief = (work->is_built_in() && bytes_of(work->arguments[0]) < tuning::mib) ||
             (placement_.expected() != 0 && placement_.expected() < tuning::brief_kernel);
  send_to_device();
}

void Launch::send_to_host(Handover handover) {
  if (!has(failing)) {
    const Directory::Outcome outcome =
        scheduler.data.directory.acquire(accesses(), nullptr, *this, Directory::Spoiled::stop);
    if (!outcome.usable) {
      return;
    }
    if (outcome.spoiled) {
      fail(outcome.spoiled);
    }
    for (const DataAccess& access : work->devices.empty() ? std::span<DataAccess>() : accesses()) {
      if (writes(access)) {  // a task that only the CPU can run has said so at submission
        access.storage->mark_written();
      }
    }
  }
  if (work->io) {
    context.executor->post_io(*this);
  } else {
    const bool child = parent() != nullptr && handover == Handover::shared;
    context.executor->post(*this, child ? Handover::child : handover);
  }
}

void Launch::on_refused(const FailurePtr& cause) {
  refused.add(std::exchange(device, nullptr)->index);
  refusal_ = cause;
  placed_ = false;
  position = {};
  placement_.end(demand(), 0);
  open(Handover::shared);
}

void Launch::on_fetched(std::size_t reduction, const std::byte* copy) {
  const FloatScope mode(float_mode);
  whole().partials->merge(reduction, copy, variant());
}

void Launch::call(Window part, const Block& block) noexcept {
  HostCall{*work, params, whole().partials.get(), whole(), *this, checks_, fault_flag_}(part,
                                                                                        block);
}

void Launch::run_on_host() noexcept {
  if (!start() || range_of(*work, window).count() == 0) {
    finish_on_host(!has(failed));
    return;
  }
  checks_ = work->kernel ? checks_for({*work, window, params}, work->kernel->cpu) : Checks::none;
  fault_flag_.store(0, std::memory_order_relaxed);
  if (HostLoop::width(*work, window, context.executor->workers()) > 1) {
    if (!loop_) {
      HostLoop::Body& body = *this;
      loop_ = persist([&] { return std::make_unique<HostLoop>(*this, body, scheduler.loops); });
    }
    loop_->begin({work, window, timed, is_piece});
  } else {
    const std::int64_t begin = timed ? now() : 0;
    {
      const TracedCall traced(this);
      call(window, {{}, range_of_calls(*work, window, context.executor->workers()).extent});
    }
    end_calls(timed ? now() - begin : 0);
  }
}

void Launch::end_calls(std::int64_t busy) noexcept {
  elapsed.store(busy, std::memory_order_relaxed);
  finish_on_host(true);
}

void Launch::finish_on_host(bool ran) noexcept {
  {
    const TaskFrame frame(*this);
    end_on_host(ran);
  }
  if (ran) {
    scheduler.data.processors.cpu_tasks.add();
  }
  drop_hold(Frame::is_outsider());
}

void Launch::wind_up() noexcept {
  if (placement_.cost() != nullptr) {
    placement_.end(demand(), timed && !has(failing) ? elapsed.load(std::memory_order_relaxed) : 0);
  }
}

void Launch::reset(bool all) noexcept {
  DeviceNode::reset(all);
  device = nullptr;
  refused = {};
  placement_ = {};
  placed_ = timed = false;
  elapsed.store(0, std::memory_order_relaxed);
  refusal_.reset();
}

}  // namespace ceria::detail
