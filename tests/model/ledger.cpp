#include "tests/model/ledger.hpp"

#include <utility>

namespace ceria::model {
namespace {

bool any_overlap(const std::vector<Slice>& these, const std::vector<Slice>& those) {
  return std::ranges::any_of(these, [&](const Slice& one) {
    return std::ranges::any_of(those, [&](const Slice& other) { return one.overlaps(other); });
  });
}

std::vector<Slice> without(const std::vector<Slice>& slices, const Slice& hole) {
  std::vector<Slice> rest;
  for (const Slice& slice : slices) {
    if (!slice.overlaps(hole)) {
      rest.push_back(slice);
      continue;
    }
    if (slice.offset < hole.offset) {
      rest.push_back({slice.region, slice.offset, hole.offset - slice.offset});
    }
    if (const Word end = hole.offset + hole.count; end < slice.offset + slice.count) {
      rest.push_back({slice.region, end, slice.offset + slice.count - end});
    }
  }
  return rest;
}

}  // namespace

Ledger::User& Ledger::add(const Step& step, Word id, Footprint data,
                          const std::vector<Word>& after) {
  User user{std::move(data), {}, {}, id};
  for (const Slice& slice : user.data.all()) {
    // A `wrap_cuda` is handed back whole.
    const bool whole = program_.regions[slice.region] == Region::cuda_loose;
    user.kept.push_back(whole ? hull(step, slice.region) : slice);
  }
  for (std::size_t index = 0; index < users_.size(); ++index) {
    const Footprint& earlier = users_[index].data;
    if (any_overlap(earlier.written, user.data.all()) ||
        any_overlap(earlier.read, user.data.written)) {
      user.follows.push_back(index);
    }
  }
  for (const Word earlier : after) {
    if (last_of_.contains(earlier)) {
      user.follows.push_back(last_of_[earlier]);
    }
  }
  last_of_[id] = users_.size();
  return users_.emplace_back(std::move(user));
}

void Ledger::add_task(const Step& step, const Recordings& recordings, const Sight& sight) {
  const std::lock_guard lock(mutex_);
  const Footprint data = footprint(step, recordings);
  if (step.action == Action::detour) {
    add(step, step.id + 1, {data.read, {}}, step.after);
  }
  if (sight.thrown != 0 || (step.action == Action::replay && step.rounds == 0)) {
    return;
  }
  if (step.action == Action::detour) {
    std::vector<Word> after = step.after;
    if (!data.read.empty()) {
      after.push_back(step.id + 1);
    }
    add(step, step.id, {{}, data.written}, after).cancelled = sight.cancelled;
  } else if (step.reduces) {
    // Reductions into one buffer run together, so only the second half follows its earlier users.
    add(step, step.id, {data.read, {}}, step.after);
    add(step, step.id, {{}, data.written}, {step.id}).cancelled = sight.cancelled;
    users_.back().combines = true;
  } else {
    add(step, step.id, data, step.after).cancelled = sight.cancelled;
  }
}

void Ledger::open(const Step& step) {
  const std::lock_guard lock(mutex_);
  add(step, step.id, footprint(step, {}), {}).is_view = true;
  end_earlier(users_.size() - 1);
}

void Ledger::end_earlier(std::size_t index) {
  if (!std::exchange(users_[index].followed, true)) {
    for (const std::size_t earlier : users_[index].follows) {
      users_[earlier].ended = true;
      end_earlier(earlier);
    }
  }
}

void Ledger::learn_end(Word id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = last_of_.find(id); found != last_of_.end()) {
    for (User& user : users_) {
      user.ended |= user.id == id;
    }
    if (!users_[found->second].cancelled) {
      end_earlier(found->second);
    }
  }
}

void Ledger::learn_all(std::size_t count) {
  const std::lock_guard lock(mutex_);
  for (User& user : std::span(users_).first(count)) {
    user.ended |= !user.is_view;
    user.followed = true;
  }
}

std::size_t Ledger::size() {
  const std::lock_guard lock(mutex_);
  return users_.size();
}

std::vector<Slice> Ledger::handed_back(std::vector<Slice> slices) {
  const std::lock_guard lock(mutex_);
  const auto is_over = [&](std::size_t index) {
    return users_[index].followed && users_[index].ended;
  };
  for (User& user : users_) {
    if (user.combines && std::ranges::all_of(user.follows, is_over)) {
      user.ended = user.followed = true;
    }
    for (const Slice& slice : user.ended ? std::span<const Slice>() : user.kept) {
      slices = without(slices, slice);
    }
  }
  return slices;
}

}  // namespace ceria::model
