// The rule, spelled out: tasks run one after another, and failures follow the data.

#include "tests/model/contents.hpp"

#include <set>
#include <sstream>
#include <utility>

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

/// A cause may stand for several failures. To hear of one of them says nothing about the others.
struct Hearing {
  Causes occurred = 0;
  Causes repeated = by_fault;
  Causes rethrown = 0;

  void occur(Causes cause) {
    repeated |= occurred & cause;
    occurred |= cause;
  }
};

/// What a thread or a running task has made.
struct Scope {
  std::map<Word, Causes> outcomes;
  Recordings graphs;
  Word param = 0;
  std::set<Word> unawaited{};  ///< tasks that use some data, and were not waited for
};

class Interpreter {
 public:
  Interpreter(const Program& program, const Log& log, Faults faults)
      : program_(program),
        log_(log),
        faults_(faults),
        used_(log.size()),
        turns_(log.size()),
        contents_(program) {}

  void run() {
    Scope scope;
    run(program_.steps, scope);
    run(program_.closing, scope);
    for (Word id = 0; id < log_.size(); ++id) {
      expect(used_[id] == log_[id].size(), id, "ran more often than it should");
    }
  }

 private:
  [[nodiscard]] bool in_task() const { return hearings_.size() > 1; }
  [[nodiscard]] Region kind_of(const Slice& slice) const { return program_.regions[slice.region]; }

  const Sight& next_sight(Word id) {
    expect(used_[id] < log_[id].size(), id, "should have run");
    const Sight& sight = log_[id][used_[id]++];
    reported_ |= sight.thrown;
    heard_.possibly |= sight.thrown;
    // When a task hears of a failure is not known to the code around it.
    heard_.certainly |= in_task() ? 0 : sight.thrown & ~hearings_[0].repeated;
    for (Hearing& hearing : hearings_) {
      hearing.rethrown |= sight.thrown;
    }
    return sight;
  }

  static void check_thrown(Word id, Causes thrown, Causes expected) {
    expect((thrown & ~expected) == 0 && (thrown != 0 || !certain(expected)), id, "threw ", std::hex,
           thrown, certain(expected) ? ", and should have thrown" : ", and may only throw",
           " one of ", expected & ~surely);
  }

  void compare(Word id, const Slice& slice, std::span<const Word> seen, Causes excused) {
    if (const std::optional<Word> index = contents_.compare(slice, seen, excused)) {
      expect(false, id, "sees ", seen[*index], " in r", slice.region, '[', slice.offset + *index,
             "], which should hold ", contents_.words(slice)[*index]);
    }
  }

  /// Words with a mark in `excused` may hold anything.
  void take_over(const Step& step, const Sight& sight, Causes excused) {
    std::span<const Word> seen = sight.words;
    for (const Slice& slice : sight.taken) {
      compare(step.id, slice, seen, excused);
      reuse(contents_.words(slice), step.salt);
      for (Contents::State& state : contents_.states(slice)) {
        state.seen = state.idle = true;
      }
      seen = seen.subspan(slice.count);
    }
  }

  void reclaim(const Step& step) {
    if (!step.owned.empty()) {
      take_over(step, next_sight(step.id + 1), ~Causes{0});
    }
  }

  /// The step makes handles to its data, or replays it. A task's own data has an unfinished user.
  void wrap(const Step& step, const Scope& scope) {
    for (const Slice& slice : footprint(step, scope.graphs).all()) {
      if (kind_of(slice) == Region::loose && !in_task()) {
        contents_.drop_marks(slice, heard_, true);
      }
    }
  }

  /// An exception destroys a handle from `wrap`, which then acts as a borrowed one.
  void unwind(const Slice& slice) {
    if (kind_of(slice) != Region::allocated && !is_cuda(kind_of(slice)) && !in_task()) {
      contents_.drop_marks(slice, heard_);
    }
  }

  [[nodiscard]] Causes risk(const Step& step, bool replayed) const {
    const bool leaves_cpu =
        step.action != Action::call && step.where != Where::cpu && step.where != Where::io;
    // A task that has the CPU to fall back on survives a passing fault, unless it is fused.
    const bool exposed = faults_ == Faults::device_lost || step.where >= Where::device || replayed;
    return faults_ != Faults::none && leaves_cpu && exposed ? by_fault : 0;
  }

  /// The task throws, unless one of `skips` keeps it from running.
  Causes meet_doom(const Step& step, Causes skips) {
    const Causes cause = by_doom(step.form.doom);
    for (Hearing& hearing : hearings_) {
      hearing.occur(cause);
    }
    heard_.certainly &= ~cause;
    may_report_ |= cause;
    must_report_ |= skips == 0 ? cause : 0;
    return skips | cause | surely;
  }

