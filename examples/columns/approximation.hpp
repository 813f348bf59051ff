#pragma once

#include "examples/columns/refinement.hpp"
#include "examples/columns/tallies.hpp"
#include "examples/columns/tuning.hpp"

#include <ceria/ceria.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace columns {

/// The devices of a manager, and the kernels of packed.cl and operators.cl.
struct Devices {
  Devices(ceria::TaskManager& owner, const Tuning& wanted);

  ceria::TaskManager& manager;
  std::vector<ceria::DeviceInfo> list;
  Tuning tuning;
  ceria::Kernel select_range, project;
  ceria::Kernel place, list_rows, multiply, add_key, fold;
  mutable std::atomic<std::uint32_t> refinements{0};  ///< submitted by all queries so far
};

/// Scratch memory for one chunk and one batch on one device, kept from query to query.
struct Lane {
  ceria::Buffer<std::uint64_t> masks;
  ceria::Buffer<std::uint32_t> starts;
  ceria::Buffer<std::uint32_t> counts;
  std::vector<ceria::Buffer<std::uint32_t>> batch;
  ceria::Buffer<std::uint32_t> slots;
  ceria::Buffer<std::uint64_t> bounds;
};

/// The approximate half of a query: device tasks that select candidates chunk by chunk, and
/// project, multiply, group and fold them batch by batch.
///
/// A task reads how many candidates a chunk has, and submits their batches. The lanes' buffers
/// order everything: a batch starts once the last one in its lane has been refined.
class Approximation {
 public:
  struct Wanted {
    bool estimate = false;
    bool result = false;
  };

  /// `lanes` serves no other query meanwhile. Lane i is on device i modulo their number.
  Approximation(const Devices& devices, std::vector<Lane>& lanes, Refinement& refinement,
                Wanted wanted);
  ~Approximation();

  /// Returns when the devices are done, and the refinement has been given all that it needs.
  void run();

  /// After `run`, if the estimate was wanted.
  Estimate estimate();

 private:
  struct Chunk {
    std::size_t number;
    std::size_t first_row;
    std::size_t rows;
    std::size_t blocks;
  };
  struct Batch {
    Kind kind;
    std::size_t count;
    std::size_t lane;
  };
  /// A chunk's candidates, which stay on its device.
  struct Selection {
    ceria::Buffer<const std::uint64_t> masks;
    ceria::Buffer<const std::uint32_t> starts;
  };

  [[nodiscard]] Chunk chunk_at(std::size_t number) const;
  [[nodiscard]] ceria::Buffer<const std::uint32_t> codes_of(const Column& column,
                                                            const Chunk& chunk) const;
  template <class... Arguments>
  void launch(const ceria::Kernel& kernel, std::size_t lane, std::size_t items,
              const Arguments&... arguments) const;
  template <class T>
  void reserve(ceria::Buffer<T>& buffer, std::size_t size, ceria::Usage usage) const;

  void select(const Chunk& chunk);
  void cut(const Chunk& chunk, std::span<const std::uint32_t> counts, const Selection& selection);
  void process(const Chunk& chunk, const Selection& selection, Kind kind, std::size_t first,
               std::size_t count);
  void project(const Chunk& chunk, const Batch& batch, std::size_t input);
  void multiply(const Batch& batch, const Plan::Product& product);
  void group_and_fold(const Batch& batch);
  void list(const Batch& batch);

  const Devices& devices_;
  std::vector<Lane>& lanes_;
  Refinement& refinement_;
  const Plan& plan_;
  const Wanted wanted_;
  std::size_t chunk_rows_;
  std::size_t batch_rows_;
  std::vector<ceria::Kernel> selectors_;   // for each filter
  std::vector<ceria::Kernel> projectors_;  // for each input
  std::vector<ceria::Task> cuts_;          // for each chunk
  Slots slots_;

  std::mutex mutex_;  // lets one `cut` at a time use the lanes' batches, and the members below
  std::vector<std::size_t> batches_;                  // so far, on each device
  std::vector<ceria::Buffer<std::uint32_t>> tables_;  // for each lane
  std::vector<std::shared_ptr<Estimate>> listed_;     // for each batch
  std::vector<ceria::Task> listing_tasks_;
};

}  // namespace columns
