#include "Gpu/gpu_scheduler.hpp"

#include "Gpu/host_memory.hpp"
#include "Gpu/pipeline.hpp"
#include "Gpu/tracing.hpp"
#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/device_thread.hpp"
#include "TaskManager/base/managers.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/thread.hpp"

namespace ceria::detail {
namespace {
constinit thread_local const GpuScheduler* own_scheduler = nullptr;
}

GpuScheduler::GpuScheduler(Context& manager, Directory& directory, std::size_t position,
                           std::unique_ptr<Device> device,
                           std::unique_ptr<ProgramCompiler> own_compiler,
                           std::shared_ptr<Copier> copier, GpuScheduler* same_card)
    : Accelerator(position),
      manager_(manager),
      directory_(directory),
      info_(device->info()),
      device_(std::move(device)),
      copier_(std::move(copier)),
      budget_(same_card != nullptr ? same_card->budget_ : std::make_shared<Budget>()),
      programs_(std::make_unique<ProgramCache>(*device_, manager.settings.cache_dir)),
      own_compiler_(std::move(own_compiler)) {
  if (own_compiler_) {
    own_programs_ = std::make_unique<ProgramCache>(*own_compiler_, manager.settings.cache_dir);
  }
  budget_->bells.push_back(&bell_);
  if (same_card != nullptr && same_card->twin == nullptr) {
    twin = same_card;
    same_card->twin = this;
  }
}

GpuScheduler::~GpuScheduler() { shut_down(); }

void GpuScheduler::shut_down() {
  stopping_ = true;
  bell_.set();
  thread_.join();
  pipeline_.reset();
  context_.reset();
  programs_.reset();
  own_programs_.reset();
  device_.reset();
  copier_.reset();
}

DeviceStats GpuScheduler::stats() const {
  DeviceStats stats;
  stats.device_tasks = counters_.tasks;
  stats.bytes_uploaded = counters_.uploaded;
  stats.bytes_downloaded = counters_.downloaded;
  stats.evictions = counters_.evictions;
  for (const ProgramCache* programs : {programs_.get(), own_programs_.get()}) {
    stats.programs_compiled += programs != nullptr ? programs->compiled() : 0;
    stats.programs_loaded += programs != nullptr ? programs->loaded() : 0;
  }
  stats.device_memory = counters_.memory;
  stats.stage_memory = counters_.stage_memory;
  stats.id = info_.id;
  stats.name = info_.name;
  stats.lost = lost;
  return stats;
}

void GpuScheduler::open() {
  if (is_open()) {
    return;
  }
  const std::lock_guard lock(opening_);
  const cpu_set_t& cores = manager_.executor->core_map.usable();
  if (!pipeline_ && !open_error_) {
    try {
      const ThreadDefaults for_the_drivers_threads(cores);
      const std::size_t queues = Queues::count_for(manager_.settings.stages);
      device_->open(queues);
      renew_exit_guard();
      alignment_ = device_->alignment();
      const std::size_t room =
          std::min(device_->free_memory(),
                   info_.uses_host_memory ? room_for_copies(host_memory(manager_), 0) : SIZE_MAX);
      const auto free =
          static_cast<std::size_t>(static_cast<double>(room) * tuning::device_memory_share);
      const std::size_t cap = manager_.settings.device_memory;
      std::size_t unset = 0;
      budget_->cap.compare_exchange_strong(unset, cap != 0 ? std::min(cap, info_.memory) : free);
      persist([&] {
        context_ = std::make_unique<DeviceContext>(
            DeviceContext{manager_, directory_, *this, *device_, *budget_, *copier_, counters_,
                          bell_, Queues(*device_, queues)});
        trace::name_queues(*context_);
        pipeline_ = std::make_unique<Pipeline>(*context_);
      });
    } catch (...) {
      open_error_ = std::current_exception();
      lost = true;
    }
  }
  if (open_error_) {
    std::rethrow_exception(open_error_);
  }
  if (!is_open()) {  // without a thread now, the next call may get one
    thread_ = Thread::start("ceria-device", cores, [this] { run(); });
    open_.store(true, std::memory_order_release);
  }
}

std::shared_ptr<const Program> GpuScheduler::build(const BuildRequest& request, Builder builder) {
  ProgramCache& programs = builder == Builder::ceria ? *own_programs_ : *programs_;
  const std::uint64_t before = programs.compiled() + programs.loaded();
  std::shared_ptr<const Program> program = programs.get(request);
  if (before == 0) {
    renew_exit_guard();
  }
  return program;
}

void GpuScheduler::submit(DeviceJob& job) {
  if (own_scheduler == this && !loss_) {
    pipeline_->add(job);
    return;
  }
  {
    const Guard lock(mail_lock_);
    jobs_.push_back(&job);
  }
  bell_.set();
}

void GpuScheduler::download(const TransferPtr& transfer) {
  {
    const Guard lock(mail_lock_);
    downloads_.push_back(transfer);
  }
  bell_.set();
}

std::shared_ptr<std::byte> GpuScheduler::allocate_pinned(std::size_t bytes) {
  try {
    open();
    const std::shared_ptr<PinnedMemory> memory = device_->allocate_pinned(bytes);
    return {memory, memory->data};
  } catch (const Error&) {
    return nullptr;  // ordinary memory serves as well, only slower
  }
}

std::shared_ptr<Replica> GpuScheduler::foreign_block(std::unique_ptr<DeviceMemory> memory,
                                                     Span shadow) {
  auto block = std::make_shared<DeviceBlock>();
  block->span = shadow;
  block->device = this;
  block->foreign = true;
  // Serials count down from the top, away from those of the heap.
  block->allocation = {std::move(memory), shadow.size(), --adopted_, {}};
  return block->allocation.memory ? block : nullptr;
}

std::shared_ptr<Replica> GpuScheduler::adopt(const void* pointer, Span shadow) {
  return foreign_block(device_->adopt(pointer, shadow.size()), shadow);
}

std::pair<std::shared_ptr<Replica>, void*> GpuScheduler::allocate_foreign(Span shadow) {
  std::unique_ptr<DeviceMemory> memory = device_->allocate(shadow.size());
  void* const address = device_->pointer_to(*memory);
  return {foreign_block(std::move(memory), shadow), address};
}

std::shared_ptr<void> GpuScheduler::mark_stream(void* stream) {
  return lost ? nullptr : std::shared_ptr<Event>(device_->record_foreign(stream));
}

bool GpuScheduler::step() {
  bool any = false;
  if (bell_.is_set()) {
    bell_.reset();
    const Guard lock(mail_lock_);
    taken_jobs_.swap(jobs_);
    taken_downloads_.swap(downloads_);
    any = !taken_jobs_.empty() || !taken_downloads_.empty();
  }
  for (DeviceJob* job : taken_jobs_) {
    pipeline_->add(*job);
  }
  for (const TransferPtr& transfer : taken_downloads_) {
    persist([&] { pipeline_->add(transfer); });
  }
  taken_jobs_.clear();
  taken_downloads_.clear();
  try {
    any |= !loss_ && pipeline_->advance();
  } catch (const std::exception& error) {
    loss_ =
        make_failure(ErrorCode::device_lost, persist([&] {
                       return text(device_text(info_), " faulted and is retired: ", error.what());
                     }));
    lost = true;
    any = true;
  }
  if (loss_ && any) {
    pipeline_->abandon(loss_);
  }
  if (budget_->starving.load(std::memory_order_relaxed) == this) {
    for (Signal* other : budget_->bells) {
      if (other != &bell_) {
        other->set();
      }
    }
  }
  return any;
}

/// While much happens on a device, this thread and the driver's need a core between them.
void GpuScheduler::claim_core(bool wanted) {
  if (std::exchange(has_core_, wanted) != wanted) {
    manager_.executor->reserve_core(wanted ? 1 : -1);
  }
}

/// Waits a little, after `quiet` nanoseconds in which nothing has happened.
void GpuScheduler::rest(std::int64_t quiet, CoreMap::Presence& presence) {
  // A device that is the CPU needs the core more than this thread does.
  const std::int64_t spin =
      tuning::spin_before_sleep * (info_.type == DeviceType::cpu || pipeline_->idle() ? 1 : 4);
  // Among busy workers, spinning takes a core from one, and yielding loses a whole time slice.
  if (quiet < spin && !manager_.executor->saturated()) {
    presence.settle();
    static_cast<void>(bell_.spin(0));
  } else if (pipeline_->idle()) {
    claim_core(false);
    presence.depart();
    bell_.sleep();
    presence.settle();
  } else {
    claim_core(has_core_ && quiet < tuning::millisecond);
    // A completion is noticed at most 2% late.
    bell_.sleep(std::clamp(quiet / 50, 40 * tuning::microsecond, 2 * tuning::millisecond));
    presence.settle();
  }
}

void GpuScheduler::run() {
  const ShortSlices prompt = become_feeding_thread();
  own_scheduler = this;
  device_thread_of = &manager_;
  CoreMap::Presence presence(manager_.executor->core_map);
  std::int64_t quiet_since = 0;
  while (true) {
    if (step()) {
      claim_core(info_.type != DeviceType::cpu);
      quiet_since = 0;
    } else if (stopping_ && pipeline_->idle()) {
      claim_core(false);
      return;
    } else {
      quiet_since = quiet_since != 0 ? quiet_since : now();
      rest(now() - quiet_since, presence);
    }
  }
}

}  // namespace ceria::detail
