#pragma once

#include "tests/model/program.hpp"

#include <mutex>

namespace ceria::model {

/// What a running program can conclude from its own calls: which tasks have ended, and so which
/// memory without a handle is its own again. Children count as part of their parents.
class Ledger {
 public:
  explicit Ledger(const Program& program) : program_(program) {}

  /// `sight` is that of the submission.
  void add_task(const Step& step, const Recordings& recordings, const Sight& sight);
  /// A view is open, or a release has returned, so all that it follows has ended.
  void open(const Step& step);

  /// Steps that were never added are ignored.
  void learn_end(Word id);
  /// The end of all tasks that had been added when `size` returned `count`. Another thread may have
  /// a view open still.
  void learn_all(std::size_t count);
  std::size_t size();

  /// The parts of `slices` whose users have all ended.
  std::vector<Slice> handed_back(std::vector<Slice> slices);

 private:
  /// A task or a view. A detour and a reduction have one for each half.
  struct User {
    Footprint data;
    std::vector<Slice> kept;  ///< what is not handed back before its end
    std::vector<std::size_t> follows;
    Word id = 0;
    bool cancelled = false;  ///< so its own end says nothing about those that it follows
    bool combines = false;   ///< a reduction's second half, which is no task to the program
    bool is_view = false;
    bool ended = false;
    bool followed = false;  ///< those that it follows have ended too
  };

  User& add(const Step& step, Word id, Footprint data, const std::vector<Word>& after);
  void end_earlier(std::size_t index);

  const Program& program_;
  std::mutex mutex_;  ///< guards all below
  std::vector<User> users_;
  std::map<Word, std::size_t> last_of_;  ///< by step
};

}  // namespace ceria::model
