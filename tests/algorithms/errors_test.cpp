#include "tests/algorithms/processors.hpp"

#include <sys/mman.h>

namespace ceria::test {
namespace {

class AlgorithmErrors : public testing::Test {
 protected:
  /// A recording shows that nothing was submitted first.
  template <class Call>
  void expect_refused(std::initializer_list<std::string_view> parts, Call call,
                      ErrorCode code = ErrorCode::invalid_argument) {
    EXPECT_EQ(manager.record([&] { EXPECT_TRUE(fails_with(code, parts, call)); }).size(), 0U);
  }

  TaskManager manager{{.cpu_workers = 1, .devices = "none"}};
  const Buffer<std::uint32_t> a = manager.allocate<std::uint32_t>(10);
  const Buffer<std::uint32_t> b = manager.allocate<std::uint32_t>(10);
  const Buffer<std::uint32_t> c = manager.allocate<std::uint32_t>(10);
  const Buffer<std::uint32_t> one = manager.allocate<std::uint32_t>(1);
};

TEST_F(AlgorithmErrors, NameSizesThatDiffer) {
  expect_refused({"exclusive_scan: from has 10 elements, but to has 9"},
                 [&] { exclusive_scan(manager, a, b.slice(0, 9)); });
  expect_refused({"compact: from has 10 elements, but flags has 0"},
                 [&] { compact(manager, a, b.slice(0, 0), c, one); });
  expect_refused({"compact: from has 10 elements, but to has 1 element;"},
                 [&] { compact(manager, a, b, c.slice(0, 1), one); });
  expect_refused({"sort_by_key: keys has 10 elements, but values has 40"},
                 [&] { sort_by_key(manager, a, b.as<char>()); });
}

TEST_F(AlgorithmErrors, NameACountThatIsNotOneElement) {
  for (const std::size_t size : {0, 2}) {
    expect_refused({"compact: count has", "must have 1"},
                   [&] { compact(manager, a, a, b, c.slice(0, size)); });
  }
}

TEST_F(AlgorithmErrors, NameBuffersThatOverlap) {
  expect_refused({"exclusive_scan: from and to overlap", "identical"},
                 [&] { exclusive_scan(manager, a.slice(0, 9), a.slice(1, 9)); });
  expect_refused({"compact: from and to overlap"}, [&] { compact(manager, a, b, a, one); });
  expect_refused({"flags and to overlap"}, [&] { compact(manager, a, b, b, one); });
  expect_refused({"from and count overlap"}, [&] { compact(manager, a, b, c, a.slice(9, 1)); });
  expect_refused({"flags and count overlap"}, [&] { compact(manager, a, b, c, b.slice(0, 1)); });
  expect_refused({"to and count overlap"}, [&] { compact(manager, a, b, c, c.slice(9, 1)); });
  expect_refused({"sort_by_key: keys and values overlap"},
                 [&] { sort_by_key(manager, a.slice(0, 5), a.slice(4, 5)); });
  EXPECT_NO_THROW(sort_by_key(manager, a.slice(0, 5), a.slice(5, 5)).wait());
}

TEST_F(AlgorithmErrors, NameABufferWithoutMemory) {
  expect_refused({"sort: keys", "never given memory"}, [&] { sort(manager, Buffer<float>()); });
  expect_refused({"compact: count", "never given memory"}, [&] { compact(manager, a, b, c, {}); });
}

TEST_F(AlgorithmErrors, LeaveTheDataIfABufferIsAnotherManagers) {
  TaskManager other({.cpu_workers = 1, .devices = "none"});
  const std::vector<std::uint32_t> keys = random_bits<std::uint32_t>(10);
  assign(a, keys);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"another TaskManager"},
                         [&] { sort_by_key(manager, a, other.allocate<int>(10)); }));
  EXPECT_TRUE(holds(a, keys));
}

TEST_F(AlgorithmErrors, NameTheLimit) {
  constexpr std::size_t length = most_algorithm_elements + 1;
  void* space = mmap(nullptr, 4 * length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) {
    GTEST_SKIP() << "no address space";
  }
  {
    const auto huge = manager.borrow(std::span(static_cast<std::uint32_t*>(space), length));
    const auto expect_limit = [&](auto call) {
      expect_refused({"has 2147483649 elements", "limit of 2147483648"}, call,
                     ErrorCode::limit_exceeded);
    };
    expect_limit([&] { exclusive_scan(manager, huge, huge); });
    expect_limit([&] { compact(manager, huge, huge, huge, one); });
    expect_limit([&] { sort(manager, huge); });
    expect_limit([&] { sort_by_key(manager, huge, huge); });
  }
  munmap(space, 4 * length);
}

}  // namespace
}  // namespace ceria::test
