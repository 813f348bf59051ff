#include "Gpu/transfers.hpp"

#include "Gpu/host_memory.hpp"
#include "Gpu/tracing.hpp"
#include "TaskManager/base/pages.hpp"
#include "TaskManager/base/parallel.hpp"
#include "TaskManager/base/scratch.hpp"

namespace ceria::detail {

Transfers::Transfers(DeviceContext& context)
    : context_(context),
      chunk_bytes_(
          std::min(tuning::stage_bytes,
                   tuning::stage_total / (2 * context.manager.settings.stages) / 4096 * 4096)) {}

void Transfers::pin(Pinnable& memory) try {
  const Span span = memory.span;
  // `fork` copies pinned pages at once, and must find room for them.
  if (!pages_stay_put(span.data(), span.size(), context_.manager.settings.system_root) ||
      span.size() > host_memory(context_.manager).bytes) {
    return;
  }
  if (auto pin = context_.device.pin(span.data(), span.size(), memory.has_pins())) {
    memory.add_pin(context_.accelerator, std::move(pin));
  }
} catch (const std::exception&) {
  return;  // staging works as well, and finds out if the device is lost
}

std::shared_ptr<Pinnable> Transfers::find_pinned(Storage& storage, Span span) {
  const Accelerator& device = context_.accelerator;
  std::shared_ptr<Pinnable> memory = storage.pins.find(span);
  if (memory && !memory->pinned_for(device) && memory->count_staged(device, span)) {
    pin(*memory);
  }
  return memory && memory->pinned_for(device) ? memory : nullptr;
}

/// A small result is fetched right behind the launch that makes it, which needs no event between.
std::size_t Transfers::choose_queue(bool up, const DeviceBlock& block, Span span) const {
  const Queues& queues = context_.queues;
  const Hazards& hazards = block.allocation.hazards;
  if (up) {
    return queues.upload();
  }
  const bool is_last = hazards.written == queues.latest(hazards.writer);
  return is_last && span.size() <= tuning::small_download ? hazards.writer : queues.download();
}

QueuePosition Transfers::enqueue(bool up, DeviceBlock& block, Span span, std::byte* host) {
  Queues& queues = context_.queues;
  const std::size_t queue = choose_queue(up, block, span);
  const bool sample = span.size() >= tuning::mib && (up ? up_ : down_).operations++ % 8 == 0;
  const bool traced = context_.manager.tracer && trace::wants_timing(context_);
  const Track track = sample || traced ? Track::timed : Track::end;
  queues.prepare(queue, block.allocation.hazards, up);
  const Extent extent = block.extent(span);
  EventPtr event = up ? context_.device.upload(queue, extent, host, track)
                      : context_.device.download(queue, host, extent, track);
  Queues::Timing timing;
  if (sample) {
    Link& link = context_.accelerator.link;
    timing = [&rate = up ? link.up : link.down, bytes = span.size()](Interval interval) {
      rate.observe(static_cast<double>(bytes), static_cast<double>(interval.end - interval.begin));
    };
  }
  if (traced) {
    const auto category = up ? trace::Category::upload : trace::Category::download;
    timing = trace::transfer_timing(context_, queue, category, span.size(), timing);
  }
  const std::uint64_t number = queues.note(queue, std::move(event), std::move(timing));
  queues.stamp(queue, block.allocation.hazards, up);
  (up ? context_.counters.uploaded : context_.counters.downloaded) += span.size();
  return {queue, number};
}

void Transfers::upload(DeviceBlock& block, Span span, Storage& storage) {
  Directory& directory = context_.directory;
  const auto sent = [&directory, &block, span](const FailurePtr& failure) {
    --block.unsent;
    if (failure) {
      directory.undo_read(block, span);
      ++block.faults;
      block.fault = failure;
    }
  };
  ++block.unsent;
  const std::shared_ptr<Pinnable> pinned = find_pinned(storage, span);
  if (!pinned) {
    persist([&] { up_.jobs.push_back({&block, span, span.data(), nullptr, nullptr, sent}); });
    return;
  }
  try {
    const QueuePosition position = enqueue(true, block, span, span.data());
    const auto done = [&directory, transfer = directory.begin_upload(span, &storage)](
                          const FailurePtr&) { directory.finish(*transfer, nullptr); };
    persist([&] { up_.direct.push_back({position, done, pinned}); });
    sent(nullptr);
  } catch (...) {
    sent(local_failure());
  }
}

void Transfers::download(const TransferPtr& transfer) {
  Job& job = down_.jobs.emplace_back(Job{
      static_cast<DeviceBlock*>(transfer->source), transfer->span, transfer->span.data(), nullptr,
      transfer, [&directory = context_.directory, transfer](const FailurePtr& failure) {
        directory.finish(*transfer, failure);
      }});
  job.pinned =
      context_.accelerator.lost ? nullptr : find_pinned(*transfer->storage, transfer->span);
}

void Transfers::download(DeviceBlock& block, std::byte* target, Done done) {
  down_.jobs.push_back({&block, block.span, target, nullptr, nullptr, std::move(done)});
}

/// Allocates as many as the direction's jobs can use now. Most of that time goes to clearing pages,
/// which threads can share.
void Transfers::add_stages(const Direction& direction) {
  const std::size_t most = context_.manager.settings.stages - direction.stages();
  std::size_t wanted = 0;
  for (auto job = direction.jobs.begin(); job != direction.jobs.end() && wanted < most; ++job) {
    wanted += job->pinned ? 0 : divide_up(job->span.size() - job->started, chunk_bytes_);
  }
  std::mutex mutex;
  in_parallel(std::min(wanted, most), [&](std::size_t /*index*/) {
    auto memory = context_.device.allocate_stage(chunk_bytes_);
    const std::lock_guard lock(mutex);
    free_.push_back(&stages_.emplace_back());
    free_.back()->memory = std::move(memory);
    context_.counters.stage_memory += chunk_bytes_;
  });
}

/// Gives the job's next chunk a stage. Null if there is none now; the job fails if there never is.
Transfers::Stage* Transfers::take_stage(Direction& direction, Job& job) {
  if (direction.stages() == context_.manager.settings.stages) {
    return nullptr;
  }
  // The last uploads give their stages up sooner than new ones could be allocated.
  const bool inherits = &direction == &down_ && up_.jobs.empty() && up_.stages() != 0;
  if (free_.empty() && !inherits) {
    try {
      add_stages(direction);
    } catch (...) {
      const FailurePtr failure = local_failure();
      job.failure = stages_.empty() ? failure : job.failure;
    }
  }
  if (free_.empty()) {
    return nullptr;
  }
  Stage* stage = free_.back();
  free_.pop_back();
  stage->job = &job;
  stage->offset = job.started;
  stage->bytes = std::min(chunk_bytes_, job.span.size() - job.started);
  job.started += stage->bytes;
  ++job.chunks;
  return stage;
}

void Transfers::start_copy(Stage& stage, bool up) {
  Copier::Copy& copy = stage.copy;
  std::byte* host = stage.job->host + stage.offset;
  copy.to = up ? stage.memory->data : host;
  copy.from = up ? host : stage.memory->data;
  copy.bytes = stage.bytes;
  // The device reads a stage soon enough to find it in the cache.
  copy.bypass_cache = !up && stage.bytes >= tuning::mib;
  copy.bell = &context_.bell;

  context_.copier.start(copy);
}

void Transfers::measure_copying(const Copier::Copy& copy) {
  if (copy.bytes >= tuning::mib) {
    // Threads also wait for chunks and for each other, for about a fifth of the time.
    const double threads = 0.8 * static_cast<double>(context_.copier.threads());
    context_.accelerator.link.staging.observe(static_cast<double>(copy.bytes),
                                              static_cast<double>(copy.busy) / threads);
  }
}

bool Transfers::start_uploads() {
  bool any = false;
  for (Job& job : up_.jobs) {
    while (!job.failure && job.started < job.span.size()) {
      Stage* stage = take_stage(up_, job);
      if (stage == nullptr) {
        return any;
      }
      up_.first.push_back(stage);
      start_copy(*stage, true);
      any = true;
    }
  }
  return any;
}

bool Transfers::send_stages() {
  bool any = false;
  for (; !up_.first.empty() && up_.first.front()->copy.done(); any = true) {
    Stage& stage = *up_.first.front();
    Job& job = *stage.job;
    stage.position = {};
    try {
      const std::uintptr_t begin = job.span.begin + stage.offset;
      stage.position = enqueue(true, *job.block, {begin, begin + stage.bytes}, stage.memory->data);
    } catch (...) {
      job.failure = local_failure();
    }
    measure_copying(stage.copy);
    --job.chunks;
    up_.first.pop_front();
    up_.second.push_back(&stage);
  }
  for (; !up_.second.empty() && reached(up_.second.front()->position); any = true) {
    free_.push_back(up_.second.front());
    up_.second.pop_front();
  }
  return any;
}

bool Transfers::start_downloads() {
  bool any = false;
  const auto is_done = [](const TransferPtr& earlier) { return earlier->done.load(); };
  for (auto job = down_.jobs.begin(); job != down_.jobs.end();) {
    const auto next = std::next(job);
    const bool free_to_start = !job->transfer || std::all_of(job->transfer->after.begin(),
                                                             job->transfer->after.end(), is_done);
    while (free_to_start && !job->failure && job->started < job->span.size()) {
      Stage* stage = job->pinned ? nullptr : take_stage(down_, *job);
      if (stage == nullptr && !job->pinned) {
        return any;
      }
      any = true;
      try {
        if (job->pinned) {
          const QueuePosition position = enqueue(false, *job->block, job->span, job->host);
          down_.direct.push_back({position, std::move(job->done), std::move(job->pinned)});
          down_.jobs.erase(job);
          break;
        }
        const std::uintptr_t begin = job->span.begin + stage->offset;
        stage->position =
            enqueue(false, *job->block, {begin, begin + stage->bytes}, stage->memory->data);
        down_.first.push_back(stage);
      } catch (...) {
        job->failure = local_failure();
        if (stage != nullptr) {
          --job->chunks;
          free_.push_back(stage);
        }
      }
    }
    job = next;
  }
  return any;
}

bool Transfers::receive_stages() {
  bool any = false;
  for (; !down_.first.empty() && reached(down_.first.front()->position); any = true) {
    down_.second.push_back(down_.first.front());
    down_.first.pop_front();
    start_copy(*down_.second.back(), false);
  }
  for (; !down_.second.empty() && down_.second.front()->copy.done(); any = true) {
    Stage* stage = down_.second.front();
    measure_copying(stage->copy);
    --stage->job->chunks;
    down_.second.pop_front();
    free_.push_back(stage);
  }
  return any;
}

bool Transfers::finish_jobs(Direction& direction) {
  bool any = false;
  std::size_t untouched = 0;
  // Jobs start nearly in order, so those that have ended are near the front.
  for (auto job = direction.jobs.begin();
       job != direction.jobs.end() && untouched <= context_.manager.settings.stages;) {
    if (job->chunks != 0 || (!job->failure && job->started < job->span.size())) {
      untouched += job->started == 0 && (!job->transfer || job->transfer->after.empty()) ? 1 : 0;
      ++job;
      continue;
    }
    any = true;
    // A download may be of the only copy, so it gets a second try.
    if (job->failure && &direction == &down_ && !std::exchange(job->retried, true)) {
      job->failure = nullptr;
      job->started = 0;
      continue;
    }
    job->pinned.reset();
    const Job ended = std::move(*job);
    job = direction.jobs.erase(job);
    ended.done(ended.failure);
  }
  return any;
}

bool Transfers::finish_direct(Direction& direction) {
  bool any = false;
  auto& copies = direction.direct;
  for (; !copies.empty() && reached(copies.front().position); any = true) {
    const Done done = std::move(copies.front().done);
    copies.pop_front();
    done(nullptr);
  }
  return any;
}

bool Transfers::advance() {
  if (idle()) {
    return false;
  }
  bool any = finish_direct(up_);
  any |= finish_direct(down_);
  any |= receive_stages();
  any |= send_stages();  // which frees stages for the downloads too
  any |= start_downloads();
  any |= finish_jobs(down_);
  any |= start_uploads();
  any |= send_stages();
  any |= finish_jobs(up_);
  return any;
}

void Transfers::abandon(const FailurePtr& failure) {
  for (const Stage& stage : stages_) {
    while (!stage.copy.done()) {
      std::this_thread::yield();
    }
  }
  for (Direction* direction : {&up_, &down_}) {
    direction->first.clear();
    direction->second.clear();
    for (Job& job : std::exchange(direction->jobs, {})) {
      job.pinned.reset();
      job.done(failure);
    }
    for (Direct& copy : std::exchange(direction->direct, {})) {
      copy.pinned.reset();
      copy.done(failure);
    }
  }
}

}  // namespace ceria::detail
