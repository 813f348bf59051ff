#include "tests/model/regions.hpp"

#include <ceria/cuda.hpp>

namespace ceria::model {

Regions::Regions(Rig& rig, const Program& program) : manager_(rig.manager), program_(program) {
  for (std::size_t index = 0; index < rig.fakes.size(); ++index) {
    cuda_ = manager_.devices()[index].api == Api::cuda ? &rig.fakes[index] : cuda_;
  }
  for (const Region kind : program.regions) {
    const Slice all{static_cast<Word>(memory_.size()), 0, program.words};
    if (kind == Region::allocated) {
      memory_.emplace_back();
      handles_.push_back(manager_.allocate<Word>(all.count));
      continue;
    }
    if (is_cuda(kind)) {
      memory_.push_back(cuda_->allocate_foreign(all.count * sizeof(Word)));
    } else {
      const auto words = std::make_shared<std::vector<Word>>(all.count);
      memory_.emplace_back(words, reinterpret_cast<std::byte*>(words->data()));
    }
    Word index = 0;
    std::ranges::generate(memory(all), [&] { return first_value(all.region, index++); });
    handles_.push_back(is_loose(kind) ? Buffer<Word>() : wrap(all));
  }
}

Regions::~Regions() {
  if (cuda_ != nullptr) {
    cuda_->finish_foreign_stream();
  }
}

std::span<Word> Regions::memory(const Slice& slice) {
  return {reinterpret_cast<Word*>(memory_[slice.region].get()) + slice.offset, slice.count};
}

Buffer<Word> Regions::wrap(const Slice& slice) {
  return is_cuda(program_.regions[slice.region])
             ? wrap_cuda(manager_, memory(slice).data(), slice.count,
                         static_cast<CUstream_st*>(cuda_->foreign_stream()))
             : manager_.wrap(memory(slice));
}

Buffer<Word> Regions::buffer(const Step& step, const Slice& slice) {
  const Region kind = program_.regions[slice.region];
  if (kind == Region::allocated || kind == Region::cuda_held) {
    return handles_[slice.region].slice(slice.offset, slice.count);
  }
  if (kind == Region::cuda_loose && slice.count != 0) {
    const Slice around = hull(step, slice.region);
    return wrap(around).slice(slice.offset - around.offset, slice.count);
  }
  return wrap(slice);
}

void Regions::take_over(const Slice& slice, Word salt, Sight& sight) {
  const Region kind = program_.regions[slice.region];
  View<Word> view;
  if (kind == Region::allocated) {
    view = handles_[slice.region].slice(slice.offset, slice.count).write();
  } else {
    std::unique_lock lock(mutex_);
    let_go_.wait(lock, [&] {
      return std::ranges::none_of(kept_, [&](const Slice& kept) { return kept.overlaps(slice); });
    });
  }
  if (is_cuda(kind)) {
    cuda_->finish_foreign_stream();
  }
  const std::span<Word> words = kind == Region::allocated ? std::span<Word>(view) : memory(slice);
  sight.taken.push_back(slice);
  sight.words.insert(sight.words.end(), words.begin(), words.end());
  if (is_cuda(kind)) {
    fake::Device::enqueue(cuda_->foreign_stream(), [=] { reuse(words, salt); });
  } else {
    reuse(words, salt);
  }
}

std::shared_ptr<void> Regions::keep(const Slice& slice) {
  const std::lock_guard lock(mutex_);
  return {nullptr, [this, entry = kept_.insert(kept_.end(), slice)](void* /*none*/) {
            const std::lock_guard again(mutex_);
            kept_.erase(entry);
            let_go_.notify_all();
          }};
}

}  // namespace ceria::model
