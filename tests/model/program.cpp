#include "tests/model/program.hpp"

#include <functional>
#include <ostream>
#include <random>

namespace ceria::model {
namespace {

/// What the steps of one thread, task or recording may do.
struct Context {
  std::vector<Slice> writable;
  std::vector<Slice> readable;
  bool may_block = true;
  bool may_wait_for_all = false;
  bool recording = false;
  int depth = 0;
  std::vector<Slice> used{};
  std::vector<Word> tasks{};
  std::vector<Word> graphs{};
};

class Generator {
 public:
  Generator(std::uint64_t seed, const Shape& shape) : random_(seed), shape_(shape) {}

  Program make() {
    program_.words = shape_.words;
    Context top;
    top.may_wait_for_all = true;
    for (Word region = 0, count = 1 + below(4); region < count || region < 2; ++region) {
      program_.wrapped.push_back(chance(50));
      top.writable.push_back({region, 0, shape_.words});
    }
    top.readable = top.writable;
    fallible_ = !shape_.for_faults && chance(35);
    favourite_ = static_cast<Where>(below(6));
    program_.steps = make_steps(top, shape_.steps);
    program_.closing.push_back(make_wait(top));
    // One spoiled word hides all that a view covers.
    const Word parts = fallible_ || shape_.for_faults ? 4 : 1;
    for (const Slice& region : top.readable) {
      for (Word part = 0; part < parts && !program_.wrapped[region.region]; ++part) {
        program_.closing.push_back(blank(Action::read));
        program_.closing.back().from = {region.region, part * region.count / parts,
                                        region.count / parts};
      }
    }
    return std::move(program_);
  }

 private:
  Word below(std::size_t limit) { return static_cast<Word>(random_() % limit); }
  bool chance(Word percent) { return below(100) < percent; }
  template <class T>
  T any_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Step blank(Action action) {
    Step step;
    step.action = action;
    step.id = program_.ids;
    program_.ids += 2;
    step.salt = static_cast<Word>(random_());
    return step;
  }

  /// Often one that was used before, or one on a coarse grid, since those share device memory.
  Slice slice_in(const std::vector<Slice>& windows, Context& context) {
    if (!context.used.empty() && chance(40)) {
      const Slice old = any_of(context.used);
      if (std::any_of(windows.begin(), windows.end(), [&](const Slice& window) {
            return window.region == old.region && window.offset <= old.offset &&
                   old.offset + old.count <= window.offset + window.count;
          })) {
        return old;
      }
    }
    Slice slice = any_of(windows);
    if (const Word unit = chance(60) ? shape_.words / 8 : 1; slice.count >= unit && chance(80)) {
      const Word first = below(slice.count / unit);
      slice.count = chance(3) ? 0 : (1 + below(slice.count / unit - first)) * unit;
      slice.offset += first * unit;
    }
    context.used.push_back(slice);
    return slice;
  }

  /// A slice to read beside `to`; empty if none is found.
  Slice slice_beside(const Slice& to, bool may_be_same, Context& context) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Slice slice = slice_in(context.readable, context);
      if (!slice.overlaps(to) || (may_be_same && slice == to)) {
        return slice;
      }
    }
    return {to.region, to.offset, 0};
  }

  void shape_stencil(Step& step, Context& context) {
    Form& form = step.form;
    step.table = slice_beside(step.to, false, context);
    form.other = step.table.count;
    form.flat = chance(50) ? 1 : 0;
    form.width = form.flat != 0 ? 1 : any_of<Word>({1, 3, 8, 32}) * (1 + shape_.words / 32768);
    form.halo = any_of<Word>({0, 1, 1, 2, 40});
    step.rows = std::min(step.to.count, step.from.count) / form.width;
    step.to.count = step.rows * form.width;
    const Word known = std::min(step.from.count / form.width, step.rows + form.halo);
    step.from.count = step.rows != 0 ? known * form.width : 0;
  }

  void add_children(Step& step, const Context& outer) {
    Context inner{{step.to}, {step.to, step.from, step.table}};
    inner.depth = outer.depth + 1;
    step.body = make_steps(inner, 1 + below(5));
    step.joins = chance(40);
  }

