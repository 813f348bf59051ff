#include "tests/model/program.hpp"

#include <random>

namespace ceria::model {
namespace {

/// What the steps of one thread, task or recording may do.
struct Context {
  std::vector<Slice> writable;
  std::vector<Slice> readable;
  bool may_block = true;
  bool may_wait_for_all = false;
  bool may_move_views = true;
  bool recording = false;
  int depth = 0;
  std::vector<Slice> owned{};  ///< of the program's own memory; a task has none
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
      program_.regions.push_back(make_region(region));
      top.writable.push_back({region, 0, shape_.words});
      if (program_.regions.back() != Region::allocated) {
        top.owned.push_back(top.writable.back());
      }
    }
    top.readable = top.writable;
    fallible_ = !shape_.for_faults && chance(40);
    favourite_ = static_cast<Where>(below(6));
    program_.steps = make_steps(top, shape_.steps);
    program_.closing.push_back(make_wait(top));
    for (const Word task : fallible_ ? top.tasks : std::vector<Word>()) {
      program_.closing.push_back(blank(Action::await));
      program_.closing.back().subject = task;
    }
    // One spoiled word hides all that a view covers.
    const Word parts = fallible_ || shape_.for_faults ? 4 : 1;
    for (const Slice& region : top.readable) {
      for (Word part = 0; part < parts && kind_of(region) == Region::allocated; ++part) {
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

  Region make_region(Word index) {
    using enum Region;
    if (shape_.wrap_cuda && chance(30)) {
      return index == 0 || chance(40) ? cuda_held : cuda_loose;
    }
    return any_of<Region>({allocated, allocated, held, loose, loose});
  }

  [[nodiscard]] Region kind_of(const Slice& slice) const { return program_.regions[slice.region]; }

  /// Two `wrap_cuda`s that live at once must not overlap in part. So only the main thread makes
  /// temporary ones, and keeps none beyond its step: not in a view, a graph, or for children.
  [[nodiscard]] bool is_fleeting(const Slice& slice) const {
    return kind_of(slice) == Region::cuda_loose;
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
    step.joins = chance(40);
    inner.may_move_views = !step.joins;
    step.body = make_steps(inner, 1 + below(5));
  }

  Step make_task(Action action, Context& context) {
    Step step = blank(action);
    step.to = slice_in(context.writable, context);
    step.reduces = action == Action::total || (action == Action::call && chance(20));
    const bool built_in = action == Action::fill || action == Action::copy;
    if (action != Action::fill) {
      step.from = slice_beside(step.to, action <= Action::blend && !step.reduces, context);
    }
    if (action == Action::copy) {
      step.from.count = step.to.count = std::min(step.from.count, step.to.count);
    }
    step.rows = action == Action::blend && chance(3) ? 0 : step.to.count;
    step.form.other = step.from.count;
    step.form.keeps = step.reduces || (!built_in && chance(55)) ? 1 : 0;
    if (step.form.keeps == 0 && !built_in) {
      step.discards = chance(40);
      step.form.holes = chance(step.discards ? 15 : 60) ? any_of<Word>({1, 2, 7, 1000}) : 0;
    }
    if (action == Action::stencil) {
      shape_stencil(step, context);
    } else if (step.reduces) {
      step.to.count = chance(70) ? std::min(step.to.count, 1 + below(8)) : step.to.count;
      step.rows = step.to.count != 0 ? step.from.count : 0;
      step.from.count = step.rows;
      step.form.other = step.rows;
      step.form.reduction = below(3);
    }
    step.form.count = step.to.count;
    step.split = (action == Action::stencil || action == Action::total) && chance(75);
    step.shared_param = action != Action::call && !built_in && chance(30);
    if (action == Action::blend) {
      add_late_arguments(step, context);
    }
    if (!built_in) {
      choose_options(step, context);
    }
    // A task keeps the handle of a lazy argument, and a recorded one does so for its graph's life.
    const bool may_keep =
        action == Action::call && !is_fleeting(step.to) && !is_fleeting(step.from);
    if (may_keep && step.from != step.to && chance(35)) {
      step.pieces = any_of<Word>({1, 2, 5, 70});
      const Slice table = slice_beside(step.to, false, context);
      // A task keeps a handle to the `wrap_cuda` memory that it has as `lazy_in`.
      step.table = is_fleeting(table) ? Slice{step.to.region, 0, 0} : table;
    }
    if (may_keep && step.to.count != 0 && context.depth < 3 && chance(45)) {
      add_children(step, context);
    }
    step.counted = fallible_ && context.recording && action == Action::call;
    step.cancels = fallible_ && !context.recording && chance(context.may_block ? 6 : 20);
    context.tasks.push_back(step.id);
    return step;
  }

  void add_late_arguments(Step& step, Context& context) {
    if (const Slice table = slice_beside(step.to, false, context); table.count != 0 && chance(25)) {
      step.late_salt = true;
      step.table = {table.region, table.offset, 1};
    }
    if (step.rows != 0 && !step.discards && !step.from.overlaps(step.to) && chance(25)) {
      step.up_to = true;
      step.rows = step.form.count = chance(10) ? 0 : 1 + below(step.rows);
    }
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
    step.owned = context.owned;
    return step;
  }

  Step make_record(Context& context) {
    Step step = blank(Action::record);
    Context inner = context;
    inner.may_block = false;
    inner.recording = true;
    inner.tasks.clear();
    for (std::vector<Slice>* windows : {&inner.writable, &inner.readable}) {
      std::erase_if(*windows, [&](const Slice& window) { return is_fleeting(window); });
    }
    ++inner.depth;
    step.body = make_steps(inner, 1 + below(5));
    step.loops = !shape_.for_faults && chance(50);  // a fault would spoil the flag
    context.graphs.push_back(step.id);
    return step;
  }

  Step make_replay(Context& context) {
    Step step = blank(Action::replay);
    step.subject = chance(60) ? context.graphs.back() : any_of(context.graphs);
    step.rounds = context.depth == 0 && shape_.words < 1024 && !shape_.for_faults && chance(3)
                      ? below(140)
                      : 1 + below(context.recording ? 2 : 4);
    step.loops = step.rounds != 0 && chance(70);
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
    if (is_fleeting(writes ? step.to : step.from)) {
      return step;
    }
    if (context.may_move_views && chance(30)) {
      step.manner = chance(60) ? Manner::by_task : Manner::by_thread;
    }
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
        if (is_fleeting(region)) {
          continue;
        }
        inner.writable.push_back({region.region, index * size, size});
        // A `wrap_cuda` is handed back whole, and any other thread may take it again.
        if (kind_of(region) == Region::held || kind_of(region) == Region::loose) {
          inner.owned.push_back(inner.writable.back());
        }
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

  Step make_hand_back(Context& context) {
    Step step = blank(Action::release);
    step.to = slice_in(context.writable, context);
    const Region kind = kind_of(step.to);
    if (kind == Region::cuda_held && in_thread_) {
      return blank(Action::reuse);
    }
    if (kind == Region::cuda_held && chance(40)) {
      step.action = Action::rewrap;
    } else if (kind == Region::cuda_held) {
      step.to = {step.to.region, 0, shape_.words};
    } else if ((kind == Region::held || kind == Region::loose) && chance(40)) {
      step.action = Action::borrow;
    }
    return step;
  }

  Step make_blocking(Context& context) {
    const Word pick = below(100);
    const bool outside_tasks = context.depth == (in_thread_ ? 1 : 0);
    Step step;
    if (pick < 32 && !context.tasks.empty()) {
      step = blank(Action::await);
      step.subject = chance(50) ? context.tasks.back() : any_of(context.tasks);
      if (outside_tasks && chance(50)) {
        step.manner = chance(50) ? Manner::by_task : Manner::by_polling;
      }
    } else if (pick >= 32 && pick < 45 && outside_tasks) {
      step = make_hand_back(context);
    } else if (pick >= 45 && pick < 53 && context.may_wait_for_all) {
      return make_wait(context);
    } else if (pick >= 53 && pick < 57 && outside_tasks) {
      step = blank(Action::reuse);
    } else if (pick >= 94 && context.depth == 0) {
      return make_threads(context);
    } else {
      step = make_view(context);
    }
    std::ranges::copy_if(context.owned, std::back_inserter(step.owned),
                         [&](const Slice& slice) { return is_loose(kind_of(slice)); });
    return step;
  }

  Step make_step(Context& context) {
    const Word pick = below(100);
    if ((pick < 20 || pick >= 94) && context.may_block) {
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
    const auto action =
        any_of<Action>({call, call, call, blend, blend, blend, blend, blend, stencil, stencil,
                        stencil, total, total, fill, copy, detour});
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

}  // namespace

Program make_program(std::uint64_t seed, const Shape& shape) {
  return Generator(seed, shape).make();
}

}  // namespace ceria::model
