#include "tests/model/program.hpp"

#include <functional>
#include <ostream>

namespace ceria::model {
namespace {

void add_footprint(const Step& step, const Recordings& recordings, Footprint& found) {
  if (step.action == Action::replay && recordings.contains(step.subject)) {
    add_footprint(*recordings.at(step.subject), recordings, found);
  } else if (step.action == Action::record) {
    for (const Step& task : step.body) {
      if (task.action != Action::prefetch) {
        add_footprint(task, recordings, found);
      }
    }
  }
  for (const Slice* slice : {&step.from, &step.table, &step.to}) {
    if (slice->count != 0) {
      (slice == &step.to ? found.written : found.read).push_back(*slice);
    }
  }
}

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
    attempt(step.manner, Manner::directly);
    attempt(step.form.holes, Word{0});
    attempt(step.rounds, std::min(step.rounds, step.rounds / 2 + step.rounds % 2));
    for (bool* option : {&step.split, &step.discards, &step.shared_param, &step.cancels,
                         &step.joins, &step.loops}) {
      attempt(*option, false);
    }
  }
}

const char* role_of(const Step& step) {
  if (step.reduces) {
    return " reduce ";
  }
  return step.form.keeps != 0 ? " inout " : step.discards ? " discard " : " out ";
}

void print(std::ostream& out, const std::vector<Step>& steps, const std::string& indent) {
  constexpr std::array actions{"call",  "blend",  "stencil", "total",   "fill",
                               "copy",  "detour", "replay",  "record",  "prefetch",
                               "read",  "write",  "release", "borrow",  "rewrap",
                               "await", "reuse",  "wait",    "threads", "thread"};
  constexpr std::array manners{"", " by a task", " by a thread", " by polling"};
  constexpr std::array places{"", " on cpu", " on io", " on device", " on first", " on last"};
  for (const Step& step : steps) {
    out << indent << '#' << step.id << ' ' << actions.at(static_cast<int>(step.action));
    for (const auto& [name, slice] :
         {std::pair{" in ", step.from}, {" table ", step.table}, {role_of(step), step.to}}) {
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
        << manners.at(static_cast<int>(step.manner))
        << (step.form.holes != 0 ? " holes " + std::to_string(step.form.holes) : "")
        << (step.priority != 0 ? " priority " + std::to_string(step.priority) : "")
        << (step.pieces != 0 ? " listed " + std::to_string(step.pieces) : "")
        << (step.shared_param ? " param" : "") << (step.form.doom != 0 ? " throws" : "")
        << (step.cancels ? " cancel" : "") << (step.joins ? " joins" : "")
        << (step.late_salt ? " value_of" : "") << (step.up_to ? " up_to" : "")
        << (step.loops ? " while" : "") << '\n';
    print(out, step.body, indent + "  ");
  }
}

}  // namespace

std::vector<Slice> Footprint::all() const {
  std::vector<Slice> slices = read;
  slices.insert(slices.end(), written.begin(), written.end());
  return slices;
}

Footprint footprint(const Step& step, const Recordings& recordings) {
  Footprint found;
  add_footprint(step, recordings, found);
  return found;
}

Slice hull(const Step& step, Word region) {
  Word begin = ~Word{0};
  Word end = 0;
  for (const Slice& slice : {step.from, step.table, step.to}) {
    if (slice.region == region && slice.count != 0) {
      begin = std::min(begin, slice.offset);
      end = std::max(end, slice.offset + slice.count);
    }
  }
  return end != 0 ? Slice{region, begin, end - begin} : Slice{region, 0, 0};
}

std::vector<Program> simpler_programs(const Program& program) {
  std::vector<Program> simpler;
  Program draft = program;
  simplify(draft.steps, [&] { simpler.push_back(draft); });
  return simpler;
}

std::ostream& operator<<(std::ostream& out, const Program& program) {
  out << "regions of " << program.words << " words:";
  constexpr std::array kinds{" allocated", " held", " loose", " cuda_held", " cuda_loose"};
  for (const Region kind : program.regions) {
    out << kinds.at(static_cast<int>(kind));
  }
  out << '\n';
  print(out, program.steps, "");
  return out << "and from #" << program.closing.front().id
             << " a wait, and a look at all tasks and memory\n";
}

}  // namespace ceria::model
