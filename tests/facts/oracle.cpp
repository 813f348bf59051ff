// Runs a tree, one work-item after another.
#include "tests/facts/syntax.hpp"

#include <algorithm>
#include <cstring>

namespace ceria::generated {
namespace {

__extension__ using Exact = __int128;

class Oracle {
 public:
  Oracle(const Tree& tree, Case& launch) : tree_(tree), launch_(launch) {}

  /// Returns false once the launch's steps are spent.
  bool run_item(Extent item) {
    item_ = item;
    sum_ = item[0] + 64 * item.at(tree_.dimensions - 1);
    unused_ = launch_.touches.size();
    variables_.assign(tree_.variables.size(), {});
    for (std::size_t index = 0; index < launch_.scalars.size(); ++index) {
      variables_[index].bits = launch_.scalars[index].value;
    }
    pointers_.assign(tree_.pointers.size(), {});
    for (std::size_t index = 0; index < tree_.buffers; ++index) {
      pointers_[index].buffer = index;
    }
    run(tree_.body);
    return steps_ > 0;
  }

 private:
  using Op = Expression::Op;
  using Kind = Statement::Kind;

  enum class Flaw : std::uint8_t { none, undefined, watched };
  enum class Flow : std::uint8_t { on, leave, next_turn, jump, finish };

  struct Number {
    std::int64_t bits = 0;
    Flaw flaw = Flaw::none;
  };

  struct Address {
    std::size_t buffer = 0;
    Number offset;
    bool wraps = false;
  };

  [[nodiscard]] std::uint64_t query(Op op, std::size_t dimension) const {
    const std::uint64_t id = item_.at(dimension);
    const std::uint64_t size = launch_.range.at(dimension);
    const std::uint64_t group = launch_.group ? launch_.group->at(dimension) : 1;
    return std::array{id, size, id % group, id / group, group, size / group}.at(
        static_cast<int>(op) - static_cast<int>(Op::global_id));
  }

  /// The result before it is cut to its type; nothing if it is undefined.
  static std::optional<Exact> compute(const Expression& e, Exact a, Exact b, Exact c) {
    const auto fitting = [&](Exact result) {
      return !e.type.is_signed || e.type.wrap(result) == result ? std::optional(result)
                                                                : std::nullopt;
    };
    switch (e.op) {
      case Op::add:
        return fitting(a + b);
      case Op::subtract:
        return fitting(a - b);
      case Op::multiply:
        return e.type.is_signed ? fitting(a * b)
                                : static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
      case Op::divide:
        return b != 0 ? fitting(a / b) : std::nullopt;
      case Op::remainder:
        return b != 0 && fitting(a / b) ? std::optional(a % b) : std::nullopt;
      case Op::shift_left:
        return static_cast<std::uint64_t>(a) << b;
      case Op::shift_right:
        return a >> b;
      case Op::bit_and:
        return a & b;
      case Op::bit_or:
        return a | b;
      case Op::bit_xor:
        return a ^ b;
      case Op::negation:
        return a == 0;
      case Op::min:
        return std::min(a, b);
      case Op::max:
        return std::max(a, b);
      case Op::clamp:
        return b <= c ? std::optional(std::clamp(a, b, c)) : std::nullopt;
      case Op::abs:
        return fitting(a < 0 ? -a : a);
      case Op::cast:
        return a;
      default:
        return std::array{(a < b), a <= b, (a > b), a >= b, a == b, a != b}.at(
            static_cast<int>(e.op) - static_cast<int>(Op::less));
    }
  }

