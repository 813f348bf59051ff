// Verdicts and checked code, against an interpreter of random kernels.
//
//     facts_test [--seed S] [--kernels N] [--native N]
//
// A kernel depends on its seed alone, so `--seed S --kernels 1 --native 1` repeats a failure.
#include "tests/facts/dice.hpp"
#include "tests/facts/flags.hpp"
#include "tests/facts/pieces.hpp"
#include "tests/facts/properties.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <iostream>
#include <map>

namespace ceria::generated {
namespace {

CaseOptions options_of(std::uint64_t seed) { return {seed % 5 == 0, seed % 7 == 0}; }

/// No range near the limits of a type can be interpreted, but its proofs and bands must hold for
/// its first work-items, which do as they did unless they ask for its size.
std::string check_longer_range(const Case& launch, const detail::Facts& facts,
                               detail::Setting setting, Dice& dice) {
  const std::size_t dimension = dice.bits() % launch.dimensions;
  if (!facts.asks_size.at(dimension).empty()) {
    return "";
  }
  setting.range.at(dimension) <<= dice.among({4, 12, 26, 28, 31, 43, 56});
  detail::Verdict verdict = judge(facts, setting);
  verdict.violation.reset();
  for (detail::Verdict::Use& use : verdict.uses) {
    use.overwritten = false;
  }
  const std::string wrong = check_verdict(launch, facts, verdict, setting.step);
  return wrong.empty() ? "" : "judged for " + testing::PrintToString(setting.range) + ": " + wrong;
}

class Campaign {
 public:
  explicit Campaign(bool native) : native_(native) {}

  void run(std::uint64_t count) {
    const std::uint64_t per_file = native_ ? 50 : 500;
    const std::uint64_t end = flag("--seed", 1) + count;
    for (std::uint64_t first = end - count; first < end && failures_ < 5; first += per_file) {
      for (const bool is_cuda : {false, true}) {
        SCOPED_TRACE("among the seeds from " + std::to_string(first));
        ASSERT_NO_THROW(run_file(first, std::min(first + per_file, end), is_cuda));
      }
    }
    std::cout << kernels << " kernels, " << settings << " settings: " << in_bounds << " in bounds, "
              << proved << " proved, " << out_of_bounds << " out of bounds, " << violations
              << " violations, " << overwritten << " with a buffer overwritten, " << moving
              << " with a band that moves, " << cut << " cut; " << runs << " native runs\n";
  }

  std::size_t kernels = 0;
  std::size_t settings = 0;
  std::size_t in_bounds = 0;
  std::size_t proved = 0;
  std::size_t out_of_bounds = 0;
  std::size_t violations = 0;
  std::size_t overwritten = 0;
  std::size_t moving = 0;
  std::size_t cut = 0;
  std::size_t runs = 0;

 private:
  void run_file(std::uint64_t first, std::uint64_t end, bool is_cuda) {
    std::vector<std::vector<Case>> all;
    std::string text;
    for (std::uint64_t seed = first; seed < end; ++seed) {
      if (options_of(seed).is_cuda == is_cuda) {
        text += "#line 1\n" + all.emplace_back(make_cases(seed, options_of(seed)))[0].source;
      }
    }
    if (all.empty()) {
      return;
    }
    const compiler::Result result = compile_text(text, is_cuda, false);
    forms_.clear();
    for (int checks = 0; native_ && checks < 3; ++checks) {
      const auto form = compile_text(text, is_cuda, true, static_cast<detail::Checks>(checks));
      forms_.emplace_back(form, form.image);
    }
    for (const std::vector<Case>& cases : all) {
      const auto kernel =
          std::ranges::find(result.kernels, cases[0].entry, &compiler::Kernel::name);
      ASSERT_NE(kernel, result.kernels.end()) << describe(cases[0]);
      ++kernels;
      Dice dice(cases[0].seed);
      for (const Case& launch : cases) {
        if (!judge_once(launch, *kernel, dice, false) ||
            (dice.percent(50) && !judge_once(launch, *kernel, dice, true))) {
          break;
        }
      }
    }
  }

