#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/base/spin_lock.hpp"
#include "TaskManager/device/accelerator.hpp"
#include "TaskManager/kernel/program_cache.hpp"

#include <ceria/detail/thread.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace ceria::detail {

class Pipeline;

/// The accelerator for any `Device`: a thread that keeps the device's pipeline going, and the
/// mailbox through which other threads reach it. It polls while work is in flight, ever more
/// rarely, and sleeps when there is none.
class GpuScheduler final : public Accelerator {
 public:
  /// `own_compiler` may be null. It shares its budget with `same_card`, if there is one.
  GpuScheduler(Context& manager, Directory& directory, std::size_t position,
               std::unique_ptr<Device> device, std::unique_ptr<ProgramCompiler> own_compiler,
               std::shared_ptr<Copier> copier, GpuScheduler* same_card);
  ~GpuScheduler() override;

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] DeviceStats stats() const override;
  [[nodiscard]] bool runs_own_code() const override { return own_programs_ != nullptr; }
  void open() override;
  [[nodiscard]] bool is_open() const override { return open_.load(std::memory_order_acquire); }
  [[nodiscard]] std::size_t capacity() const override { return budget_->cap; }
  [[nodiscard]] std::size_t alignment() const override { return alignment_; }
  std::shared_ptr<const Program> build(const BuildRequest& request, Builder builder) override;
  void submit(DeviceJob& job) override;
  void download(const TransferPtr& transfer) override;
  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override;
  std::shared_ptr<Replica> adopt(const void* pointer, Span shadow) override;
  std::pair<std::shared_ptr<Replica>, void*> allocate_foreign(Span shadow) override;
  std::shared_ptr<void> mark_stream(void* stream) override;
  void stop() override { shut_down(); }

 private:
  std::shared_ptr<Replica> foreign_block(std::unique_ptr<DeviceMemory> memory, Span shadow);
  void run();
  bool step();
  void claim_core(bool wanted);
  void rest(std::int64_t quiet, CoreMap::Presence& presence);
  void shut_down();

  Context& manager_;
  Directory& directory_;
  const DeviceInfo info_;
  std::unique_ptr<Device> device_;
  std::shared_ptr<Copier> copier_;
  std::shared_ptr<Budget> budget_;
  std::unique_ptr<ProgramCache> programs_;
  std::unique_ptr<ProgramCompiler> own_compiler_;
  std::unique_ptr<ProgramCache> own_programs_;
  DeviceCounters counters_;
  std::size_t alignment_ = 1;

  std::mutex opening_;
  std::exception_ptr open_error_;
  std::atomic<bool> open_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<std::uint64_t> adopted_{0};
  Thread thread_;

  // The thread's own.
  std::unique_ptr<DeviceContext> context_;
  std::unique_ptr<Pipeline> pipeline_;
  FailurePtr loss_;
  bool has_core_ = false;
  std::vector<DeviceJob*> taken_jobs_;
  std::vector<TransferPtr> taken_downloads_;

  alignas(cache_line) Signal bell_;
  SpinLock mail_lock_;
  std::vector<DeviceJob*> jobs_ CERIA_GUARDED_BY(mail_lock_);
  std::vector<TransferPtr> downloads_ CERIA_GUARDED_BY(mail_lock_);
};

}  // namespace ceria::detail
