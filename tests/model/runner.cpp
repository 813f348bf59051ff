#include "tests/model/runner.hpp"

#include "tests/model/ledger.hpp"
#include "tests/model/regions.hpp"

#include <atomic>
#include <mutex>
#include <thread>

namespace ceria::model {
namespace {

using Words = std::span<Word>;
using Inputs = std::span<const Word>;

/// A graph, followed by a task that counts `left` down.
struct Loop {
  Graph round;
  Buffer<Word> left;
};

/// What a thread or a running task has made.
struct Handles {
  std::map<Word, Task> tasks;
  std::map<Word, Graph> graphs;
  std::map<Word, Loop> loops;
  Recordings recordings;
  Param<Word> param;
  bool recording = false;
  bool in_task = false;
};

/// One of the two is open, or neither.
struct Views {
  View<const Word> reading;
  View<Word> writing;
};

/// With the last task of a recording, if that is on a device: the loop may then be one batch.
Where place_for_count(const Step& record) {
  return !record.body.empty() && record.body.back().where >= Where::device
             ? record.body.back().where
             : Where::any;
}

class Runner {
 public:
  Runner(Rig& rig, const Program& program, Run& result)
      : rig_(rig), result_(result), ledger_(program), regions_(rig, program), turns_(program.ids) {}

  void run(const std::vector<Step>& steps, Handles& handles) {
    for (const Step& step : steps) {
      if (step.action <= Action::replay) {
        submit(step, handles);
      } else {
        run(step, handles);
      }
    }
  }

 private:
  Buffer<Word> buffer(const Step& step, const Slice& slice) { return regions_.buffer(step, slice); }

  void note(Word id, Sight sight) {
    const std::lock_guard lock(mutex_);
    result_.log[id].push_back(std::move(sight));
  }

  Causes thrown_by(const Step& step, const std::function<void()>& action) {
    try {
      action();
      return 0;
    } catch (const Doom& thrown) {
      return by_doom(thrown.doom);
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code == ErrorCode::cancelled) {
        return by_cancel;
      }
      const bool fault = code == ErrorCode::device_lost || code == ErrorCode::device_error ||
                         code == ErrorCode::out_of_memory;
      const std::lock_guard lock(mutex_);
      result_.surprises += "\nstep #" + std::to_string(step.id) + " caught: " + error.what();
      return fault ? by_fault : ~Causes{0};
    }
  }

  template <class Body>
  TaskBuilder<Body> builder(Body body, const Step& step, const Handles& handles) {
    constexpr std::array targets{Target::any, Target::cpu, Target::io, Target::device};
    TaskBuilder<Body> task = manager_.create_task(body);
    if (step.where <= Where::device) {
      task.on(targets.at(static_cast<std::size_t>(step.where)));
    } else {
      task.on(step.where == Where::first_device ? manager_.devices().front()
                                                : manager_.devices().back());
    }
    for (const Word earlier : step.after) {
      if (handles.tasks.contains(earlier)) {
        task.wait_for(handles.tasks.at(earlier));
      }
    }
    task.priority(step.priority).name("#" + std::to_string(step.id));
    return task;
  }

  void run_call(const Step& step, Word turn, Inputs from, Words to) {
    note(step.id + 1, {.turn = turn});
    for (Word i = 0; i < step.rows; ++i) {
      if (step.reduces) {
        add_term(to[i % step.form.count], scramble(from[i], step.salt), step.form);
      } else {
        blend_at(i, from.data(), to.data(), step.form, step.salt);
      }
    }
    Handles children;
    children.in_task = true;
    run(step.body, children);
    if (step.joins) {
      Causes thrown = 0;
      for (const auto& child : children.tasks) {
        thrown |= thrown_by(step, [&] { child.second.wait(); });
      }
      note(step.id + 1, {thrown});
      touch_up(step.reduces ? Words() : to, step.salt);
    }
    meet_doom(step.form);
  }

  /// A recorded call cannot tell in which rounds it was skipped. So a task that never is skipped
  /// counts for it, in a word that orders nothing else.
  Buffer<Word> count_turns(const Step& step) {
    Buffer<Word> word = manager_.allocate<Word>(step.counted ? 1 : 0);
    if (step.counted) {
      manager_.spawn([this, &step](Words turn) { turn[0] = ++turns_[step.id]; }, discard(word));
    }
    return word;
  }

  template <class Written>
  Task spawn_call(const Step& step, Handles& handles, const Written& to) {
    const auto from = in(buffer(step, step.from));
    const auto counter = in(count_turns(step));
    const Word turn = step.counted ? 0 : ++turns_[step.id];
    const auto body = [this, &step, turn](Inputs a, Words b, Inputs counted) {
      run_call(step, counted.empty() ? turn : counted[0], a, b);
    };
    if (step.pieces != 0) {
      std::vector<Buffer<Word>> pieces;
      for (Word piece = 0; piece < step.pieces; ++piece) {
        const Word begin = step.form.other * piece / step.pieces;
        pieces.push_back(
            from.buffer.slice(begin, step.form.other * (piece + 1) / step.pieces - begin));
      }
      const auto listed = [body](std::span<const Inputs> a, const auto& /*table*/, Words b,
                                 Inputs counted) {
        body({a.front().data(), a.back().data() + a.back().size()}, b, counted);
      };
      return builder(listed, step, handles)
          .spawn(in(pieces), lazy_in(buffer(step, step.table)), to, counter);
    }
    const bool plain = step.where == Where::any && step.priority == 0 && step.after.empty();
    return plain ? manager_.spawn(body, from, to, counter)
                 : builder(body, step, handles).spawn(from, to, counter);
  }