  Step make_task(Action action, Context& context) {
    Step step = blank(action);
    step.to = slice_in(context.writable, context);
    if (action != Action::fill) {
      step.from = slice_beside(step.to, action <= Action::blend, context);
    }
    step.rows = action == Action::blend && chance(3) ? 0 : step.to.count;
    step.form.other = step.from.count;
    step.form.keeps = action != Action::fill && chance(65) ? 1 : 0;
    if (action == Action::stencil) {
      shape_stencil(step, context);
    } else if (action == Action::total) {
      step.to.count = chance(70) ? std::min(step.to.count, 1 + below(8)) : step.to.count;
      step.rows = step.to.count != 0 ? step.from.count : 0;
      step.from.count = step.rows;
      step.form.keeps = 1;
      step.form.reduction = below(3);
    }
    step.form.count = step.to.count;
    step.split = (action == Action::stencil || action == Action::total) && chance(75);
    step.shared_param = action != Action::call && action != Action::fill && chance(30);
    if (action != Action::fill) {
      choose_options(step, context);
    }
    if (action == Action::call && step.from != step.to && chance(35)) {
      step.pieces = any_of<Word>({1, 2, 5, 70});
      step.table = slice_beside(step.to, false, context);
    }
    if (action == Action::call && step.to.count != 0 && context.depth < 3 && chance(45)) {
      add_children(step, context);
    }
    step.cancels = fallible_ && !context.recording && chance(context.may_block ? 6 : 20);
    context.tasks.push_back(step.id);
    return step;
  }

  void choose_options(Step& step, const Context& context) {
    const bool doomed = fallible_ && step.action != Action::detour && chance(8);
    step.form.doom = doomed ? step.id + 1 : 0;
    step.where = chance(50) ? favourite_ : static_cast<Where>(below(6));
    if (doomed || step.action == Action::call) {
      step.where = chance(10) ? Where::io : doomed ? Where::cpu : Where::any;
    } else if ((step.where == Where::io && chance(80)) ||
               (step.where >= Where::device &&
                (!shape_.devices || (shape_.for_faults && context.recording)))) {
      step.where = Where::any;
    }
    step.priority = chance(15) ? static_cast<int>(below(5)) - 2 : 0;
    while (!context.tasks.empty() && chance(15)) {
      step.after.push_back(any_of(context.tasks));
    }
  }

  Step make_wait(const Context& context) {
    Step step = blank(Action::wait);
    std::copy_if(context.writable.begin(), context.writable.end(), std::back_inserter(step.owned),
                 [&](const Slice& slice) { return program_.wrapped[slice.region]; });
    return step;
  }

  Step make_record(Context& context) {
    Step step = blank(Action::record);
    Context inner = context;
    inner.may_block = false;
    inner.recording = true;
    inner.tasks.clear();
    ++inner.depth;
    step.body = make_steps(inner, 1 + below(5));
    context.graphs.push_back(step.id);
    return step;
  }

  Step make_replay(Context& context) {
    Step step = blank(Action::replay);
    step.subject = chance(60) ? context.graphs.back() : any_of(context.graphs);
    step.rounds = context.depth == 0 && shape_.words < 1024 && !shape_.for_faults && chance(3)
                      ? below(140)
                      : 1 + below(context.recording ? 2 : 4);
    if (!context.recording) {
      step.cancels = fallible_ && chance(6);
      context.tasks.push_back(step.id);
    }
    return step;
  }

  Step make_view(Context& context) {
    const bool writes = chance(50);
    Step step = blank(writes ? Action::write : Action::read);
    (writes ? step.to : step.from) =
        slice_in(writes ? context.writable : context.readable, context);
    if (chance(40)) {
      context.may_block = false;
      step.body = make_steps(context, 1 + below(5));
      context.may_block = true;
    }
    return step;
  }

  /// Each thread has its own part of each region, and all may read one more part.
  Step make_threads(const Context& outer) {
    Step step = blank(Action::threads);
    const Word count = 2 + below(2);
    const Word size = shape_.words / 4 - (chance(50) ? 0 : below(7));
    for (Word index = 0; index < count; ++index) {
      Context inner;
      inner.depth = 1;
      // Which thread hears of a failure, and when its marks go, would be a race.
      inner.may_wait_for_all = !fallible_ && !shape_.for_faults;
      for (const Slice& region : outer.writable) {
        inner.writable.push_back({region.region, index * size, size});
        inner.readable.push_back(inner.writable.back());
        inner.readable.push_back({region.region, count * size, size});
      }
      step.body.push_back(blank(Action::thread));
      in_thread_ = true;
      step.body.back().body = make_steps(inner, 1 + below(10));
    }
    in_thread_ = false;
    return step;
  }

  Step make_blocking(Context& context) {
    const Word pick = below(100);
    if (pick < 20 && !context.tasks.empty()) {
      Step step = blank(Action::await);
      step.subject = any_of(context.tasks);
      return step;
    }
    if (pick >= 20 && pick < 35 && context.depth == (in_thread_ ? 1 : 0)) {
      Step step = blank(chance(70) ? Action::release : Action::borrow);
      step.to = slice_in(context.writable, context);
      step.action = program_.wrapped[step.to.region] ? step.action : Action::release;
      return step;
    }
    if (pick >= 35 && pick < 47 && context.may_wait_for_all) {
      return make_wait(context);
    }
    return pick >= 92 && context.depth == 0 ? make_threads(context) : make_view(context);
  }

