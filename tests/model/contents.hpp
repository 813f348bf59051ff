#pragma once

#include "tests/model/program.hpp"

#include <numeric>
#include <optional>

namespace ceria::model {

/// Only expected, never seen. Without it, an expected set of causes also allows success.
inline constexpr Causes surely = Causes{1} << 62U;
inline bool certain(Causes causes) { return (causes & surely) != 0; }

/// The failures that the program has heard of.
struct Heard {
  Causes certainly = 0;
  Causes possibly = 0;

  /// What is left of `causes` if those that were heard do not count.
  [[nodiscard]] Causes rest_of(Causes causes) const {
    const Causes rest = causes & ~surely & ~certainly & ~by_cancel;
    const bool intact = (causes & (possibly | certainly | by_cancel)) == 0;
    return intact ? causes : rest;
  }
};

/// What a program's memory should hold.
class Contents {
 public:
  /// All but the value of a word.
  struct State {
    Causes mark = 0;       ///< the value counts only if the word turns out not to be spoiled
    bool unknown = false;  ///< the value is unspecified
    bool seen = false;     ///< the program put the value there, so it counts in spite of a mark
    bool idle = false;     ///< the program has got the word back, and not used it since
  };

  explicit Contents(const Program& program) {
    for (const Region kind : program.regions) {
      const auto region = static_cast<Word>(values_.size());
      values_.emplace_back(program.words);
      states_.emplace_back(program.words);
      for (Word index = 0; kind != Region::allocated && index < program.words; ++index) {
        values_[region][index] = first_value(region, index);
      }
    }
  }

  std::span<Word> words(const Slice& slice) {
    return std::span(values_[slice.region]).subspan(slice.offset, slice.count);
  }
  std::span<State> states(const Slice& slice) {
    return std::span(states_[slice.region]).subspan(slice.offset, slice.count);
  }

  Causes causes(const Slice& slice) {
    const std::span<State> all = states(slice);
    return std::transform_reduce(all.begin(), all.end(), Causes{0}, std::bit_or<>(),
                                 [](const State& state) { return state.mark; });
  }

  void use(const Slice& slice) {
    for (State& state : states(slice)) {
      state.idle = false;
    }
  }

  /// After a task that writes the slice, or would have.
  void mark(const Slice& slice, Causes with) {
    for (State& state : states(slice)) {
      state.mark = with;
      state.seen = false;
    }
  }

  /// Drops the marks of the failures in `heard`. With `if_idle`, timing decides for other words.
  void drop_marks(const Slice& slice, Heard heard, bool if_idle = false) {
    for (State& state : states(slice)) {
      Causes rest = heard.rest_of(state.mark);
      if (rest != state.mark && if_idle && !state.idle) {
        rest = state.mark & ~surely;
      }
      const bool may_go = (state.mark & (heard.possibly | heard.certainly | by_cancel)) != 0;
      state.unknown |= may_go && !state.seen;
      state.mark = rest;
    }
  }
  void drop_all_marks(const Slice& slice) { drop_marks(slice, {~surely, ~surely}); }

  /// Takes the values that are unspecified from the run, as those with a mark in `excused` are.
  /// Returns the first index at which another differs.
  std::optional<Word> compare(const Slice& slice, std::span<const Word> seen, Causes excused) {
    const std::span<Word> expected = words(slice);
    const std::span<State> all = states(slice);
    for (Word index = 0; index < slice.count; ++index) {
      State& state = all[index];
      if (seen[index] != expected[index] && !state.unknown &&
          (state.seen || (state.mark & excused) == 0)) {
        return index;
      }
      expected[index] = seen[index];
      state.unknown = false;
    }
    return std::nullopt;
  }

  /// What a task that runs does to the values of `step.to`. The marks are left to the caller.
  void compute(const Step& step, Word salt);

 private:
  std::vector<std::vector<Word>> values_;
  std::vector<std::vector<State>> states_;
};

}  // namespace ceria::model