  /// Returns the failures that the parent takes from its children.
  Causes run_children(const Step& step) {
    next_sight(step.id + 1);
    const Causes older = contents_.causes(step.table) | contents_.causes(step.to);
    hearings_.push_back({.repeated = older | by_fault});
    Scope inner;
    run(step.body, inner);
    if (step.joins) {
      Causes all = 0;
      for (const auto& [id, outcome] : inner.outcomes) {
        all |= outcome;
      }
      check_thrown(step.id, next_sight(step.id + 1).thrown, all);
      inner.unawaited.clear();
      touch_up(contents_.words(step.reduces ? Slice{} : step.to), step.salt);
    }
    const Hearing own = hearings_.back();
    hearings_.pop_back();
    const Heard heard{own.rethrown & ~(own.repeated & hearings_[0].repeated), own.rethrown};
    Causes inherited = 0;
    for (const Word child : inner.unawaited) {
      inherited |= heard.rest_of(inner.outcomes[child]);
    }
    return inherited;
  }

  [[nodiscard]] bool was_skipped(const Step& call) const {
    return std::ranges::count(log_[call.id + 1], turns_[call.id], &Sight::turn) == 0;
  }

  Causes run_call(const Step& step, Causes skips) {
    if (certain(skips) || (skips != 0 && was_skipped(step))) {
      contents_.mark(step.to, skips | surely);
      return skips | surely;
    }
    if (!step.reduces) {
      contents_.compute(step, step.salt);
      contents_.mark(step.to, 0);
    }
    Causes outcome = run_children(step);
    outcome = step.form.doom != 0 ? meet_doom(step, 0) : outcome;
    if (step.reduces) {
      outcome |= certain(outcome) ? 0 : contents_.causes(step.to);
      contents_.compute(step, step.salt);
    }
    if (step.reduces || step.form.doom != 0) {
      contents_.mark(step.to, outcome);
    }
    return outcome;
  }

  /// `forced` skips the task. Returns what waiting for it may throw.
  Causes run_task(const Step& step, Scope& scope, Causes forced, bool replayed) {
    if (step.action == Action::replay) {
      return replay(step, scope, forced);
    }
    for (const Slice& slice : {step.from, step.table, step.to}) {
      contents_.use(slice);
    }
    Causes outcome = contents_.causes(step.from) | risk(step, replayed);
    outcome |= step.action != Action::call ? contents_.causes(step.table) : 0;  // that is lazy
    for (const Word earlier : step.after) {
      outcome |= scope.outcomes.contains(earlier) ? scope.outcomes[earlier] : 0;
    }
    if (step.action == Action::detour) {
      scope.outcomes[step.id + 1] = outcome;  // of its first half
    }
    // A reduction works on copies, so it runs, and may throw, before its target is looked at.
    const bool throws = step.form.doom != 0 && step.rows != 0;
    const bool runs_first = step.reduces && (throws || step.action == Action::call);
    outcome |= step.form.keeps != 0 && !runs_first ? contents_.causes(step.to) : 0;
    outcome = forced != 0 ? forced : outcome;
    if (step.action == Action::call) {
      turns_[step.id] += replayed && forced != 0 ? 0 : 1;
      return run_call(step, outcome);
    }
    if (!certain(outcome)) {
      contents_.compute(step, step.shared_param ? scope.param : step.salt);
      outcome = throws ? meet_doom(step, outcome) : outcome;
    }
    contents_.mark(step.to, outcome);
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
    return outcome | forced;
  }

  void submit(const Step& step, Scope& scope) {
    const Sight& sight = next_sight(step.id);
    scope.param = step.action == Action::replay ? step.salt : scope.param;
    if (step.rounds != 0) {
      wrap(step, scope);
    }
    if (step.action == Action::detour && step.from.count != 0) {
      scope.unawaited.insert(step.id + 1);
    }
    if (sight.thrown != 0) {
      check_thrown(step.id, sight.thrown, step.where >= Where::device ? risk(step, false) : 0);
      scope.outcomes[step.id + 1] = by_fault;
      for (const Slice& slice : {step.from, step.table, step.to}) {
        contents_.use(slice);
        unwind(slice);
      }
      return;
    }
    may_report_ |= sight.cancelled ? by_cancel : 0;
    must_report_ |= sight.cancelled ? by_cancel : 0;
    scope.outcomes[step.id] =
        run_task(step, scope, sight.cancelled ? by_cancel | surely : 0, false);
    const Footprint data = footprint(step, scope.graphs);
    if (!(step.action == Action::detour ? data.written : data.all()).empty()) {
      scope.unawaited.insert(step.id);
    }
    if (kind_of(step.to) == Region::cuda_loose) {
      contents_.drop_all_marks(step.to);
    }
  }

  void record(const Step& step, Scope& scope) {
    for (const Step& task : step.body) {
      if (task.action != Action::replay) {
        wrap(task, scope);
      }
    }
    scope.graphs[step.id] = &step;
  }

