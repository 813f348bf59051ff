#pragma once

#include "TaskManager/data/errand.hpp"

#include <functional>
#include <memory>

/// Waiting for data to be the program's again, and freeing memory after its tasks.
namespace ceria::detail {

/// Waits for the users of `span`, and hands it back. Returns what spoiled it, if anything did.
FailurePtr release_span(Data& data, Storage& storage, Span span, Marks marks);

/// The same for a destructor. Unless `when` is `always`, a wait that cannot be is left out.
void end_borrow(Data& data, Storage& storage, Span span, HandBack when) noexcept;

/// Runs a destructor's wait for `bytes` of the program's memory. If that throws, the next
/// `TaskManager::wait` does.
void hand_back_quietly(Context& manager, std::size_t bytes,
                       const std::function<void()>& step) noexcept;

/// In the last two no wait is left to report a failure, so spoiled bytes stay marked for a view.
enum class Wait {
  usual,           ///< for all that was submitted before, with its children
  before_the_end,  ///< the same
  for_everything,  ///< also for what is submitted meanwhile; allocated buffers come home too
};
/// Waits, and hands wrapped memory back.
void wait_and_hand_back(Data& data, Wait wait);

/// What the handles from one `wrap`, or to one allocation, share. It ends with the last of them, in
/// two steps, so that a view can close in between.
class Owner {
 public:
  explicit Owner(Data& data) : data_(data), manager_(data.context.shared_from_this()) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  virtual ~Owner() = default;

  static std::shared_ptr<Storage> first_handle(std::unique_ptr<Owner> owner, Storage& storage);
  /// Drops a handle. If that was the last, returns its owner, which has taken the first step only.
  static std::unique_ptr<Owner> drop(std::shared_ptr<Storage> handle) noexcept;
  /// The second step: waits for the hand-backs that the first has found due.
  virtual void await_hand_backs() noexcept = 0;

 protected:
  /// The first step: tells the order that no handle is left.
  virtual void note_end() noexcept = 0;

  Data& data_;

 private:
  struct Deleter;
  std::unique_ptr<Owner> let_go() noexcept;

  const std::shared_ptr<Context> manager_;
  std::atomic<std::size_t> holds_{1};  ///< one for all handles, and one for each call of `drop`
};

/// The first handle to a storage. The last has it freed once its tasks are released.
std::shared_ptr<Storage> share(Data& data, std::unique_ptr<Storage> storage);

}  // namespace ceria::detail
