// The rule, spelled out: tasks run one after another, and failures follow the data.

#include "tests/model/program.hpp"

#include <map>
#include <numeric>
#include <sstream>

namespace ceria::model {
namespace {

struct Difference {
  std::string text;
};

template <class... Parts>
void expect(bool condition, Word id, const Parts&... parts) {
  if (!condition) {
    std::ostringstream text;
    ((text << "step #" << id - id % 2 << ' ' << std::showbase) << ... << parts);
    throw Difference{text.str()};
  }
}

bool certain(Causes causes) { return (causes & ~in_doubt) != 0; }

/// What a thread or a running task has made.
struct Scope {
  std::map<Word, Causes> outcomes;
  std::map<Word, const Step*> graphs;
  Word param = 0;
};

class Interpreter {
 public:
  Interpreter(const Program& program, Log& log, Faults faults) : log_(log), faults_(faults) {
    for (const bool wrapped : program.wrapped) {
      const auto region = static_cast<Word>(values_.size());
      values_.emplace_back(program.words);
      marks_.emplace_back(program.words);
      for (Word index = 0; wrapped && index < program.words; ++index) {
        values_[region][index] = first_value(region, index);
      }
    }
  }

  void run(const std::vector<Step>& steps, Scope& scope) {
    for (const Step& step : steps) {
      run(step, scope);
    }
  }

 private:
  std::span<Word> words(const Slice& slice) {
    return std::span(values_[slice.region]).subspan(slice.offset, slice.count);
  }
  std::span<Causes> marks(const Slice& slice) {
    return std::span(marks_[slice.region]).subspan(slice.offset, slice.count);
  }
  Causes causes(const Slice& slice) {
    const std::span<Causes> all = marks(slice);
    return std::accumulate(all.begin(), all.end(), Causes{0}, std::bit_or<>());
  }
  void mark(const Slice& slice, Causes with) { std::ranges::fill(marks(slice), with); }

  Sight next_sight(Word id) {
    expect(!log_[id].empty(), id, "should have run");
    Sight sight = std::move(log_[id].front());
    log_[id].pop_front();
    reported_ |= sight.thrown;
    return sight;
  }

  static void check_thrown(Word id, Causes thrown, Causes expected) {
    const Causes allowed = expected | ((expected & in_doubt) != 0 ? by_fault : 0);
    expect((thrown & ~allowed) == 0 && (thrown != 0 || !certain(expected)), id, "threw ", std::hex,
           thrown, ", and should have thrown one of ", expected);
  }

  /// Spoiled words are unspecified, so the model takes them from the run.
  void compare(Word id, const Slice& slice, std::span<const Word> seen, Causes unspecified) {
    const std::span<Word> expected = words(slice);
    const std::span<Causes> spoiled = marks(slice);
    for (Word index = 0; index < slice.count; ++index) {
      if (seen[index] != expected[index]) {
        expect((spoiled[index] & unspecified) != 0, id, "sees ", seen[index], " in r", slice.region,
               '[', slice.offset + index, "], which should hold ", expected[index]);
        expected[index] = seen[index];
      }
    }
    mark(slice, 0);
  }

  [[nodiscard]] Causes risk(const Step& step, bool replayed) const {
    const bool leaves_cpu =
        step.action != Action::call && step.where != Where::cpu && step.where != Where::io;
    // A task that has the CPU to fall back on survives a passing fault, unless it is fused.
    const bool exposed = faults_ == Faults::device_lost || step.where >= Where::device || replayed;
    return faults_ != Faults::none && leaves_cpu && exposed ? in_doubt : 0;
  }

  void compute(const Step& step, Word salt) {
    const Form& form = step.form;
    const Word* from = words(step.from).data();
    const std::span<Word> to = words(step.to);
    std::vector<Word> middle(step.action == Action::detour ? step.from.count : 0);
    for (Word i = 0; i < middle.size(); ++i) {
      blend_at(i, from, middle.data(), {form.other, form.other, 0, 0, 0, 0, 0, 0}, salt);
    }
    for (Word i = 0; i < step.rows; ++i) {
      if (step.action == Action::fill) {
        to[i] = salt;
      } else if (step.action == Action::total) {
        add_term(to[i % form.count], scramble(from[i], salt), form);
      } else if (step.action != Action::stencil) {
        blend_at(i, middle.empty() ? from : middle.data(), to.data(), form, salt);
      }
      for (Word x = 0; step.action == Action::stencil && x < form.width; ++x) {
        stencil_at(x, i, from, words(step.table).data(), to.data(), form, salt, step.rows, 0, 0,
                   step.from.count / form.width - step.rows);
      }
    }
  }

  void run_children(const Step& step) {
    next_sight(step.id + 1);
    Scope inner;
    run(step.body, inner);
    if (step.joins) {
      Causes all = 0;
      for (const auto& [id, outcome] : inner.outcomes) {
        all |= outcome;
      }
      check_thrown(step.id, next_sight(step.id + 1).thrown, all);
      touch_up(words(step.to), step.salt);
    }
  }

