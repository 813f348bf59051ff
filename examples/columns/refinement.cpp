#include "examples/columns/refinement.hpp"

#include "examples/columns/listing.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace columns {
namespace {

/// Candidates are refined this many at a time, so that all steps work in the first-level cache.
constexpr std::size_t vector_rows = 512;

/// Residuals are fetched this many candidates ahead: more than a core can have misses in flight.
constexpr std::size_t prefetch_distance = 48;

/// Keys with up to this many combinations find their groups without hashing.
constexpr std::size_t few_groups = 4096;

using Vector = std::array<std::uint64_t, vector_rows>;
using Arrays = std::span<const std::span<const std::uint32_t>>;
using Residuals = std::span<const std::span<const std::uint64_t>>;

}  // namespace

/// Refines for one thread at a time, and keeps what it finds to the end of the query. Merging
/// groups after each part of a batch would take longer than refining it.
class Refinement::Worker {
 public:
  explicit Worker(const Plan& plan) : plan_(plan), offsets_(plan.inputs.size()), groups_(plan) {
    listed_.projected.resize(plan.projections.size());
    std::size_t combinations = 1;
    for (const Plan::Key& key : plan.keys) {
      combinations *= std::min<std::uint64_t>(plan.column(key.input).spread(), few_groups) + 1;
    }
    known_.resize(combinations <= few_groups ? combinations : 0);
  }

  /// Refines the vector of a batch that starts at `first`.
  void refine(Kind kind, Arrays batch, Residuals residuals, std::size_t first) {
    count_ = std::min(vector_rows, batch[0].size() - first);
    std::copy_n(&batch[0][first], count_, rows_.begin());
    for (std::size_t input = 0; input + 1 < batch.size(); ++input) {
      project(input, &batch[1 + input][first], residuals[input].data(),
              batch[plan_.inputs[input].index_array].subspan(first));
    }
    if (kind == Kind::doubtful) {
      select();
    }
    if (count_ > 0 && plan_.keys.empty()) {
      fold_together();
    } else {
      fold_by_group();
    }
    if (plan_.lists) {
      list();
    }
  }

  void hand_in(Groups& groups, Result& result) const {
    groups.merge(groups_);
    append_rows(result, listed_);
  }

 private:
  /// `indices` goes on to the end of the batch.
  void project(std::size_t input, const std::uint32_t* codes, const std::uint64_t* words,
               std::span<const Row> indices) {
    std::uint64_t* offsets = offsets_[input].data();
    const std::size_t bits = plan_.column(input).residual_bits();
    if (bits == 0) {
      std::copy_n(codes, count_, offsets);
      return;
    }
    const Row bias = plan_.inputs[input].bias;
    for (std::size_t i = 0, count = count_; i < count; ++i) {
      const Row ahead = indices[std::min(i + prefetch_distance, indices.size() - 1)] + bias;
      __builtin_prefetch(&words[ahead * bits / 64]);
      __builtin_prefetch(&words[ahead * bits / 64 + 1]);
      const std::size_t bit = (indices[i] + bias) * bits;
      const std::uint64_t residual = words[bit / 64] >> (bit % 64) | (words[bit / 64 + 1] << 1U)
                                                                         << (63 - bit % 64);
      offsets[i] = std::uint64_t{codes[i]} << bits | (residual & low_mask(bits));
    }
  }

  void select() {
    std::array<std::uint8_t, vector_rows> matches{};
    matches.fill(1);
    for (const Plan::Filter& filter : plan_.filters) {
      for (std::size_t i = 0; filter.input && i < count_; ++i) {
        matches[i] &= offsets_[*filter.input][i] - filter.least <= filter.most - filter.least;
      }
    }
    const auto keep = [&matches, count = count_](auto& vector) {
      std::size_t kept = 0;
      for (std::size_t i = 0; i < count; ++i) {
        vector[kept] = vector[i];
        kept += matches[i];
      }
      return kept;
    };
    std::for_each_n(offsets_.begin(), plan_.operands, keep);
    count_ = keep(rows_);
  }