  Number evaluate(const Expression& e) {
    if (e.op == Op::variable) {
      return variables_[e.value];
    }
    if (e.op >= Op::precedes) {
      const Number a = pointers_[e.value].offset;
      const Number b = pointers_[e.value + 1].offset;
      // An address that is far from its buffer may have wrapped.
      const bool is_near = int_type.wrap(a.bits) == a.bits && int_type.wrap(b.bits) == b.bits;
      return {e.op == Op::precedes ? a.bits < b.bits : a.bits != b.bits,
              std::max({a.flaw, b.flaw, is_near ? Flaw::none : Flaw::undefined})};
    }
    if (e.of.empty()) {
      return {e.op == Op::constant ? e.value : e.type.wrap(query(e.op, e.value))};
    }
    if (e.op == Op::both || e.op == Op::either || e.op == Op::choice) {
      const Number first = evaluate(e.of[0]);
      const bool holds = first.bits != 0;
      const Number last = e.op == Op::choice            ? evaluate(e.of[holds ? 1 : 2])
                          : holds == (e.op == Op::both) ? evaluate(e.of[1])
                                                        : first;
      return {e.op == Op::choice ? last.bits : last.bits != 0, std::max(first.flaw, last.flaw)};
    }
    std::array<Exact, 3> operands{};
    Flaw flaw = Flaw::none;
    for (std::size_t index = 0; index < e.of.size(); ++index) {
      const Number operand = evaluate(e.of[index]);
      operands.at(index) = e.of[index].type.is_signed
                               ? Exact{operand.bits}
                               : Exact{static_cast<std::uint64_t>(operand.bits)};
      flaw = std::max(flaw, operand.flaw);
    }
    const std::optional<Exact> result = compute(e, operands[0], operands[1], operands[2]);
    if (!result) {
      return {0, std::max(flaw, e.watched && flaw == Flaw::none ? Flaw::watched : Flaw::undefined)};
    }
    return {e.type.wrap(static_cast<std::uint64_t>(*result)), flaw};
  }

  /// Nothing if the work-item cannot be followed past a branch on this.
  std::optional<std::int64_t> decide(const Expression& condition) {
    const Number found = evaluate(condition);
    launch_.strays |= found.flaw != Flaw::none;
    return found.flaw == Flaw::none ? std::optional(found.bits) : std::nullopt;
  }

  Address locate(const Statement& s) {
    const Tree::Pointer& pointer = tree_.pointers[s.source];
    const Number index = evaluate(s.value);
    Address address = pointers_[s.source];
    const std::uint64_t step = index.bits * pointer.element() * s.lanes;
    address.offset = {size_type.wrap(address.offset.bits + step + s.field * pointer.type.bits / 8),
                      std::max(address.offset.flaw, index.flaw)};
    address.wraps |= index.bits >= 1LL << 44 || index.bits <= -(1LL << 44);
    return address;
  }

  void access(const Statement& s) {
    const auto [index, offset, wraps] = locate(s);
    Case::Buffer& buffer = launch_.buffers[index];
    const Integer type = tree_.pointers[s.source].type;
    const std::int64_t width = type.bits / 8;
    Touch touch{.item = item_,
                .buffer = index,
                .offset = offset.bits,
                .bytes = width * s.lanes,
                .is_vector = s.lanes > 1,
                .reads = s.kind != Kind::store,
                .writes = s.kind >= Kind::store,
                .undefined = offset.flaw != Flaw::none,
                .overflows = offset.flaw == Flaw::watched,
                .wraps = wraps};
    touch.inside = !touch.undefined && touch.offset >= 0 &&
                   touch.offset <= std::ssize(buffer.final) - touch.bytes &&
                   (buffer.writable || !touch.writes);
    launch_.touches.push_back(touch);
    for (unsigned lane = 0; lane < s.lanes; ++lane) {
      std::uint8_t* place = touch.inside ? &buffer.final[touch.offset + lane * width] : nullptr;
      std::uint64_t number = 0;
      if (place != nullptr && touch.reads) {
        std::memcpy(&number, place, width);
      }
      if (!touch.writes) {
        sum_ = sum_ * 31 + type.wrap(number);
      } else if (place != nullptr) {
        number += sum_;
        std::memcpy(place, &number, width);
      }
      if (s.kind == Kind::look_up) {
        variables_[s.target] = {type.wrap(number), touch.undefined ? Flaw::undefined : Flaw::none};
      }
    }
    for (; touch.writes && unused_ < launch_.touches.size(); ++unused_) {
      launch_.touches[unused_].needed = true;
    }
  }

  Flow run_switch(const Statement& s) {
    const std::optional<std::int64_t> chosen = decide(s.value);
    Flow flow = chosen ? Flow::on : Flow::finish;
    for (std::size_t index = chosen.value_or(0); flow == Flow::on && index < s.body.size();
         ++index) {
      flow = run(s.body[index].body);
    }
    flow = flow == Flow::on ? run(s.other) : flow;
    return flow == Flow::leave ? Flow::on : flow;
  }

