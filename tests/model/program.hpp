#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <span>
#include <string>
#include <vector>

/// Random programs over Ceria's interface, and what it means for a run of one to be right.
namespace ceria::model {

#define FUNCTION inline
#define GLOBAL
#include "tests/model/arithmetic.h"
#undef FUNCTION
#undef GLOBAL

/// Words of one of a program's regions of memory.
struct Slice {
  Word region = 0;
  Word offset = 0;
  Word count = 0;

  [[nodiscard]] bool overlaps(const Slice& other) const {
    return region == other.region &&
           std::max(offset, other.offset) < std::min(offset + count, other.offset + other.count);
  }
  friend bool operator==(const Slice&, const Slice&) = default;
};

enum class Region : std::uint8_t {
  allocated,
  held,        ///< wrapped anew for each use, while one handle lives all the time
  loose,       ///< the same with temporary handles only
  cuda_held,   ///< one `wrap_cuda`, which is sliced
  cuda_loose,  ///< each step makes a temporary `wrap_cuda` of its `hull`
};
inline bool is_loose(Region kind) { return kind == Region::loose || kind == Region::cuda_loose; }
inline bool is_cuda(Region kind) { return kind >= Region::cuda_held; }

enum class Action : std::uint8_t {
  call,      ///< a closure blends or reduces `from` into `to`, and runs `body` as its children
  blend,     ///< a kernel blends `from` into `to`
  stencil,   ///< a kernel with halos, which may be split
  total,     ///< a kernel reduces `from` into `to`
  fill,      ///< of `to`
  copy,      ///< of `from` to `to`
  detour,    ///< two blends, through a buffer that is dropped at once
  replay,    ///< sets the `Param`, and replays `subject` for `rounds`
  record,    ///< of `body`
  prefetch,  ///< of `from`
  read,      ///< a view of `from`, open while `body` is submitted
  write,     ///< the same for `to`, which it changes
  release,   ///< of `to`, which the program then changes
  borrow,    ///< the same by a borrowed handle's destructor
  rewrap,    ///< a second `wrap_cuda` of `to`
  await,     ///< learns that `subject` has ended
  reuse,     ///< calls nothing, and only takes over `owned` memory
  wait,      ///< `TaskManager::wait`
  threads,   ///< runs each of `body` at once
  thread,    ///< runs `body`
};

/// Who does an `await`, or ends a view.
enum class Manner : std::uint8_t {
  directly,
  by_task,    ///< one with `wait_for`, or one that the view is moved into
  by_thread,  ///< that the view is moved to
  by_polling,
};

enum class Where : std::uint8_t { any, cpu, io, device, first_device, last_device };

struct Step {
  Action action = Action::call;
  Word id = 0;  ///< the step also owns the next number
  Slice from, table, to;
  Form form{};
  Word salt = 0;
  Word rows = 0;  ///< the last extent of a kernel's range
  Where where = Where::any;
  int priority = 0;
  Manner manner = Manner::directly;
  bool split = false;
  bool reduces = false;       ///< into `to`
  bool discards = false;      ///< `to` is `discard`, not `out`
  bool shared_param = false;  ///< the salt is the `Param` that `replay` sets
  bool cancels = false;       ///< the task is cancelled right after its submission
  bool joins = false;         ///< a call waits for its children, and changes `to` again
  bool counted = false;       ///< a recorded call that may be skipped: a task counts its turns
  bool late_salt = false;     ///< a blend's salt is `value_of` its table
  bool up_to = false;         ///< a blend's `rows` are a count, with `to` as the capacity
  bool loops =
      false;         ///< a replay's `rounds` are those of a `replay_while`; a recording allows that
  Word pieces = 0;   ///< a call takes `from` as a list of so many, and `table` lazily
  Word subject = 0;  ///< steps that no longer exist are ignored, here and in `after`
  Word rounds = 1;
  std::vector<Word> after;
  /// The program's own memory that it takes over after this step, as far as it has got it back.
  std::vector<Slice> owned;
  std::vector<Step> body;
};

struct Program {
  Word words = 0;  ///< in each region
  std::vector<Region> regions;
  Word ids = 0;
  std::vector<Step> steps;
  std::vector<Step> closing;  ///< waits, and looks at all memory
};

struct Shape {
  Word words = 256;
  std::size_t steps = 30;
  bool devices = true;
  bool wrap_cuda = false;
  /// For runs with injected faults: nothing else fails, and graphs need no device and no closure.
  bool for_faults = false;
};

Program make_program(std::uint64_t seed, const Shape& shape);
/// Programs that lack some steps, or one option of a step.
std::vector<Program> simpler_programs(const Program& program);
std::ostream& operator<<(std::ostream& out, const Program& program);

/// The steps that recorded a thread's or a task's graphs, by id.
using Recordings = std::map<Word, const Step*>;

/// What a step declares. For a replay or a recording, that is what its tasks do.
struct Footprint {
  std::vector<Slice> read, written;

  [[nodiscard]] std::vector<Slice> all() const;
};
/// Leaves out empty slices.
Footprint footprint(const Step& step, const Recordings& recordings);

/// The least slice that covers what the step itself uses of a region.
Slice hull(const Step& step, Word region);

/// A set of reasons for failing.
using Causes = std::uint64_t;
inline constexpr Causes by_cancel = Causes{1} << 60U;
inline constexpr Causes by_fault = Causes{1} << 61U;
inline constexpr Causes by_doom(Word doom) { return Causes{1} << (doom / 2 % 60); }

/// What doomed tasks throw.
struct Doom {
  Word doom;
};

inline void meet_doom(const Form& form) {
  if (form.doom != 0) {
    throw Doom{form.doom};
  }
}

/// What one step of a run saw.
struct Sight {
  Causes thrown = 0;
  bool cancelled = false;
  Word turn = 0;  ///< of a call that ran: how often it had come up, skipped or not
  std::vector<Word> words{};
  std::vector<Slice> taken{};  ///< where the words are from, if the program took memory over
};
/// By step id, in the order of time.
using Log = std::vector<std::vector<Sight>>;

enum class Faults { none, passing, device_lost };

/// Runs the program serially beside the log of a real run. Returns the first difference, if any.
std::string judge(const Program& program, const Log& log, Faults faults);

/// How the program itself changes memory.
inline void touch_up(std::span<Word> words, Word salt) {
  for (Word& word : words) {
    word = 3 * word + salt;
  }
}

/// What it does with memory that it has got back: nothing, free it, or put another array there.
inline void reuse(std::span<Word> words, Word salt) {
  if (salt % 4 == 1) {
    std::ranges::fill(words, 0xDEADBEEF);
  } else if (salt % 4 != 0) {
    touch_up(words, salt);
  }
}

/// Of the first half of a detour.
inline Form first_half(const Form& form) {
  Form first{};
  first.count = first.other = form.other;
  return first;
}

inline Word first_value(Word region, Word index) { return scramble(index, region); }

inline void add_term(Word& total, Word term, const Form& form) {
  total = form.reduction == 0   ? total + term
          : form.reduction == 1 ? std::min(total, term)
                                : std::max(total, term);
}

}  // namespace ceria::model
