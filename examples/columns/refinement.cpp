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

using Vector = std::array<std::uint64_t, vector_rows>;

}  // namespace

/// One thread's share of a refinement.
class Refinement::Worker {
 public:
  explicit Worker(const Plan& plan) : plan_(plan), offsets_(plan.inputs.size()), groups_(plan) {
    listed_.projected.resize(plan.projections.size());
  }

  /// Refines one vector of a batch.
  void refine(std::span<const std::uint32_t> batch, const BatchShape& shape, std::size_t first) {
    count_ = std::min(vector_rows, shape.count - first);
    std::copy_n(&batch[first], count_, rows_.begin());
    for (std::size_t input = 0; input < shape.inputs; ++input) {
      project(input, &batch[shape.codes_at(input) + first],
              batch.subspan(plan_.inputs[input].index_array * shape.stride + first,
                            shape.count - first));
    }
    if (shape.kind == Kind::doubtful) {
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

  void hand_in(Refinement& whole) const {
    const std::lock_guard lock(whole.mutex_);
    whole.groups_.merge(groups_);
    append_rows(whole.result_, listed_);
  }

 private:
  /// `indices` goes on to the end of the batch.
  void project(std::size_t input, const std::uint32_t* codes, std::span<const Row> indices) {
    std::uint64_t* offsets = offsets_[input].data();
    const std::size_t bits = plan_.column(input).residual_bits();
    if (bits == 0) {
      std::copy_n(codes, count_, offsets);
      return;
    }
    const std::uint64_t* words = plan_.column(input).residuals().data();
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

  void fold_by_group() {
    std::array<Tally*, vector_rows> tallies{};
    for (std::size_t i = 0; i < count_; ++i) {
      GroupKey key{};
      for (std::size_t part = 0; part < plan_.keys.size(); ++part) {
        key[part] = offsets_[plan_.keys[part].input][i];
      }
      tallies[i] = &groups_[key];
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
  Result listed_;
};

Refinement::Refinement(const Query& query, bool on_device)
    : plan_(query, on_device), groups_(plan_) {
  result_.projected.resize(plan_.projections.size());
}

void Refinement::submit(ceria::TaskManager& manager, const ceria::Buffer<std::uint32_t>& batch,
                        BatchShape shape) {
  const auto refine = [self = shared_from_this(), shape](ceria::Block block,
                                                         std::span<const std::uint32_t> words) {
    Worker worker(self->plan_);
    for (std::size_t vector = block.begin[0]; vector < block.end[0]; ++vector) {
      worker.refine(words, shape, vector * vector_rows);
    }
    worker.hand_in(*self);
  };
  // Only this slice comes home.
  const auto used = batch.slice(0, shape.codes_at(shape.inputs));
  tasks_.push_back(manager.create_task(refine).name("refine").iterate(
      divide_up(shape.count, vector_rows), in(used)));
}

void Refinement::refine_all(ceria::TaskManager& manager) {
  std::vector<ceria::View<const std::uint32_t>> approximations;
  approximations.reserve(plan_.inputs.size());
  for (const Plan::Input& input : plan_.inputs) {
    approximations.push_back(input.source.column.approximation().read());
  }
  const auto refine = [&](ceria::Block block) {
    Worker worker(plan_);
    BatchShape shape{.stride = vector_rows, .inputs = plan_.inputs.size()};
    std::vector<std::uint32_t> batch(shape.codes_at(shape.inputs));
    for (std::size_t vector = block.begin[0]; vector < block.end[0]; ++vector) {
      shape.count = std::min(vector_rows, plan_.rows - vector * vector_rows);
      std::iota(batch.begin(), batch.begin() + shape.count, vector * vector_rows);
      for (std::size_t input = 0; input < shape.inputs; ++input) {
        const Row* indices = &batch[plan_.inputs[input].index_array * shape.stride];
        const Row bias = plan_.inputs[input].bias;
        const unsigned bits = plan_.column(input).bits();
        for (std::size_t i = 0; i < shape.count; ++i) {
          batch[shape.codes_at(input) + i] =
              code_at(approximations[input], bits, indices[i] + bias);
        }
      }
      worker.refine(batch, shape, 0);
    }
    worker.hand_in(*this);
  };
  manager.create_task(refine).name("refine").iterate(divide_up(plan_.rows, vector_rows)).wait();
}

void Refinement::add(const Groups& groups) {
  const std::lock_guard lock(mutex_);
  groups_.merge(groups);
}

Result Refinement::finish() {
  for (const ceria::Task& task : tasks_) {
    task.wait();
  }
  tasks_.clear();  // they hold this object
  result_.groups = groups_.in_order();
  sort_rows(result_);
  return std::move(result_);
}

}  // namespace columns
