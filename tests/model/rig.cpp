#include "tests/model/rig.hpp"

#include <condition_variable>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

namespace ceria::model {
namespace {

using Words = std::span<Word>;
using Inputs = std::span<const Word>;

void meet_doom(const Form& form) {
  if (form.doom != 0) {
    throw Doom{form.doom};
  }
}

void blend_block(Block block, Inputs from, Words to, Form form, Word salt) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    blend_at(i, from.data(), to.data(), form, salt);
  }
  meet_doom(form);
}

void stencil_block(Block block, Inputs from, Inputs table, Words to, Form form, Word salt,
                   Word size, Word offset, Word front, Word back) {
  for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
    for (std::size_t x = block.begin[0]; x < block.end[0]; ++x) {
      stencil_at(form.flat != 0 ? 0 : x, form.flat != 0 ? x : y, from.data(), table.data(),
                 to.data(), form, salt, size, offset, front, back);
    }
  }
  meet_doom(form);
}

void total_block(Block block, Inputs from, Words totals, Form form, Word salt, Word /*size*/,
                 Word offset) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    add_term(totals[(offset + i) % form.count], scramble(from[i], salt), form);
  }
  meet_doom(form);
}

template <class T>
struct FakeParameter {
  static detail::Parameter describe() { return fake::value<T>(); }
  static T from(const fake::Call& call, std::size_t index) { return call.value<T>(index); }
};
template <class T>
struct FakeParameter<std::span<T>> {
  static detail::Parameter describe() { return fake::buffer<T>(); }
  static auto from(const fake::Call& call, std::size_t index) { return call.buffer<T>(index); }
};

template <class... Parameters>
void teach(const fake::Device& device, const char* name, void (*body)(Block, Parameters...)) {
  device.add_kernel(name, {FakeParameter<Parameters>::describe()...}, [=](const fake::Call& call) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      body({.end = call.range.extent}, FakeParameter<Parameters>::from(call, Index)...);
    }
    (std::index_sequence_for<Parameters...>());
  });
}

/// What a thread or a running task has made.
struct Handles {
  std::map<Word, Task> tasks;
  std::map<Word, Graph> graphs;
  Param<Word> param;
  bool recording = false;
};

/// Runs a program on Ceria, and logs what it sees.
class Runner {
 public:
  Runner(Rig& rig, const Program& program) : log(program.ids), rig_(rig) {
    for (const bool wrapped : program.wrapped) {
      const auto region = static_cast<Word>(own_.size());
      own_.emplace_back(wrapped ? program.words : 0);
      for (Word index = 0; index < own_[region].size(); ++index) {
        own_[region][index] = first_value(region, index);
      }
      allocated_.push_back(wrapped ? Buffer<Word>() : manager_.allocate<Word>(program.words));
    }
  }

  void run(const std::vector<Step>& steps, Handles& handles) {
    for (const Step& step : steps) {
      if (step.action <= Action::replay) {
        submit(step, handles);
      } else {
        run(step, handles);
      }
    }
  }

  Log log;
  std::string surprises;

 private:
  Words memory(const Slice& slice) {
    return Words(own_[slice.region]).subspan(slice.offset, slice.count);
  }
  /// The program's own memory is wrapped anew for each use, so wraps overlap as slices do.
  Buffer<Word> buffer(const Slice& slice) {
    return own_[slice.region].empty() ? allocated_[slice.region].slice(slice.offset, slice.count)
                                      : manager_.wrap(memory(slice));
  }

