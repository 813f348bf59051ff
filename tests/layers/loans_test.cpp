#include "TaskManager/order/loans.hpp"

#include <gtest/gtest.h>

namespace ceria::detail {
namespace {

class LoansLayer : public testing::Test {
 protected:
  using Spans = std::vector<Span>;

  std::uint64_t hold(Span span, bool unused = true) {
    return loans.hold(span, [&](Span /*part*/) { return unused; });
  }

  Spans unheld(Loans::Lapsed lapsed = Loans::Lapsed::do_not_count) {
    Spans parts;
    loans.find_unheld(all, lapsed, parts);
    return parts;
  }

  const Span all{0, 100};
  Loans loans;
};

TEST_F(LoansLayer, AByteIsHeldUntilItsLastLoanEnds) {
  const std::uint64_t left = hold({10, 60});
  const std::uint64_t right = hold({40, 90});
  EXPECT_EQ(unheld(), (Spans{{0, 10}, {90, 100}}));
  loans.let_go({10, 60}, left);
  EXPECT_EQ(unheld(), (Spans{{0, 40}, {90, 100}}));
  loans.let_go({40, 90}, right);
  EXPECT_EQ(unheld(), Spans{all});
}

TEST_F(LoansLayer, ALoanLapsesWhereItsReturnedBytesAreLentAgain) {
  const std::uint64_t old = hold(all);
  loans.note_all_returned();
  EXPECT_EQ(unheld(), Spans{});
  loans.let_go({20, 50}, hold({20, 50}));
  EXPECT_EQ(unheld(), (Spans{{20, 50}}));
  EXPECT_EQ(unheld(Loans::Lapsed::count), Spans{});
  loans.let_go(all, old);
  EXPECT_EQ(unheld(Loans::Lapsed::count), Spans{all});
}

TEST_F(LoansLayer, OnlyTheBytesThatWereReturnedLapse) {
  hold(all);
  loans.note_returned({0, 30});
  loans.let_go(all, hold(all));
  EXPECT_EQ(unheld(), (Spans{{0, 30}}));
}

TEST_F(LoansLayer, ALoanInUseDoesNotLapse) {
  hold(all);
  loans.note_all_returned();
  loans.let_go(all, hold(all, false));
  EXPECT_EQ(unheld(), Spans{});
}

TEST_F(LoansLayer, TheEndOfALapsedLoanLeavesTheNewOneHeld) {
  const std::uint64_t old = hold(all);
  loans.note_all_returned();
  const std::uint64_t fresh = hold(all);
  loans.let_go(all, old);
  EXPECT_EQ(unheld(), Spans{});
  loans.let_go(all, fresh);
  EXPECT_EQ(unheld(Loans::Lapsed::count), Spans{all});
}

}  // namespace
}  // namespace ceria::detail