  template <class Written>
  Task spawn(const Step& step, Handles& handles, Written to) {
    const Form& form = step.form;
    const Param<Word> salt = step.shared_param ? handles.param : Param<Word>(step.salt);
    auto from = in(buffer(step, step.from));
    from.split = step.split;
    if (step.action == Action::call) {
      return spawn_call(step, handles, to);
    }
    if (step.action == Action::stencil) {
      from.options.halo = form.halo;
      to.split = step.split;
      const Range range = form.flat != 0 ? Range{step.rows} : Range{form.width, step.rows};
      const Word beyond = step.from.count / form.width - step.rows;
      auto task = builder(rig_.kernels_for(step).stencil, step, handles);
      const auto table = in(buffer(step, step.table));
      return step.split ? task.iterate(range, from, table, to, form, salt, piece_size, piece_offset,
                                       piece_halo_front, piece_halo_back)
                        : task.iterate(range, in(std::vector{from.buffer, table.buffer}), to, form,
                                       salt, step.rows, 0, 0, beyond);
    }
    auto task = builder(rig_.kernels_for(step).blend, step, handles);
    if (step.action == Action::detour) {
      const Buffer<Word> middle = manager_.allocate<Word>(form.other, Usage::scratch);
      handles.tasks[step.id + 1] =
          task.iterate(form.other, from, discard(middle), first_half(form), salt);
      from.buffer = middle;
    }
    const auto with = [&](const auto& range) {
      return step.late_salt
                 ? task.iterate(range, from, to, form, value_of(buffer(step, step.table)))
                 : task.iterate(range, from, to, form, salt);
    };
    return step.up_to ? with(up_to(step.to.count, manager_.wrap(std::span(&step.rows, 1))))
                      : with(Range{step.rows});
  }

  Task spawn_reduction(const Step& step, Handles& handles) {
    const auto to = reduce(buffer(step, step.to), static_cast<Reduction>(step.form.reduction));
    if (step.action == Action::call) {
      return spawn_call(step, handles, to);
    }
    auto from = in(buffer(step, step.from));
    from.split = step.split;
    return builder(rig_.kernels_for(step).total, step, handles)
        .iterate(step.rows, from, to, step.form,
                 step.shared_param ? handles.param : Param<Word>(step.salt), piece_size,
                 piece_offset);
  }

  Task start(const Step& step, Handles& handles) {
    if (step.action == Action::replay) {
      if (!handles.recording) {
        handles.param.set(step.salt);
      }
      if (const auto loop = handles.loops.find(step.subject);
          step.loops && loop != handles.loops.end()) {
        // Either the flag ends it, or the limit.
        const bool by_flag = step.salt % 3 != 0;
        manager_.fill(loop->second.left, step.rounds + (by_flag ? 0 : 5));
        return loop->second.round.replay_while(loop->second.left, by_flag ? SIZE_MAX : step.rounds);
      }
      const auto graph = handles.graphs.find(step.subject);
      return graph != handles.graphs.end() ? graph->second.replay(step.rounds) : Task();
    }
    if (step.reduces) {
      return spawn_reduction(step, handles);
    }
    const Buffer<Word> to = buffer(step, step.to);
    if (step.action == Action::fill) {
      return manager_.fill(to, step.salt);
    }
    if (step.action == Action::copy) {
      return manager_.copy(buffer(step, step.from), to);
    }
    if (step.form.keeps != 0) {
      return spawn(step, handles, inout(to));
    }
    return step.discards ? spawn(step, handles, discard(to)) : spawn(step, handles, out(to));
  }

  void submit(const Step& step, Handles& handles) {
    Sight sight;
    sight.thrown = thrown_by(step, [&] {
      const Task task = start(step, handles);
      sight.cancelled = step.cancels && task.cancel();
      handles.tasks[step.id] = task;
    });
    if (!handles.recording && !handles.in_task) {
      ledger_.add_task(step, handles.recordings, sight);
    }
    if (!handles.recording || sight.thrown != 0) {
      note(step.id, std::move(sight));
    }
  }

  /// Takes over all the loose memory that the rules say is back by now.
  void reclaim(const Step& step) {
    if (!step.owned.empty()) {
      Sight sight;
      for (const Slice& slice : ledger_.handed_back(step.owned)) {
        regions_.take_over(slice, step.salt, sight);
      }
      note(step.id + 1, std::move(sight));
    }
  }

  /// The words are looked at last, so that a later task which did not wait shows.
  void end_view(const Step& step, Views views, Causes thrown) {
    Sight sight{thrown};
    sight.words.assign(views.reading.begin(), views.reading.end());
    sight.words.insert(sight.words.end(), views.writing.begin(), views.writing.end());
    touch_up(views.writing, step.salt);
    note(step.id, std::move(sight));
  }