  void note(Word id, Sight sight) {
    const std::lock_guard lock(mutex_);
    log[id].push_back(std::move(sight));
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
      surprises += "\nstep #" + std::to_string(step.id) + " caught: " + error.what();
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

  void run_call(const Step& step, Inputs from, Words to) {
    note(step.id + 1, {});
    for (Word i = 0; i < step.rows; ++i) {
      blend_at(i, from.data(), to.data(), step.form, step.salt);
    }
    Handles children;
    run(step.body, children);
    if (step.joins) {
      Causes thrown = 0;
      for (const auto& child : children.tasks) {
        thrown |= thrown_by(step, [&] { child.second.wait(); });
      }
      note(step.id + 1, {thrown});
      touch_up(to, step.salt);
    }
    meet_doom(step.form);
  }

  template <class Written>
  Task spawn(const Step& step, Handles& handles, Written to) {
    const Form& form = step.form;
    const Param<Word> salt = step.shared_param ? handles.param : Param<Word>(step.salt);
    auto from = in(buffer(step.from));
    from.split = step.split;
    if (step.pieces != 0) {
      std::vector<Buffer<Word>> pieces;
      for (Word piece = 0; piece < step.pieces; ++piece) {
        const Word begin = form.other * piece / step.pieces;
        pieces.push_back(from.buffer.slice(begin, form.other * (piece + 1) / step.pieces - begin));
      }
      const auto body = [this, &step](std::span<const Inputs> a, const auto& /*table*/, Words b) {
        run_call(step, {a.front().data(), a.back().data() + a.back().size()}, b);
      };
      return builder(body, step, handles).spawn(in(pieces), lazy_in(buffer(step.table)), to);
    }
    if (step.action == Action::call) {
      const auto body = [this, &step](Inputs a, Words b) { run_call(step, a, b); };
      const bool plain = step.where == Where::any && step.priority == 0 && step.after.empty();
      return plain ? manager_.spawn(body, from, to) : builder(body, step, handles).spawn(from, to);
    }
    if (step.action == Action::total) {
      return builder(rig_.total, step, handles)
          .iterate(step.rows, from, reduce(to.buffer, static_cast<Reduction>(form.reduction)), form,
                   salt, piece_size, piece_offset);
    }
    if (step.action == Action::stencil) {
      from.options.halo = form.halo;
      to.split = step.split;
      const Range range = form.flat != 0 ? Range{step.rows} : Range{form.width, step.rows};
      const Word beyond = step.from.count / form.width - step.rows;
      auto task = builder(rig_.stencil, step, handles);
      const auto table = in(buffer(step.table));
      return step.split ? task.iterate(range, from, table, to, form, salt, piece_size, piece_offset,
                                       piece_halo_front, piece_halo_back)
                        : task.iterate(range, in(std::vector{from.buffer, table.buffer}), to, form,
                                       salt, step.rows, 0, 0, beyond);
    }
    auto task = builder(rig_.blend, step, handles);
    if (step.action == Action::detour) {
      const Buffer<Word> middle = manager_.allocate<Word>(form.other, Usage::scratch);
      const Form first{form.other, form.other, 0, 0, 0, 0, 0, 0};
      handles.tasks[step.id + 1] = task.iterate(form.other, from, out(middle), first, salt);
      from.buffer = middle;
    }
    return task.iterate(step.rows, from, to, form, salt);
  }

  Task start(const Step& step, Handles& handles) {
    if (step.action == Action::replay) {
      if (!handles.recording) {
        handles.param.set(step.salt);
      }
      const auto graph = handles.graphs.find(step.subject);
      return graph != handles.graphs.end() ? graph->second.replay(step.rounds) : Task();
    }
    if (step.action == Action::fill) {
      return manager_.fill(buffer(step.to), step.salt);
    }
    return step.form.keeps != 0 ? spawn(step, handles, inout(buffer(step.to)))
                                : spawn(step, handles, out(buffer(step.to)));
  }

  void submit(const Step& step, Handles& handles) {
    Sight sight;
    sight.thrown = thrown_by(step, [&] {
      const Task task = start(step, handles);
      sight.cancelled = step.cancels && task.cancel();
      handles.tasks[step.id] = task;
    });
    if (!handles.recording || sight.thrown != 0) {
      note(step.id, std::move(sight));
    }
  }

  /// Notes the words that the program has been handed, and changes them.
  static void take_over(Words words, const Step& step, Sight& sight) {
    sight.words.insert(sight.words.end(), words.begin(), words.end());
    touch_up(words, step.salt);
  }

  /// The words are looked at last, so that a later task which did not wait shows.
  Sight view(const Step& step, Handles& handles) {
    View<const Word> reading;
    View<Word> writing;
    Sight sight{thrown_by(step, [&] {
      if (step.action == Action::read) {
        reading = buffer(step.from).read();
      } else {
        writing = buffer(step.to).write();
      }
    })};
    run(step.body, handles);
    sight.words.assign(reading.begin(), reading.end());
    take_over(writing, step, sight);
    return sight;
  }

  Sight release(const Step& step) {
    Sight sight{thrown_by(step, [&] {
      if (step.action == Action::release) {
        buffer(step.to).release();
      } else {
        const Buffer<Word> borrowed = manager_.borrow(memory(step.to));
      }
    })};
    if (own_[step.to.region].empty()) {
      const View<Word> contents = buffer(step.to).write();
      take_over(contents, step, sight);
    } else {
      take_over(memory(step.to), step, sight);
    }
    return sight;
  }

  Sight wait(const Step& step) {
    Sight sight;
    while (const Causes thrown = thrown_by(step, [&] { manager_.wait(); })) {
      sight.thrown |= thrown;
    }
    for (const Slice& slice : step.owned) {
      take_over(memory(slice), step, sight);
    }
    return sight;
  }

  void run(const Step& step, Handles& handles) {
    if (step.action == Action::record) {
      Handles inner{{}, handles.graphs, handles.param, true};
      handles.graphs[step.id] = manager_.record([&] { run(step.body, inner); });
    } else if (step.action == Action::prefetch) {
      buffer(step.from).prefetch();
    } else if (step.action == Action::read || step.action == Action::write) {
      note(step.id, view(step, handles));
    } else if (step.action == Action::release || step.action == Action::borrow) {
      note(step.id, release(step));
    } else if (step.action == Action::await && handles.tasks.contains(step.subject)) {
      note(step.id, {thrown_by(step, [&] { handles.tasks[step.subject].wait(); })});
    } else if (step.action == Action::wait) {
      note(step.id, wait(step));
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
  std::vector<std::vector<Word>> own_;
  std::vector<Buffer<Word>> allocated_;
  std::mutex mutex_;  ///< guards `log` and `surprises`
};

/// Aborts if it lives for too long.
std::jthread watch(const Program& program, const TaskManager& manager) {
  return std::jthread([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(60),
                                           [] { return false; });
    if (!stop.stop_requested()) {
      std::cerr << "this program hangs:\n" << program << manager.describe_pending() << std::flush;
      std::abort();
    }
  });
}

}  // namespace

fake::Device make_fake(const fake::Options& options) {
  fake::Device device(options);
  static_cast<void>(device.take_breaches());
  teach(device, "blend", blend_block);
  teach(device, "stencil", stencil_block);
  teach(device, "total", total_block);
  return device;
}

Rig::Rig(const Config& config) : manager(config) { register_kernels(); }

Rig::Rig(std::vector<fake::Device> devices, const detail::Settings& settings)
    : fakes(std::move(devices)), manager(fake::make_manager(fakes, settings)) {
  register_kernels();
}

void Rig::register_kernels() {
  blend = manager.register_task("blend", blend_block);
  stencil = manager.register_task("stencil", stencil_block);
  total = manager.register_task("total", total_block);
  for (Kernel kernel : {blend, stencil, total}) {
    kernel.add("steps.cl", kernel.name()).add("steps.cu", kernel.name());
  }
}

std::string Rig::check(const Program& program, Faults faults) {
  const std::jthread watchdog = watch(program, manager);
  Runner runner(*this, program);
  {
    Handles handles;
    runner.run(program.steps, handles);
    runner.run(program.closing, handles);
  }
  std::string problem = judge(program, std::move(runner.log), faults);
  for (const fake::Device& device : fakes) {
    for (const std::string& breach : device.take_breaches()) {
      problem += "\nfake device: " + breach;
    }
  }
  return problem.empty() ? problem : problem + runner.surprises;
}

}  // namespace ceria::model
