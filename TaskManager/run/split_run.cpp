#include "TaskManager/run/split_run.hpp"

#include "TaskManager/base/scratch.hpp"

namespace ceria::detail {

class SplitRun::Piece final : public Launch {
 public:
  explicit Piece(SplitRun& split) : Launch(split.whole_.scheduler), task_(split.whole_) {
    static_assert(sizeof(Piece) <= 768);
    is_piece = true;
    observer = &split;
    work = task_.work;
    params = task_.params;
    root = task_.root;
    priority = task_.priority;
    lane = task_.lane;
    float_mode = task_.float_mode;
    own_.assign(task_.accesses());
    set_accesses(own_);
    patterns_.resize(own_.size());
  }

  /// Has no effect that counts if it throws.
  void find_regions(Window part) {
    for (std::size_t index = 0, buffer = 0; index < work->arguments.size(); ++index) {
      if (is_buffer(work->arguments[index])) {
        own_[buffer].region = region_of(*work, index, part, patterns_[buffer]);
        ++buffer;
      }
    }
  }

  void aim(Window part, Accelerator* target, bool is_timed) {
    rearm();
    window = part;
    device = target;
    timed = is_timed;
    placed_ = true;
    arm(0);
  }

 private:
  Launch& whole() override { return task_; }
  [[nodiscard]] bool reports_itself() const override { return false; }