  /// The offsets of a product's values, valid until the next call.
  std::span<const std::uint64_t> multiply(const Plan::Product& product) {
    const std::span<std::uint64_t> values(product_.data(), count_);
    std::ranges::fill(values, 1);
    for (const Plan::Step& step : product.steps) {
      const std::uint64_t origin = step.origin;
      const std::uint64_t sign = step.sign;
      const auto base = static_cast<std::uint64_t>(step.extent.least);
      const std::uint64_t less = &step == &product.steps.back() ? base : 0;
      const Vector& offsets = offsets_[step.input];
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = values[i] * (origin + sign * offsets[i]) - less;
      }
    }
    return values;
  }

  void fold_together() {
    Tally& tally = groups_[{}];
    tally.count += count_;
    tally.row = std::min(tally.row, std::ranges::min(std::span(rows_).first(count_)));
    for (std::size_t total = 0; total < plan_.totals.size(); ++total) {
      const Fold fold = plan_.totals[total].fold;
      const auto values = multiply(plan_.totals[total].product);
      const Int folded = fold == Fold::sum   ? std::accumulate(values.begin(), values.end(), Int{0})
                         : fold == Fold::min ? std::ranges::min(values)
                                             : std::ranges::max(values);
      tally.values[total] = combine(fold, tally.values[total], folded);
    }
  }

  Tally& look_up(std::size_t i) {
    GroupKey key{};
    for (std::size_t part = 0; part < plan_.keys.size(); ++part) {
      key[part] = offsets_[plan_.keys[part].input][i];
    }
    return groups_[key];
  }

  /// Each candidate's group.
  std::array<Tally*, vector_rows> find_groups() {
    std::array<Tally*, vector_rows> tallies{};
    if (known_.empty()) {
      for (std::size_t i = 0; i < count_; ++i) {
        tallies[i] = &look_up(i);
      }
      return tallies;
    }
    Vector numbers{};
    for (const Plan::Key& key : plan_.keys) {
      const std::uint64_t values = plan_.column(key.input).spread() + 1;
      for (std::size_t i = 0; i < count_; ++i) {
        numbers[i] = numbers[i] * values + offsets_[key.input][i];
      }
    }
    for (std::size_t i = 0; i < count_; ++i) {
      Tally*& known = known_[numbers[i]];
      tallies[i] = known = known != nullptr ? known : &look_up(i);
    }
    return tallies;
  }

  void fold_by_group() {
    const auto tallies = find_groups();
    for (std::size_t i = 0; i < count_; ++i) {
      tallies[i]->count += 1;
      tallies[i]->row = std::min(tallies[i]->row, rows_[i]);
    }
    for (std::size_t total = 0; total < plan_.totals.size(); ++total) {
      const Fold fold = plan_.totals[total].fold;
      const auto values = multiply(plan_.totals[total].product);
      for (std::size_t i = 0; i < values.size(); ++i) {
        tallies[i]->values[total] = combine(fold, tallies[i]->values[total], values[i]);
      }
    }
  }

  void list() {
    listed_.rows.insert(listed_.rows.end(), rows_.begin(), rows_.begin() + count_);
    for (std::size_t i = 0; i < plan_.projections.size(); ++i) {
      for (const std::uint64_t offset : multiply(plan_.projections[i])) {
        listed_.projected[i].push_back(plan_.projections[i].extent().least + offset);
      }
    }
  }

  const Plan& plan_;
  std::size_t count_ = 0;
  std::array<Row, vector_rows> rows_{};
  std::vector<Vector> offsets_;  // for each input
  Vector product_{};
  Groups groups_;
  std::vector<Tally*> known_;  // for each combination of keys, if they are few
  Result listed_;
};

Refinement::Refinement(const Query& query, bool on_device)
    : plan_(query, on_device), groups_(plan_) {
  for (const Plan::Input& input : plan_.inputs) {
    residuals_.push_back(input.source.column.residuals());
  }
}

Refinement::~Refinement() = default;

template <class Use>
void Refinement::with_worker(Use use) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Worker> worker;
  if (!idle_.empty()) {
    worker = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  worker = worker ? std::move(worker) : std::make_unique<Worker>(plan_);
  use(*worker);
  lock.lock();
  idle_.push_back(std::move(worker));
}

void Refinement::submit(ceria::TaskManager& manager, Kind kind,
                        const std::vector<ceria::Buffer<std::uint32_t>>& batch, int priority) {
  const auto refine = [self = shared_from_this(), kind](ceria::Block block, Arrays arrays,
                                                        Residuals residuals) {
    self->with_worker([&](Worker& worker) {
      for (std::size_t vector = block.begin[0]; vector < block.end[0]; ++vector) {
        worker.refine(kind, arrays, residuals, vector * vector_rows);
      }
    });
  };
  tasks_.push_back(manager.create_task(refine).name("refine").priority(priority).iterate(
      divide_up(batch[0].size(), vector_rows), in(batch), in(residuals_)));
}

void Refinement::refine_all(ceria::TaskManager& manager) {
  std::vector<ceria::Buffer<const std::uint32_t>> approximations;
  approximations.reserve(plan_.inputs.size());
  for (const Plan::Input& input : plan_.inputs) {
    approximations.push_back(input.source.column.approximation());
  }
  const auto refine = [&](ceria::Block block, Arrays codes, Residuals residuals) {
    std::vector<std::array<std::uint32_t, vector_rows>> arrays(1 + codes.size());
    std::vector<std::span<const std::uint32_t>> batch(arrays.size());
    with_worker([&](Worker& worker) {
      for (std::size_t vector = block.begin[0]; vector < block.end[0]; ++vector) {
        const std::size_t count = std::min(vector_rows, plan_.rows - vector * vector_rows);
        std::iota(arrays[0].begin(), arrays[0].begin() + count, vector * vector_rows);
        batch[0] = std::span(arrays[0]).first(count);
        for (std::size_t input = 0; input < codes.size(); ++input) {
          const auto& [source, index_array, bias] = plan_.inputs[input];
          const unsigned bits = source.column.bits();
          for (std::size_t i = 0; i < count; ++i) {
            arrays[1 + input][i] = code_at(codes[input], bits, arrays[index_array][i] + bias);
          }
          batch[1 + input] = std::span(arrays[1 + input]).first(count);
        }
        worker.refine(Kind::doubtful, batch, residuals, 0);
      }
    });
  };
  manager.create_task(refine)
      .name("refine")
      .iterate(divide_up(plan_.rows, vector_rows), in(approximations), in(residuals_))
      .wait();
}

void Refinement::add(const Groups& groups) { groups_.merge(groups); }

Result Refinement::finish() {
  for (const ceria::Task& task : tasks_) {
    task.wait();
  }
  tasks_.clear();  // they hold this object
  Result result;
  result.projected.resize(plan_.projections.size());
  for (auto& worker : idle_) {
    std::exchange(worker, nullptr)->hand_in(groups_, result);
  }
  result.groups = groups_.in_order();
  sort_rows(result);
  return result;
}

}  // namespace columns