  Step make_step(Context& context) {
    const Word pick = below(100);
    if (pick < 20 && context.may_block) {
      return make_blocking(context);
    }
    if (pick >= 20 && pick < 25 && !context.recording && context.depth < 3) {
      return make_record(context);
    }
    if (pick >= 25 && pick < (context.recording ? 28 : 40) && !context.graphs.empty()) {
      return make_replay(context);
    }
    if (pick == 40 || pick == 41) {
      Step step = blank(Action::prefetch);
      step.from = slice_in(context.readable, context);
      return step;
    }
    using enum Action;
    const auto action = any_of<Action>({call, call, call, blend, blend, blend, blend, blend,
                                        stencil, stencil, stencil, total, total, fill, detour});
    return make_task(action == call && context.recording && shape_.for_faults ? blend : action,
                     context);
  }

  std::vector<Step> make_steps(Context& context, std::size_t count) {
    std::vector<Step> steps;
    while (steps.size() < count) {
      steps.push_back(make_step(context));
      if (const Step& total = steps.back(); total.action == Action::total && chance(50)) {
        Step fill = blank(Action::fill);
        fill.to = total.to;
        fill.rows = fill.to.count;
        fill.salt = chance(25) ? fill.salt : total.form.reduction == 1 ? ~Word{0} : 0;
        steps.insert(steps.end() - 1 - (steps.size() > 1 && chance(25) ? 1 : 0), fill);
      }
    }
    return steps;
  }

  std::mt19937_64 random_;
  const Shape shape_;
  Program program_;
  bool fallible_ = false;
  bool in_thread_ = false;
  Where favourite_ = Where::any;
};

/// Calls `found` with each simpler form of `steps` in place, and leaves them as they were.
void simplify(std::vector<Step>& steps, const std::function<void()>& found) {
  const std::vector<Step> whole = steps;
  for (std::size_t length = whole.size(); length != 0; length /= 2) {
    for (std::size_t first = 0; first + length <= whole.size(); first += length) {
      steps.erase(steps.begin() + first, steps.begin() + first + length);
      found();
      steps = whole;
    }
  }
  for (Step& step : steps) {
    const auto attempt = [&]<class T>(T& field, const T& simplest) {
      if (const T before = field; before != simplest) {
        field = simplest;
        found();
        field = before;
      }
    };
    simplify(step.body, found);
    attempt(step.after, {});
    attempt(step.priority, 0);
    attempt(step.rounds, std::min(step.rounds, step.rounds / 2 + step.rounds % 2));
    for (bool* option : {&step.split, &step.shared_param, &step.cancels, &step.joins}) {
      attempt(*option, false);
    }
  }
}

void print(std::ostream& out, const std::vector<Step>& steps, const std::string& indent) {
  constexpr std::array places{"", " on cpu", " on io", " on device", " on first", " on last"};
  for (const Step& step : steps) {
    out << indent << '#' << step.id << ' ' << action_names.at(static_cast<int>(step.action));
    for (const auto& [name, slice] : {std::pair{" in ", step.from},
                                      {" table ", step.table},
                                      {step.form.keeps != 0 ? " inout " : " out ", step.to}}) {
      if (slice != Slice{}) {
        out << name << 'r' << slice.region << '[' << slice.offset << '+' << slice.count << ']';
      }
    }
    if (step.action >= Action::blend && step.action <= Action::total) {
      out << " rows " << step.rows << " halo " << step.form.halo;
    } else if (step.action == Action::replay || step.action == Action::await) {
      out << " #" << step.subject << " x" << step.rounds;
    }
    for (const Word earlier : step.after) {
      out << " after #" << earlier;
    }
    out << places.at(static_cast<int>(step.where)) << (step.split ? " split" : "")
        << (step.priority != 0 ? " priority " + std::to_string(step.priority) : "")
        << (step.pieces != 0 ? " listed " + std::to_string(step.pieces) : "")
        << (step.shared_param ? " param" : "") << (step.form.doom != 0 ? " throws" : "")
        << (step.cancels ? " cancel" : "") << (step.joins ? " joins" : "") << '\n';
    print(out, step.body, indent + "  ");
  }
}

}  // namespace

Program make_program(std::uint64_t seed, const Shape& shape) {
  return Generator(seed, shape).make();
}

std::vector<Program> simpler_programs(const Program& program) {
  std::vector<Program> simpler;
  Program draft = program;
  simplify(draft.steps, [&] { simpler.push_back(draft); });
  return simpler;
}

std::ostream& operator<<(std::ostream& out, const Program& program) {
  out << "regions of " << program.words << " words:";
  for (const bool wrapped : program.wrapped) {
    out << (wrapped ? " wrapped" : " allocated");
  }
  out << '\n';
  print(out, program.steps, "");
  print(out, program.closing, "");
  return out;
}

}  // namespace ceria::model