  /// With `hides`, the judge is not told the group or some of the scalars.
  bool judge_once(const Case& launch, const compiler::Kernel& kernel, Dice& dice, bool hides) {
    Extent group{};
    std::ranges::transform(launch.range, group.begin(),
                           [&](std::uint64_t size) { return dice.divisor_of(size); });
    group = launch.group.value_or(group);
    detail::Setting setting{launch.range, group, launch.dimensions, {}, {}};
    std::string hidden;
    if (hides && dice.percent(70)) {
      setting.group = {};
      hidden += " group";
    }
    for (const detail::Facts::Scalar& wanted : kernel.facts.scalars) {
      const std::size_t index = wanted.parameter - launch.buffers.size();
      const bool is_known = !hides || dice.percent(65);
      const std::uint64_t bits =
          launch.scalars.at(index).value & (~std::uint64_t{0} >> (64 - 8 * wanted.bytes));
      setting.scalars.push_back({is_known ? bits : 0, is_known ? 1U : 0U});
      hidden += is_known ? "" : " v" + std::to_string(index);
    }
    for (const Case::Buffer& buffer : launch.buffers) {
      setting.sizes.push_back({buffer.initial.size(), buffer.writable ? buffer.initial.size() : 0});
    }
    setting.in_detail = dice.percent(75);
    setting.step = dice.percent(50) ? group.at(launch.dimensions - 1) : 1;
    const detail::Verdict verdict = judge(kernel.facts, setting);
    count(launch, verdict);
    std::string wrong = check_verdict(launch, kernel.facts, verdict, setting.step);
    if (const auto pieces =
            wrong.empty() ? check_pieces(launch, setting, verdict, dice) : std::nullopt) {
      ++cut;
      wrong = *pieces;
    }
    if (wrong.empty() && hides) {
      wrong = check_longer_range(launch, kernel.facts, setting, dice);
    }
    // A work-item that strays may never end.
    if (wrong.empty() && native_ && !launch.strays) {
      wrong = run_natively(launch, group, kernel, verdict.checks);
    }
    if (!wrong.empty()) {
      ++failures_;
      ADD_FAILURE() << wrong << "\n"
                    << describe(launch) << "\ngroup " << testing::PrintToString(group) << "; step "
                    << setting.step
                    << "; hidden from the judge:" << (hidden.empty() ? " nothing" : hidden);
    }
    return wrong.empty();
  }

  std::string run_natively(const Case& launch, const Extent& group, const compiler::Kernel& kernel,
                           detail::Checks picked) {
    constexpr detail::Checks most = detail::Checks::all;
    for (const detail::Checks checks : {most, picked}) {
      ++runs;
      const auto& [result, code] = forms_.at(static_cast<std::size_t>(checks));
      const auto form = std::ranges::find(result.kernels, kernel.name, &compiler::Kernel::name);
      if (const std::string wrong = check_native(launch, group, code, *form); !wrong.empty()) {
        return "entry " + std::to_string(static_cast<int>(checks)) + ": " + wrong;
      }
      if (picked == most) {
        break;
      }
    }
    return "";
  }

  void count(const Case& launch, const detail::Verdict& verdict) {
    ++settings;
    in_bounds += !launch.out_of_bounds && !launch.undefined;
    proved += verdict.checks == detail::Checks::none;
    out_of_bounds += launch.out_of_bounds;
    violations += verdict.violation.has_value();
    overwritten += std::ranges::any_of(verdict.uses, &detail::Verdict::Use::overwritten);
    moving += std::ranges::any_of(verdict.uses, [](const detail::Verdict::Use& use) {
      return std::ranges::any_of(use.bands, &detail::Band::stride);
    });
  }

  const bool native_;
  std::deque<std::pair<compiler::Result, compiler::NativeCode>> forms_;  ///< by their checks
  int failures_ = 0;
};

TEST(GeneratedKernels, DoWhatTheirVerdictsSay) {
  Campaign campaign(false);
  campaign.run(flag("--kernels", 1000));
  // A judge that knows nothing would be sound too.
  if (campaign.kernels >= 500) {
    EXPECT_GT(campaign.proved, campaign.in_bounds / 2);
    EXPECT_GT(campaign.violations, campaign.out_of_bounds / 3);
    EXPECT_GT(campaign.overwritten, campaign.settings / 10);
    EXPECT_GT(campaign.cut, campaign.in_bounds / 4);
    EXPECT_GT(campaign.moving, campaign.settings / 2);
  }
}

TEST(GeneratedKernels, GiveTheOraclesResultOrAFault) { Campaign(true).run(flag("--native", 50)); }

TEST(GeneratedKernels, WriteApartIfAskedTo) {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    for (const Case& launch : make_cases(seed, {.apart = true})) {
      std::map<std::pair<std::size_t, std::int64_t>, Extent> writers;
      for (const Touch& touch : launch.touches) {
        ASSERT_TRUE(touch.inside) << describe(launch);
        for (std::int64_t byte = 0; touch.writes && byte < touch.bytes; ++byte) {
          const auto writer = writers.try_emplace({touch.buffer, touch.offset + byte}, touch.item);
          ASSERT_EQ(writer.first->second, touch.item) << describe(launch);
        }
      }
      EXPECT_FALSE(writers.empty()) << describe(launch);
    }
  }
}

}  // namespace
}  // namespace ceria::generated