  Flow run_loop(const Statement& s) {
    if (s.kind == Kind::side_entry) {
      const std::optional<std::int64_t> enters = decide(s.second);
      if (!enters || (*enters != 0 && run(s.other) == Flow::finish)) {
        return Flow::finish;
      }
    }
    for (bool tests = s.kind != Kind::do_loop;; tests = true) {
      if (const std::optional<std::int64_t> goes_on = tests ? decide(s.value) : 1;
          goes_on.value_or(0) == 0) {
        return goes_on ? Flow::on : Flow::finish;
      }
      Flow flow = run(s.body);
      if (flow == Flow::on || (flow == Flow::next_turn && s.kind == Kind::for_loop)) {
        flow = run(s.other);
      }
      if (flow != Flow::on && flow != Flow::next_turn) {
        return flow == Flow::leave ? Flow::on : flow;
      }
    }
  }

  Flow run(const Statement& s) {
    if (s.kind == Kind::assign) {
      variables_[s.target] = evaluate(s.value);
    } else if (s.kind == Kind::point) {
      pointers_[s.target] = locate(s);
    } else if (s.kind <= Kind::atomic_add) {
      access(s);
    } else if (s.kind == Kind::branch) {
      const std::optional<std::int64_t> holds = decide(s.value);
      return holds ? run(*holds != 0 ? s.body : s.other) : Flow::finish;
    } else if (s.kind == Kind::select) {
      return run_switch(s);
    } else if (s.kind <= Kind::side_entry) {
      return run_loop(s);
    } else if (s.kind == Kind::block) {
      const Flow flow = run(s.body);
      return flow == Flow::jump && label_ == s.target ? Flow::on : flow;
    } else {
      label_ = s.target;
      return std::array{Flow::jump, Flow::leave, Flow::next_turn, Flow::finish}.at(
          static_cast<int>(s.kind) - static_cast<int>(Kind::jump));
    }
    return Flow::on;
  }

  Flow run(const Statements& all) {
    for (const Statement& statement : all) {
      if (const Flow flow = --steps_ > 0 ? run(statement) : Flow::finish; flow != Flow::on) {
        return flow;
      }
    }
    return Flow::on;
  }

  const Tree& tree_;
  Case& launch_;
  int steps_ = 20'000;
  Extent item_{};
  std::uint32_t sum_ = 0;
  std::size_t unused_ = 0;  ///< the work-item's first touch that no store has followed
  std::size_t label_ = 0;
  std::vector<Number> variables_;
  std::vector<Address> pointers_;
};

/// Whether two work-items touch one byte, unless both only read it or both add to it atomically.
bool has_race(const Case& launch) {
  struct Byte {
    const Touch* first = nullptr;
    bool is_shared = false;
    bool is_mixed = false;
  };
  std::vector<std::vector<Byte>> buffers;
  for (const Case::Buffer& buffer : launch.buffers) {
    buffers.emplace_back(buffer.initial.size());
  }
  for (const Touch& touch : launch.touches) {
    for (std::int64_t index = 0; touch.inside && index < touch.bytes; ++index) {
      Byte& byte = buffers[touch.buffer][touch.offset + index];
      byte.first = byte.first != nullptr ? byte.first : &touch;
      byte.is_shared |= byte.first->item != touch.item;
      byte.is_mixed |= !touch.reads || byte.first->writes != touch.writes;
      if (byte.is_shared && byte.is_mixed) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool interpret(const Tree& tree, Case& launch) {
  launch.touches.clear();
  launch.strays = false;
  for (Case::Buffer& buffer : launch.buffers) {
    buffer.final = buffer.initial;
  }
  Oracle oracle(tree, launch);
  const auto [width, height, depth] = launch.range;
  for (std::uint64_t index = 0; index < width * height * depth; ++index) {
    if (!oracle.run_item({index % width, index / width % height, index / width / height})) {
      return false;
    }
  }
  launch.undefined = launch.strays || std::ranges::any_of(launch.touches, &Touch::undefined);
  launch.out_of_bounds = std::ranges::any_of(
      launch.touches, [](const Touch& touch) { return !touch.inside && !touch.undefined; });
  launch.racy = has_race(launch);
  return true;
}

}  // namespace ceria::generated