  Launch& task_;
  SmallVector<DataAccess, 4> own_;
  std::vector<Pattern> patterns_;
};

SplitRun::Feed SplitRun::make_feed(const Share& share) const {
  const std::size_t extent = last_extent(work_.range);
  Feed feed{share, work_.granule, extent, stealing_ ? std::size_t{2} : 1};
  const Accelerator* device = whole_.scheduler.data.processors.accelerator(share.processor);
  if (device == nullptr) {
    return feed;
  }
  const std::size_t stages = whole_.context.settings.stages;
  feed.depth = stealing_ ? std::min<std::size_t>(stages, 3) : stages;
  // Pieces that share a block cannot overlap, and would each make one if they came at once.
  feed.depth = std::ranges::any_of(work_.cut->partitions, &Partition::scattered) ? 1 : feed.depth;
  const Footprint all = footprint_of(work_, share.window.size());
  // A share of repeated steps stays in one piece, unless it is alone and has yet to be uploaded.
  if (!stealing_ && share.window.size() < extent && all.bytes <= device->capacity() / 2 &&
      all.largest <= device->info().max_allocation) {
    return feed;
  }
  std::size_t per_index = 0;
  std::size_t widest = 1;
  for (const Partition& partition : work_.cut->partitions) {
    const std::size_t bytes = partition.growth();
    per_index += bytes;
    widest = std::max(widest, bytes);
  }
  if (per_index == 0) {
    return feed;
  }
  const std::size_t fixed = footprint_of(work_, 0).bytes;
  const std::size_t room =
      (device->capacity() - std::min(device->capacity(), fixed)) / (2 * stages);
  const std::size_t bytes =
      std::clamp(extent * widest / 16, tuning::smallest_piece, tuning::largest_piece);
  // A launch with too few work-items leaves most of a GPU idle.
  const std::size_t filling =
      device->info().type == DeviceType::cpu
          ? 1
          : device->info().compute_units * 2048 / (work_.range.count() / extent);
  const std::size_t most = std::min(room / per_index, device->info().max_allocation / widest / 2);
  const auto granules = [&](std::size_t indices) {
    return std::max<std::size_t>(std::min(indices, most) / work_.granule, 1) * work_.granule;
  };
  feed.smallest = granules(std::min(filling, share.window.size() / 2));
  feed.largest = granules(std::max(bytes / widest, std::min(filling, 16 * bytes / widest)));
  feed.smallest = std::min(feed.smallest, feed.largest);
  return feed;
}

SplitRun::SplitRun(Launch& whole, const SharePlan& plan, bool timed,
                   const std::atomic<std::uint64_t>& wanted_home)
    : whole_(whole),
      work_(*whole.work),
      wanted_home_(wanted_home),
      stealing_(plan.stealing),
      timed_(timed),
      expected_(plan.shares.size() > 1 ? plan.expected : 0),
      begun_(now()),
      reserves_core_(stealing_ && expected_ > 2 * tuning::millisecond &&
                     plan.shares[0].processor == cpu_processor) {
  for (const Share& share : plan.shares) {
    feeds_.push_back(make_feed(share));
  }
}

void SplitRun::begin() noexcept {
  std::unique_lock lock(mutex_);
  whole_.context.executor->reserve_core(reserves_core_ ? 1 : 0);
  refill(lock);
}

/// Indices a nanosecond, as seen so far; before its first piece ends, the most that it can be.
double SplitRun::rate(const Feed& feed, double elapsed) const {
  const double planned = feed.share.per_index > 0 ? 1 / feed.share.per_index : 0;
  const double at_most = static_cast<double>(std::max<std::size_t>(feed.claimed, 1)) / elapsed;
  if (feed.finished == 0) {
    return planned > 0 ? std::min(planned, at_most) : at_most;
  }
  return std::clamp(planned, static_cast<double>(feed.finished) / elapsed, at_most);
}

/// Takes the far end of the share that will end last, as much as lets both end together.
void SplitRun::steal(Feed& thief, double elapsed) {
  const auto time_left = [&](const Feed& feed) {
    return static_cast<double>(feed.claimed - feed.finished + feed.share.window.size()) /
           rate(feed, elapsed);
  };
  Feed* victim = nullptr;
  for (Feed& feed : feeds_) {
    if (feed.share.window.size() != 0 &&
        (victim == nullptr || time_left(feed) > time_left(*victim))) {
      victim = &feed;
    }
  }
  if (victim == nullptr || thief.finished == 0) {
    return;
  }
  const double gap = time_left(*victim) - time_left(thief) - thief.share.latency;
  const double fair = gap / (1 / rate(thief, elapsed) + 1 / rate(*victim, elapsed));
  Window& rest = victim->share.window;
  const auto amount =
      static_cast<std::size_t>(std::clamp(fair, 0.0, static_cast<double>(rest.size())));
  const std::size_t cut = std::min(round_up(rest.end - amount, work_.granule), rest.end);
  thief.share.window = {cut, rest.end};
  rest.end = cut;
}

Launch& SplitRun::cut_piece(Feed& feed, double elapsed) {
  if (spare_.empty()) {
    spare_.reserve(2 * pieces_.size() + 8);  // for all of them, so that a piece's end needs none
    NodePtr<Launch> fresh(new Piece(*this));
    spare_.push_back(pieces_.emplace_back(std::move(fresh)).get());
  }
  Window& rest = feed.share.window;
  std::size_t size = feed.largest;
  if (stealing_) {
    // Small at first if the rate is unknown, and shrinking towards the end to keep the tail short.
    const bool blind = feed.finished == 0 && feed.share.per_index == 0;
    const double pace = blind                ? 0
                        : feed.finished != 0 ? rate(feed, elapsed)
                                             : 1 / feed.share.per_index;
    const auto worthwhile = static_cast<std::size_t>(tuning::shortest_piece * pace);
    size = std::max(rest.size() / (blind ? 16 : feed.depth + 2), worthwhile);
    size = std::clamp(round_up(size, work_.granule), feed.smallest,
                      std::max(feed.largest, feed.smallest));
  }
  const Window window{rest.begin, rest.begin + std::min(size, rest.size())};
  auto& piece = static_cast<Piece&>(*spare_.back());
  piece.find_regions(window);
  rest.begin = window.end;
  feed.claimed += window.size();
  ++feed.in_flight;
  spare_.pop_back();
  piece.aim(window, whole_.scheduler.data.processors.accelerator(feed.share.processor), timed_);
  piece.slot = static_cast<std::uint32_t>(&feed - feeds_.data());
  whole_.add_hold();
  whole_.add_part();
  return piece;
}

void SplitRun::refill(std::unique_lock<std::mutex>& lock) noexcept {
  Node& whole = whole_;
  const auto elapsed = static_cast<double>(now() - begun_ + 1);
  SmallVector<Launch*, 16> fresh;
  for (Feed& feed : feeds_) {
    while (holding_ && !whole.has(Node::failing) && feed.in_flight < feed.depth) {
      if (feed.share.window.size() == 0 && stealing_) {
        steal(feed, elapsed);
      }
      if (feed.share.window.size() == 0) {
        break;
      }
      Launch* piece = persist([&] { return &cut_piece(feed, elapsed); });
      persist([&] { fresh.push_back(piece); });
    }
  }
  const auto is_handed_out = [](const Feed& feed) { return feed.share.window.size() == 0; };
  const bool last = (whole.has(Node::failing) || std::ranges::all_of(feeds_, is_handed_out)) &&
                    std::exchange(holding_, false);
  if (last && std::exchange(reserves_core_, false)) {
    whole.context.executor->reserve_core(-1);
  }
  lock.unlock();
  // Devices first: they take longer to get going.
  for (std::size_t index = fresh.size(); index-- > 0;) {
    if (fresh[index]->device == nullptr) {
      std::rotate(fresh.begin() + index, fresh.begin() + index + 1, fresh.end());
    }
  }
  for (Launch* piece : fresh) {
    piece->open(Handover::shared);
  }
  if (last) {
    whole.drop_hold();
  }
}

void SplitRun::on_released(Node& piece, bool ending_job) {
  const auto& launch = static_cast<Launch&>(piece);
  Launch& whole = whole_;
  if (launch.has(Node::failed)) {
    whole.fail(launch.failure());
  }
  std::unique_lock lock(mutex_);
  if (launch.device != nullptr) {
    for (std::size_t index = 0; index < std::min<std::size_t>(launch.accesses().size(), 64);
         ++index) {
      if (const DataAccess& access = launch.accesses()[index]; writes(access)) {
        for_each_span(access,
                      [&](Span span) { persist([&] { unsent_.emplace_back(index, span); }); });
      }
    }
  }
  if (const std::uint64_t wanted = wanted_home_.load(std::memory_order_relaxed)) {
    for (const auto& [index, span] : unsent_) {
      if ((wanted >> index & 1) != 0) {
        whole.scheduler.data.directory.send_home(span);
      }
    }
    unsent_.clear();
  }
  if (stealing_) {
    lock.unlock();
  } else {
    --feeds_[launch.slot].in_flight;
    refill(lock);
  }
  whole.drop_hold(ending_job);
}

void SplitRun::on_done(Node& piece, bool ending_job) {
  auto& launch = static_cast<Launch&>(piece);
  Node& whole = whole_;
  if (launch.has(Node::failed)) {
    whole.fail(launch.failure());
  }
  std::unique_lock lock(mutex_);
  Feed& feed = feeds_[launch.slot];
  feed.finished += launch.window.size();
  if (const std::int64_t time = launch.elapsed; timed_ && time > 0 && launch.refused.empty()) {
    feed.timed += launch.window.size();
    feed.time += static_cast<double>(time);
  }
  spare_.push_back(&launch);
  feed.in_flight -= stealing_ ? 1 : 0;
  refill(lock);
  whole.drop_part(ending_job);
}

void SplitRun::report(KernelCost& cost, double size) {
  const auto extent = static_cast<double>(last_extent(work_.range));
  const Guard lock(cost.lock);
  for (const Feed& feed : feeds_) {
    if (feed.timed != 0) {
      cost.record(feed.share.processor, size, feed.time * extent / static_cast<double>(feed.timed));
    }
  }
  if (expected_ > 0 && stealing_) {
    cost.record_sharing(size, static_cast<double>(now() - begun_) / expected_, 0.35);
  }
}

}  // namespace ceria::detail
