#include "TaskManager/base/draft_file.hpp"
#include "TaskManager/kernel/program_store.hpp"
#include "tests/kernel_files/checks.hpp"

#include <sys/resource.h>

#include <chrono>
#include <set>
#include <tuple>

namespace ceria::test {
namespace {

class Store : public testing::Test {
 protected:
  static detail::Binary binary_of(std::size_t bytes) {
    const detail::Parameter parameter{detail::Parameter::Kind::buffer, "x",  "real4",
                                      {detail::Scalar::f32, 4, 16},    true, true};
    return {std::string(bytes, 'c'), {{"kernel", {parameter}, {8, 4, 2}, 256, 64}}, "notes"};
  }
  static std::string key_of(char digit) {
    std::string key(32, digit);
    return key;
  }
  [[nodiscard]] std::filesystem::path entry(char digit) const {
    return folder / "programs" / (key_of(digit) + ".program");
  }

  TemporaryFolder folder;
  detail::ProgramStore store{folder.path(), 10'000};
};

TEST_F(Store, KeepsEveryField) {
  store.save(key_of('a'), binary_of(5));
  const std::optional<detail::Binary> binary = store.load(key_of('a'));
  ASSERT_TRUE(binary);
  EXPECT_EQ(binary->code, "ccccc");
  EXPECT_EQ(binary->notes, "notes");
  const detail::Signature& kernel = binary->signatures.at(0);
  EXPECT_EQ(std::tie(kernel.name, kernel.required_group, kernel.max_group_size,
                     kernel.static_local_memory),
            std::tuple("kernel", std::array<std::size_t, 3>{8, 4, 2}, 256U, 64U));
  const detail::Parameter& x = kernel.parameters.at(0);
  EXPECT_EQ(
      std::tie(x.kind, x.name, x.type_name, x.type.scalar, x.type.lanes, x.type.size),
      std::tuple(detail::Parameter::Kind::buffer, "x", "real4", detail::Scalar::f32, 4U, 16U));
  EXPECT_TRUE(x.is_const && x.constant_memory);
}

TEST_F(Store, NoticesEveryTruncationAndEveryChangedByte) {
  store.save(key_of('a'), binary_of(5));
  const std::string good = read_file(entry('a'));
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string garbled = good;
    garbled[i] ^= 1;
    std::fstream(entry('a'), std::ios::in | std::ios::out | std::ios::binary) << garbled;
    EXPECT_FALSE(store.load(key_of('a'))) << i;
  }
  folder.write(entry('a'), good);
  for (std::size_t size = good.size(); size-- > 0;) {
    std::filesystem::resize_file(entry('a'), size);
    EXPECT_FALSE(store.load(key_of('a'))) << size;
  }
  folder.write(entry('a'), good);
  EXPECT_TRUE(store.load(key_of('a')));
  std::filesystem::rename(entry('a'), entry('b'));
  EXPECT_FALSE(store.load(key_of('b')));
}

TEST_F(Store, IsPrivateAndIgnoresWhatOthersCanWrite) {
  using std::filesystem::perms;
  store.save(key_of('a'), binary_of(5));
  EXPECT_EQ(std::filesystem::status(folder / "programs").permissions() & perms::all,
            perms::owner_all);
  EXPECT_EQ(std::filesystem::status(entry('a')).permissions(),
            perms::owner_read | perms::owner_write);
  std::filesystem::permissions(entry('a'), perms::all);
  EXPECT_FALSE(store.load(key_of('a')));
}

TEST_F(Store, DropsTheLeastRecentlyUsedAndAbandonedDrafts) {
  auto time = std::filesystem::file_time_type::clock::now() - std::chrono::hours(9);
  for (const char digit : {'a', 'b', 'c'}) {
    store.save(key_of(digit), binary_of(3000));
    std::filesystem::last_write_time(entry(digit), time += std::chrono::hours(1));
  }
  const auto draft = folder.write("programs/" + key_of('e') + ".draft-abcdef", "half");
  std::filesystem::last_write_time(draft, time);
  ASSERT_TRUE(store.load(key_of('a')));
  store.save(key_of('d'), binary_of(3000));
  store.save(key_of('f'), binary_of(20'000));
  EXPECT_EQ(store.usage().files, 3U);
  EXPECT_LE(store.usage().bytes, 10'000U);
  EXPECT_FALSE(exists(entry('b')));
  EXPECT_FALSE(exists(draft));
}

TEST_F(Store, AWriteThatDoesNotFitLeavesNothingBehind) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  store.save(key_of('a'), binary_of(3000));
  setrlimit(RLIMIT_FSIZE, &before);
  std::filesystem::create_directories(entry('b') / "in the way");
  store.save(key_of('b'), binary_of(5));
  EXPECT_EQ(store.usage().bytes, 0U);
}

TEST_F(Store, ReplacesALinkAndLeavesItsTargetAlone) {
  const auto target = folder.write("programs/mine", "mine");
  std::filesystem::create_symlink(target, entry('a'));
  store.save(key_of('a'), binary_of(5));
  EXPECT_TRUE(store.load(key_of('a')));
  EXPECT_EQ(read_file(target), "mine");
}

TEST(DraftFile, PastTheFileSizeLimitItFailsAndTheOldFileStays) {
  const TemporaryFolder folder;
  const auto path = folder.write("run.json", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{100'000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto outcome = fails_with(ErrorCode::io_error, {"run.json", "ulimit -f"}, [&] {
    const auto draft = detail::DraftFile::open(path, "the trace");
    draft->append(std::string(70'000, 'a'));
    draft->append(std::string(40'000, 'b'));
    draft->commit();
  });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(outcome);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_FALSE(exists(folder / ".run.json.ceria"));
}

TEST(ProgramKey, CoversEverythingThatReachesTheCompiler) {
  const auto source = [](const char* text) {
    return std::make_shared<detail::Source>(detail::Source{Api::opencl, "a.cl", text});
  };
  const std::vector<detail::BuildRequest> requests{
      {source("a"), "", {}, ""},        {source("b"), "", {}, ""},  {source("a"), "x", {}, ""},
      {source("a"), "", {"x"}, ""},     {source("a"), "", {}, "x"}, {source("a"), "", {"xy"}, ""},
      {source("a"), "", {"x", "y"}, ""}};
  std::set<std::string> keys;
  for (const detail::BuildRequest& request : requests) {
    keys.insert(detail::program_key("driver 1", request));
    keys.insert(detail::program_key("driver 2", request));
  }
  EXPECT_EQ(keys.size(), 2 * requests.size());
}

}  // namespace
}  // namespace ceria::test