  void view(const Step& step, Scope& scope) {
    const Slice& slice = step.action == Action::write ? step.to : step.from;
    wrap(step, scope);
    contents_.use(slice);
    const Sight& sight = next_sight(step.id);
    check_thrown(step.id, sight.thrown, contents_.causes(slice));
    if (sight.thrown == 0) {
      compare(step.id, slice, sight.words, 0);
      touch_up(contents_.words(step.to), step.salt);
      // Another thread may have met a mark before it was dropped.
      contents_.mark(in_threads_ ? step.to : slice, 0);
    } else {
      unwind(step.to);
    }
    reclaim(step);
    run(step.body, scope);
    reclaim(step);
  }

  void release(const Step& step, const Scope& scope) {
    wrap(step, scope);
    const Sight& sight = next_sight(step.id);
    const bool silent = step.action == Action::borrow;
    check_thrown(step.id, sight.thrown, silent ? 0 : contents_.causes(step.to));
    take_over(step, sight, silent || sight.thrown != 0 ? ~Causes{0} : 0);
    if (silent) {
      contents_.drop_marks(step.to, heard_);
    } else {
      contents_.drop_all_marks(step.to);
    }
    reclaim(step);
  }

  void await(const Step& step, Scope& scope) {
    const Causes thrown = next_sight(step.id).thrown;
    check_thrown(step.id, thrown, scope.outcomes[step.subject]);
    scope.outcomes[step.subject] = thrown != 0 ? thrown | surely : 0;
    scope.unawaited.erase(step.subject);
    reclaim(step);
  }

  void wait(const Step& step) {
    const Sight& sight = next_sight(step.id);
    const Causes surplus = sight.thrown & ~may_report_ & ~(faults_ != Faults::none ? by_fault : 0);
    expect(surplus == 0, step.id, "reports failures that did not occur: ", std::hex, surplus);
    expect((must_report_ & ~reported_) == 0, step.id, "leaves failures unreported: ", std::hex,
           must_report_ & ~reported_);
    may_report_ = must_report_ = 0;
    reported_ &= by_fault;
    heard_.certainly = hearings_[0].occurred;
    take_over(step, sight, reported_ != 0 ? ~Causes{0} : ~by_fault);
    for (const Slice& slice : step.owned) {
      contents_.drop_all_marks(slice);
    }
  }

  /// They share only what they read, but any of them may be the first to wrap that or hear of it.
  void run_threads(const Step& step) {
    heard_.possibly |= hearings_[0].occurred | by_fault;
    for (Word region = 0; region < program_.regions.size(); ++region) {
      contents_.use({region, 0, program_.words});
    }
    const Causes before = heard_.certainly;
    Causes after = 0;
    in_threads_ = true;
    for (const Step& thread : step.body) {
      Scope own;
      run(thread.body, own);
      after |= heard_.certainly;
      heard_.certainly &= before;
    }
    in_threads_ = false;
    heard_.certainly |= after & ~hearings_[0].repeated;
  }

  void run(const std::vector<Step>& steps, Scope& scope) {
    for (const Step& step : steps) {
      if (step.action <= Action::replay) {
        submit(step, scope);
      } else if (step.action == Action::record) {
        record(step, scope);
      } else if (step.action == Action::prefetch) {
        wrap(step, scope);
      } else if (step.action == Action::read || step.action == Action::write) {
        view(step, scope);
      } else if (step.action == Action::release || step.action == Action::borrow) {
        release(step, scope);
      } else if (step.action == Action::rewrap && step.to.count != 0) {
        contents_.drop_all_marks({step.to.region, 0, program_.words});
      } else if (step.action == Action::await && scope.outcomes.contains(step.subject)) {
        await(step, scope);
      } else if (step.action == Action::reuse) {
        reclaim(step);
      } else if (step.action == Action::wait) {
        wait(step);
      } else if (step.action == Action::threads) {
        run_threads(step);
      }
    }
  }

  const Program& program_;
  const Log& log_;
  const Faults faults_;
  std::vector<std::size_t> used_;  ///< how many sights of each step
  std::vector<Word> turns_;        ///< how often each call has come up
  Contents contents_;
  std::vector<Hearing> hearings_{1};  ///< of the whole program, and of each task under way
  Heard heard_;
  Causes may_report_ = 0;  ///< at the next wait
  Causes must_report_ = 0;
  Causes reported_ = 0;  ///< since the last wait
  bool in_threads_ = false;
};

}  // namespace

std::string judge(const Program& program, const Log& log, Faults faults) {
  try {
    Interpreter(program, log, faults).run();
    return {};
  } catch (const Difference& difference) {
    return difference.text;
  }
}

}  // namespace ceria::model