  /// `forced` skips the task. Returns what waiting for it may throw.
  Causes run_task(const Step& step, Scope& scope, Causes forced, bool replayed) {
    if (step.action == Action::replay) {
      return replay(step, scope, forced);
    }
    const bool keeps = step.form.keeps != 0 || (step.rows == 0 && step.action != Action::call);
    Causes outcome = causes(step.from) | risk(step, replayed);
    outcome |= step.action != Action::call ? causes(step.table) : 0;  // a call takes it lazily
    for (const Word earlier : step.after) {
      outcome |= scope.outcomes.contains(earlier) ? scope.outcomes[earlier] : 0;
    }
    if (step.action == Action::detour) {
      scope.outcomes[step.id + 1] = outcome;  // of its first half
    }
    // A reduction works on copies, so it runs, and may throw, before its target is looked at.
    const bool throws_first = step.action == Action::total && step.form.doom != 0 && step.rows != 0;
    outcome |= keeps && !throws_first ? causes(step.to) : 0;
    if (step.action == Action::call && outcome == in_doubt && log_[step.id + 1].empty()) {
      outcome = by_fault;
    }
    outcome = forced != 0 ? forced : outcome;
    if (!certain(outcome)) {
      compute(step, step.shared_param ? scope.param : step.salt);
      if (step.action == Action::call) {
        outcome = 0;
        mark(step.to, 0);
        run_children(step);
      }
      if (step.form.doom != 0 && (step.rows != 0 || step.action == Action::call)) {
        outcome = by_doom(step.form.doom);
        occurred_ |= outcome;
      }
    }
    if (outcome != 0 || step.action != Action::call) {
      mark(step.to, outcome);
    }
    return outcome;
  }

  Causes replay(const Step& step, const Scope& scope, Causes forced) {
    const auto graph = scope.graphs.find(step.subject);
    Causes outcome = 0;
    for (Word round = 0; graph != scope.graphs.end() && round < step.rounds; ++round) {
      Scope inner{{}, scope.graphs, scope.param};
      for (const Step& task : graph->second->body) {
        if (task.action != Action::prefetch) {
          outcome |= inner.outcomes[task.id] = run_task(task, inner, forced, true);
        }
      }
    }
    return outcome;
  }

  void submit(const Step& step, Scope& scope) {
    const Sight sight = next_sight(step.id);
    scope.param = step.action == Action::replay ? step.salt : scope.param;
    if (sight.thrown != 0) {
      check_thrown(step.id, sight.thrown, step.where >= Where::device ? risk(step, false) : 0);
      scope.outcomes[step.id + 1] = in_doubt;
      return;
    }
    occurred_ |= sight.cancelled ? by_cancel : 0;
    scope.outcomes[step.id] = run_task(step, scope, sight.cancelled ? by_cancel : 0, false);
  }

  void view(const Step& step, Scope& scope) {
    const Slice& slice = step.action == Action::write ? step.to : step.from;
    const Sight sight = next_sight(step.id);
    check_thrown(step.id, sight.thrown, causes(slice));
    if (sight.thrown == 0) {
      compare(step.id, slice, sight.words, 0);
      touch_up(words(step.to), step.salt);
    }
    run(step.body, scope);
  }

  void release(const Step& step) {
    const Sight sight = next_sight(step.id);
    const bool silent = step.action == Action::borrow;
    check_thrown(step.id, sight.thrown, silent ? 0 : causes(step.to));
    compare(step.id, step.to, sight.words, silent || sight.thrown != 0 ? ~Causes{0} : 0);
    touch_up(words(step.to), step.salt);
  }

  void wait(const Step& step) {
    const Sight sight = next_sight(step.id);
    expect((sight.thrown & ~occurred_ & ~(faults_ != Faults::none ? by_fault : 0)) == 0, step.id,
           "reports failures that did not occur: ", std::hex, sight.thrown & ~occurred_);
    expect((occurred_ & ~reported_) == 0, step.id, "leaves failures unreported: ", std::hex,
           occurred_ & ~reported_);
    occurred_ = 0;
    reported_ &= by_fault;
    std::span<const Word> seen = sight.words;
    for (const Slice& slice : step.owned) {
      compare(step.id, slice, seen, reported_ != 0 ? ~Causes{0} : ~in_doubt);
      touch_up(words(slice), step.salt);
      seen = seen.subspan(slice.count);
    }
  }

  void run(const Step& step, Scope& scope) {
    if (step.action <= Action::replay) {
      submit(step, scope);
    } else if (step.action == Action::record) {
      scope.graphs[step.id] = &step;
    } else if (step.action == Action::read || step.action == Action::write) {
      view(step, scope);
    } else if (step.action == Action::release || step.action == Action::borrow) {
      release(step);
    } else if (step.action == Action::await && scope.outcomes.contains(step.subject)) {
      check_thrown(step.id, next_sight(step.id).thrown, scope.outcomes[step.subject]);
    } else if (step.action == Action::wait) {
      wait(step);
    } else if (step.action >= Action::threads) {
      Scope own;
      run(step.body, own);
    }
  }

  Log& log_;
  const Faults faults_;
  std::vector<std::vector<Word>> values_;
  std::vector<std::vector<Causes>> marks_;
  Causes occurred_ = 0;  ///< since the last wait
  Causes reported_ = 0;
};

}  // namespace

std::string judge(const Program& program, Log log, Faults faults) {
  try {
    Interpreter interpreter(program, log, faults);
    Scope scope;
    interpreter.run(program.steps, scope);
    interpreter.run(program.closing, scope);
    for (Word id = 0; id < log.size(); ++id) {
      expect(log[id].empty(), id, "ran more often than it should");
    }
  } catch (const Difference& difference) {
    return difference.text;
  }
  return {};
}

}  // namespace ceria::model