  void move_view(const Step& step, Views views) {
    auto end = [this, &step,
                kept = regions_.keep(step.action == Action::read ? step.from : step.to),
                moved = std::move(views)]() mutable {
      std::this_thread::sleep_for(std::chrono::microseconds(step.salt % 200));
      end_view(step, std::move(moved), 0);
      kept.reset();
    };
    if (step.manner == Manner::by_task) {
      manager_.spawn(std::move(end));
    } else {
      const std::lock_guard lock(mutex_);
      viewers_.emplace_back(std::move(end));
    }
  }

  void view(const Step& step, Handles& handles) {
    Views views;
    // Only a write's handle is destroyed by an exception, since other threads may share a read.
    Buffer<Word> readable = buffer(step, step.from);
    const Causes thrown = thrown_by(step, [&] {
      if (step.action == Action::read) {
        views.reading = readable.read();
      } else {
        views.writing = buffer(step, step.to).write();
      }
    });
    readable = {};
    if (!handles.in_task) {
      ledger_.open(step);
    }
    reclaim(step);
    run(step.body, handles);
    if (step.manner != Manner::directly && !(views.reading.empty() && views.writing.empty())) {
      move_view(step, std::move(views));
    } else {
      end_view(step, std::move(views), thrown);
      ledger_.learn_end(step.id);
    }
    reclaim(step);
  }

  void release(const Step& step) {
    Sight sight{thrown_by(step, [&] {
      if (step.action == Action::release) {
        buffer(step, step.to).release();
      } else {
        const Buffer<Word> borrowed = manager_.borrow(regions_.memory(step.to));
      }
    })};
    regions_.take_over(step.to, step.salt, sight);
    note(step.id, std::move(sight));
    ledger_.open(step);
    ledger_.learn_end(step.id);
    reclaim(step);
  }

  void await(const Step& step, const Task& task) {
    bool learnt = false;
    const auto learn = [&] {
      if (!std::exchange(learnt, true)) {
        ledger_.learn_end(step.subject);
        reclaim(step);
      }
    };
    if (step.manner == Manner::by_polling) {
      while (!task.done()) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
      learn();
    }
    const Task awaited =
        step.manner == Manner::by_task ? manager_.create_task(learn).wait_for(task).spawn() : task;
    note(step.id, {thrown_by(step, [&] { awaited.wait(); })});
    learn();
  }

  void wait(const Step& step) {
    const std::size_t earlier = ledger_.size();
    Sight sight;
    while (const Causes thrown = thrown_by(step, [&] { manager_.wait(); })) {
      sight.thrown |= thrown;
    }
    ledger_.learn_all(earlier);
    for (const Slice& slice : step.owned) {
      regions_.take_over(slice, step.salt, sight);
    }
    note(step.id, std::move(sight));
  }

  void run(const Step& step, Handles& handles) {
    if (step.action == Action::record) {
      Handles inner{{}, handles.graphs, handles.loops, {}, handles.param, true};
      handles.graphs[step.id] = manager_.record([&] { run(step.body, inner); });
      handles.recordings[step.id] = &step;
      if (step.loops) {
        Loop& loop = handles.loops[step.id] = {{}, manager_.allocate<Word>(1)};
        loop.round = manager_.record([&] {
          handles.graphs[step.id].replay();
          Step counting;
          counting.where = place_for_count(step);
          builder(rig_.kernels_for(step).count_down, counting, handles).spawn(loop.left);
        });
      }
    } else if (step.action == Action::prefetch) {
      buffer(step, step.from).prefetch();
    } else if (step.action == Action::read || step.action == Action::write) {
      view(step, handles);
    } else if (step.action == Action::release || step.action == Action::borrow) {
      release(step);
    } else if (step.action == Action::rewrap) {
      regions_.wrap(step.to);
    } else if (step.action == Action::await && handles.tasks.contains(step.subject)) {
      await(step, handles.tasks.at(step.subject));
    } else if (step.action == Action::reuse) {
      reclaim(step);
    } else if (step.action == Action::wait) {
      wait(step);
    } else if (step.action == Action::threads) {
      std::vector<std::jthread> threads;
      for (const Step& thread : step.body) {
        threads.emplace_back([&] {
          Handles own;
          run(thread.body, own);
        });
      }
    }
  }

  Rig& rig_;
  TaskManager& manager_ = rig_.manager;
  Run& result_;
  Ledger ledger_;
  Regions regions_;
  std::vector<std::atomic<Word>> turns_;  ///< by step
  std::mutex mutex_;                      ///< guards `result_` and `viewers_`
  std::vector<std::jthread> viewers_;     ///< that views were moved to
};

}  // namespace

Run run_program(Rig& rig, const Program& program) {
  Run result{Log(program.ids), {}};
  {
    Runner runner(rig, program, result);
    Handles handles;
    runner.run(program.steps, handles);
    runner.run(program.closing, handles);
  }
  return result;
}

}  // namespace ceria::model
