#pragma once

#include "TaskManager/base/tuning.hpp"
#include "TaskManager/coherence/directory.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/exec/context.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <vector>

namespace ceria::detail {

struct CountingLatch final : Latch {
  void hold() noexcept override { ++holds; }
  void let_go() noexcept override { --holds; }

  int holds = 0;
};

/// A device's memory that only lists the downloads that it is asked for.
struct ListingSpace final : MemorySpace {
  void download(const TransferPtr& transfer) override { downloads.push_back(transfer); }

  std::vector<TransferPtr> downloads;
};

/// A directory and one wrapped array, with no threads.
class DirectoryTest : public testing::Test {
 protected:
  struct BareContext final : Context {
    BareContext() : Context({}, nullptr) {}
  };

  /// Bytes of the array, by their offsets.
  [[nodiscard]] Span at(std::size_t begin, std::size_t end) const {
    return Span::of(array.data() + begin, end - begin);
  }

  Replica& replica_on(MemorySpace& space, Span span) {
    return replicas.emplace_back(Replica{span, &space});
  }

  Replica& read_on(MemorySpace& space, Span span) {
    Replica& replica = replica_on(space, span);
    std::vector<Directory::Move> moves;
    directory.plan_read(replica, span, &storage, moves);
    return replica;
  }

  Replica& write_on(MemorySpace& space, Span span) {
    Replica& replica = replica_on(space, span);
    directory.commit_write(replica, span, &storage);
    return replica;
  }

  Directory::Outcome acquire(Role role, Region region, const MemorySpace* space = nullptr,
                             Directory::Spoiled spoiled = Directory::Spoiled::stop) {
    const DataAccess access{region, &storage, role};
    return directory.acquire({&access, 1}, space, latch, spoiled);
  }

  void spoil(Region region) {
    const DataAccess access{region, &storage, Role::out};
    directory.spoil({&access, 1}, failure);
  }

  BareContext context;
  Directory directory{context.failures};
  Storage storage{context};
  std::vector<std::byte> array = std::vector<std::byte>(4 * tuning::mib);
  std::deque<Replica> replicas;
  CountingLatch latch;
  const FailurePtr failure = make_failure(ErrorCode::device_lost, "the test's own failure");
};

}  // namespace ceria::detail
