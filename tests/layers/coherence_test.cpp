#include "memories.hpp"

namespace ceria::detail {
namespace {

class CoherenceLayer : public DirectoryTest {
 protected:
  /// How many bytes of `all` are valid there.
  std::size_t valid_on(const MemorySpace* space) { return directory.locate(all, space).here; }

  ListingSpace first;
  ListingSpace second;
  const Span all = at(0, 100);
};

TEST_F(CoherenceLayer, BytesAtHomeNeedNoEntry) {
  EXPECT_TRUE(acquire(Role::inout, all).usable);
  EXPECT_TRUE(acquire(Role::in, all, &first).usable);
  EXPECT_EQ(directory.locate(all, &first).at_home, 100U);
  EXPECT_FALSE(directory.in_use());
}

TEST_F(CoherenceLayer, AReadUploadsWhatIsMissingAndCopiesWhatTheDeviceHas) {
  Replica& middle = read_on(first, at(40, 60));
  Replica& whole = replica_on(first, all);
  std::vector<Directory::Move> moves;
  directory.plan_read(whole, all, &storage, moves);
  ASSERT_EQ(moves.size(), 3U);
  EXPECT_TRUE(moves[0].span == at(0, 40) && moves[0].from == nullptr);
  EXPECT_TRUE(moves[1].span == at(40, 60) && moves[1].from == &middle);
  EXPECT_TRUE(moves[2].span == at(60, 100) && moves[2].from == nullptr);
  EXPECT_EQ(valid_on(&first), 100U);
  EXPECT_EQ(valid_on(nullptr), 100U);

  directory.plan_read(whole, all, &storage, moves);
  EXPECT_EQ(moves.size(), 3U);
  directory.undo_read(whole, at(0, 40));
  EXPECT_EQ(valid_on(&first), 60U);
}

TEST_F(CoherenceLayer, AWriteOnADeviceOutdatesAllOtherPlaces) {
  read_on(second, all);
  write_on(first, at(0, 30));
  EXPECT_EQ(valid_on(&first), 30U);
  EXPECT_EQ(valid_on(&second), 70U);
  EXPECT_EQ(valid_on(nullptr), 70U);
  EXPECT_EQ(directory.locate(all, &second).elsewhere, 30U);
}

TEST_F(CoherenceLayer, AWriteOnTheHostLeavesReplicasStale) {
  Replica& replica = read_on(first, all);
  EXPECT_TRUE(acquire(Role::inout, at(0, 50)).usable);
  EXPECT_EQ(valid_on(&first), 50U);
  EXPECT_FALSE(directory.any_stale());

  EXPECT_TRUE(acquire(Role::out, at(50, 100)).usable);
  std::vector<Replica*> stale;
  directory.take_stale(first, stale);
  EXPECT_EQ(stale, std::vector{&replica});
  EXPECT_FALSE(directory.in_use());
}

TEST_F(CoherenceLayer, ReadersElsewhereAreHeldForOneDownload) {
  write_on(first, all);
  EXPECT_TRUE(acquire(Role::in, all, &first).usable);
  EXPECT_FALSE(acquire(Role::in, all).usable);
  CountingLatch other;
  const DataAccess access{all, &storage, Role::in};
  EXPECT_FALSE(directory.acquire({&access, 1}, &second, other, Directory::Spoiled::stop).usable);
  EXPECT_EQ(std::pair(latch.holds, other.holds), std::pair(1, 1));
  ASSERT_EQ(first.downloads.size(), 1U);
  EXPECT_EQ(valid_on(nullptr), 0U);

  directory.finish(*first.downloads[0], nullptr);
  EXPECT_EQ(std::pair(latch.holds, other.holds), std::pair(0, 0));
  EXPECT_TRUE(acquire(Role::in, all).usable);
  EXPECT_EQ(valid_on(nullptr), 100U);
  EXPECT_EQ(valid_on(&first), 100U);
}

TEST_F(CoherenceLayer, OnlyTheBytesThatAreNeededComeHome) {
  write_on(first, all);
  EXPECT_TRUE(acquire(Role::discard, at(0, 20)).usable);
  EXPECT_FALSE(acquire(Role::in, at(10, 50)).usable);
  ASSERT_EQ(first.downloads.size(), 1U);
  EXPECT_EQ(first.downloads[0]->span, at(20, 50));
}

TEST_F(CoherenceLayer, ADownloadThatAWriteOvertakesDoesNotCount) {
  Replica& replica = write_on(first, all);
  directory.send_home(all);
  directory.commit_write(replica, all, &storage);
  directory.send_home(all);
  ASSERT_EQ(first.downloads.size(), 2U);
  EXPECT_EQ(first.downloads[1]->after, std::vector{first.downloads[0]});

  directory.finish(*first.downloads[0], nullptr);
  EXPECT_EQ(valid_on(nullptr), 0U);
  directory.finish(*first.downloads[1], nullptr);
  EXPECT_EQ(valid_on(nullptr), 100U);
}

TEST_F(CoherenceLayer, AnUploadHoldsWritersOnTheHostButNoReaders) {
  read_on(first, all);
  const TransferPtr upload = directory.begin_upload(all, &storage);
  EXPECT_TRUE(acquire(Role::in, all).usable);
  EXPECT_FALSE(acquire(Role::discard, at(99, 100)).usable);
  EXPECT_EQ(latch.holds, 1);
  directory.finish(*upload, nullptr);
  EXPECT_EQ(latch.holds, 0);
  EXPECT_TRUE(acquire(Role::discard, at(99, 100)).usable);
}

TEST_F(CoherenceLayer, TheOnlyCopyIsEvictedOnceItIsHome) {
  Replica& replica = write_on(first, all);
  EXPECT_EQ(directory.evict(replica), Directory::Eviction::dirty);
  directory.send_home(all);
  EXPECT_EQ(directory.evict(replica), Directory::Eviction::busy);
  directory.finish(*first.downloads.at(0), nullptr);
  EXPECT_EQ(directory.evict(replica), Directory::Eviction::dropped);
  EXPECT_FALSE(directory.in_use());
  EXPECT_FALSE(directory.any_stale());
}

TEST_F(CoherenceLayer, OneOfTwoCopiesOnADeviceCanBeEvicted) {
  Replica& written = write_on(first, all);
  Replica& copy = read_on(first, all);
  EXPECT_EQ(directory.evict(written), Directory::Eviction::dropped);
  EXPECT_EQ(directory.evict(copy), Directory::Eviction::dirty);
}

TEST_F(CoherenceLayer, SpoiledBytesStopTheirReadersOnly) {
  read_on(first, all);
  spoil(at(0, 50));
  EXPECT_EQ(valid_on(&first), 50U);
  EXPECT_EQ(acquire(Role::in, at(49, 60)).spoiled, failure);
  EXPECT_EQ(acquire(Role::inout, all, &first).spoiled, failure);
  EXPECT_EQ(acquire(Role::in, at(50, 60)).spoiled, nullptr);
  EXPECT_EQ(acquire(Role::inout, all, nullptr, Directory::Spoiled::go_on).spoiled, nullptr);
  EXPECT_EQ(directory.spoiled(at(0, 1)), failure);
}

TEST_F(CoherenceLayer, OverwritingMendsSpoiledBytes) {
  array[5] = std::byte{7};
  spoil(all);
  EXPECT_EQ(acquire(Role::out, at(0, 50)).spoiled, nullptr);
  EXPECT_EQ(array[5], std::byte{0});  // an `out` may leave some of them as they are
  write_on(first, at(50, 99));
  EXPECT_EQ(directory.spoiled(at(0, 99)), nullptr);
  EXPECT_EQ(directory.spoiled(all), failure);
}

TEST_F(CoherenceLayer, AFailedDownloadSpoilsItsBytes) {
  write_on(first, all);
  EXPECT_FALSE(acquire(Role::in, all).usable);
  directory.finish(*first.downloads.at(0), failure);
  EXPECT_EQ(latch.holds, 0);
  EXPECT_EQ(acquire(Role::in, all).spoiled, failure);
  EXPECT_EQ(context.failures.take_first(), failure);
}

TEST_F(CoherenceLayer, ALostDeviceSpoilsWhatOnlyItHad) {
  read_on(first, at(0, 30));
  write_on(first, at(30, 60));
  write_on(second, at(60, 100));
  directory.lose(first, failure);
  EXPECT_EQ(directory.spoiled(at(0, 30)), nullptr);
  EXPECT_EQ(directory.spoiled(at(30, 60)), failure);
  EXPECT_EQ(directory.spoiled(at(60, 100)), nullptr);
  EXPECT_EQ(valid_on(&first), 0U);
  EXPECT_EQ(valid_on(&second), 40U);
  EXPECT_FALSE(directory.any_stale());
  EXPECT_EQ(context.failures.take_first(), failure);
}

TEST_F(CoherenceLayer, NoDownloadOverwritesWhatTheProgramHasChanged) {
  write_on(first, all);
  array[0] = std::byte{7};
  EXPECT_NE(acquire(Role::in, all).spoiled, nullptr);
  EXPECT_TRUE(first.downloads.empty());
}

}  // namespace
}  // namespace ceria::detail
