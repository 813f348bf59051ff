#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iosfwd>
#include <list>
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

enum class Action : std::uint8_t {
  call,      ///< a closure blends `from` into `to`, and then runs `body` as its children
  blend,     ///< a kernel does the same
  stencil,   ///< a kernel with halos, which may be split
  total,     ///< a kernel reduces `from` into `to`
  fill,      ///< of `to`
  detour,    ///< two blends, through a buffer that is dropped at once
  replay,    ///< sets the `Param`, and replays `subject` for `rounds`
  record,    ///< of `body`
  prefetch,  ///< of `from`
  read,      ///< a view of `from`, open while `body` is submitted
  write,     ///< the same for `to`, which it changes
  release,   ///< of `to`, which the program then changes
  borrow,    ///< the same by a borrowed handle's destructor
  await,     ///< `Task::wait` on `subject`
  wait,      ///< `TaskManager::wait`; the program then changes the `owned` memory
  threads,   ///< runs each of `body` at once
  thread,    ///< runs `body`
};
inline constexpr std::array action_names{
    "call", "blend", "stencil", "total",  "fill",  "detour", "replay",  "record", "prefetch",
    "read", "write", "release", "borrow", "await", "wait",   "threads", "thread"};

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
  bool split = false;
  bool shared_param = false;  ///< the salt is the `Param` that `replay` sets
  bool cancels = false;       ///< the task is cancelled right after its submission
  bool joins = false;         ///< a call waits for its children, and changes `to` again
  Word pieces = 0;            ///< a call takes `from` as a list of so many, and `table` lazily
  Word subject = 0;           ///< steps that no longer exist are ignored, here and in `after`
  Word rounds = 1;
  std::vector<Word> after;
  std::vector<Slice> owned;
  std::vector<Step> body;
};

struct Program {
  Word words = 0;             ///< in each region
  std::vector<bool> wrapped;  ///< for each region; the others are allocated
  Word ids = 0;
  std::vector<Step> steps;
  std::vector<Step> closing;  ///< waits, and looks at all memory
};

struct Shape {
  Word words = 256;
  std::size_t steps = 30;
  bool devices = true;
  /// For runs with injected faults: nothing else fails, and graphs need no device and no closure.
  bool for_faults = false;
};

Program make_program(std::uint64_t seed, const Shape& shape);
/// Programs that lack some steps, or one option of a step.
std::vector<Program> simpler_programs(const Program& program);
std::ostream& operator<<(std::ostream& out, const Program& program);

/// A set of reasons for failing.
using Causes = std::uint64_t;
inline constexpr Causes by_cancel = Causes{1} << 60U;
inline constexpr Causes by_fault = Causes{1} << 61U;
/// Only expected, never seen: an injected fault may or may not have struck.
inline constexpr Causes in_doubt = Causes{1} << 62U;
inline constexpr Causes by_doom(Word doom) { return Causes{1} << (doom / 2 % 60); }

/// What doomed tasks throw.
struct Doom {
  Word doom;
};

/// What one step of a run saw.
struct Sight {
  Causes thrown = 0;
  bool cancelled = false;
  std::vector<Word> words{};
};
/// By step id, in the order of time.
using Log = std::vector<std::list<Sight>>;

enum class Faults { none, passing, device_lost };

/// Runs the program serially beside the log of a real run. Returns the first difference, if any.
std::string judge(const Program& program, Log log, Faults faults);

/// How the program itself changes memory.
inline void touch_up(std::span<Word> words, Word salt) {
  for (Word& word : words) {
    word = 3 * word + salt;
  }
}

inline Word first_value(Word region, Word index) { return scramble(index, region); }

inline void add_term(Word& total, Word term, const Form& form) {
  total = form.reduction == 0   ? total + term
          : form.reduction == 1 ? std::min(total, term)
                                : std::max(total, term);
}

}  // namespace ceria::model
