#pragma once

namespace ceria::detail {

/// Something that can be held back. It goes on in the thread that lets go of the last hold, so that
/// must have no lock. This is the one way in which a node waits: for its predecessors, for a
/// transfer, for a measurement, or for its turn.
class Latch {
 public:
  virtual void hold() noexcept = 0;
  virtual void let_go() noexcept = 0;

 protected:
  ~Latch() = default;
};

}  // namespace ceria::detail
