// Indices and conditions.
#include "tests/facts/author.hpp"

namespace ceria::generated {

Integer Author::any_type() { return {dice_.among({8U, 16U, 32U, 32U, 64U}), dice_.percent(50)}; }

Expression Author::query(Op op, unsigned dimension) {
  tree_.sees_groups |= op >= Op::local_id;
  return {op, tree_.is_cuda ? uint_type : size_type, dimension};
}

Expression Author::noise(const Scope& scope, int depth) {
  if (depth == 0 || dice_.percent(15)) {
    const int kind = dice_.between(0, 19);
    if (kind == 0) {
      return query(dice_.among({Op::global_size, Op::local_id, Op::group_id, Op::group_size,
                                Op::group_count}),
                   dice_.between(0, 2));
    }
    if (kind <= 2) {
      return cast(any_type(), {Op::constant, size_type, dice_.awkward()});
    }
    return kind <= 6    ? dice_.between(-2, 9)
           : kind <= 11 ? dice_.among(scope.items).at
                        : dice_.among(scope.numbers);
  }
  const auto next = [&] { return noise(scope, depth - 1); };
  const auto often_small = [&] { return dice_.percent(60) ? dice_.between(1, 8) : next(); };
  switch (dice_.between(0, 11)) {
    case 0:
    case 1:
      return cast(any_type(), next());
    case 2:
      // No divisor is a constant 0, for which Clang drops the accesses around it as unreachable.
      return operate(dice_.among({Op::divide, Op::remainder}),
                     {next(), dice_.percent(60) ? dice_.among({1, 2, 3, 4, 7, 8, -1, -3})
                                                : next() + dice_.among(scope.numbers)});
    case 3:
      return operate(dice_.among({Op::shift_left, Op::shift_right}),
                     {next(), dice_.percent(70) ? dice_.among({1, 1, 2, 3, 8, 29, 31})
                                                : operate(Op::bit_and, {next(), 7})});
    case 4:
      return operate(dice_.among({Op::bit_and, Op::bit_or, Op::bit_xor}), {next(), often_small()});
    case 5:
      return operate(dice_.among({Op::min, Op::max}), {next(), next()});
    case 6:
      return operate(Op::choice, {condition(scope, 0), next(), next()});
    case 7:
      return dice_.percent(50) ? operate(Op::abs, {next()}) : condition(scope, 0);
    case 8:
      return operate(Op::multiply, {next(), often_small()});
    default:
      return operate(dice_.among({Op::add, Op::subtract}), {next(), next()});
  }
}

Expression Author::neighbour(const Axis& axis) {
  const auto& [at, extent] = axis;
  const int step = dice_.among({1, 1, 1, 2});
  Expression moved = dice_.percent(50) ? at + step : at - step;
  switch (dice_.between(0, 11)) {
    case 0:
      return moved;
    case 1:
      return at + step;
    case 2:
      return (moved + extent) % extent;
    case 3:
      return extent - 1 - at;
    case 4:
      return operate(Op::choice, {operate(Op::equal, {at, 0}), extent - 1, at - 1});
    case 5:
      return operate(Op::choice, {operate(Op::less, {at + step, extent}), at + step, at});
    case 6:
      return dice_.percent(50) ? at / 2 : operate(Op::bit_xor, {at, 1});
    case 7:
      return dice_.percent(50) ? operate(Op::max, {at - step, 0}) : operate(Op::abs, {at - step});
    case 8:
      return operate(Op::min, {at + step, extent - 1});
    default:
      return confined(moved, extent);
  }
}

/// The number as someone would keep it below `extent`, rightly or not.
Expression Author::confined(const Expression& number, const Expression& extent) {
  switch (dice_.between(0, 6)) {
    case 0:
      return number % extent;
    case 1:
      return cast(uint_type, number) % extent;
    case 2:
      return operate(Op::bit_and, {number, dice_.percent(50) ? extent - 1 : 7});
    case 3:
      return operate(Op::choice, {operate(Op::less, {cast(uint_type, number), extent}), number, 0});
    case 4:
      return operate(Op::min, {operate(Op::max, {number, 0}), extent - 1});
    default:
      return operate(Op::clamp, {number, 0, extent - 1});
  }
}

/// An index that would be small if signed numbers wrapped.
Expression Author::overflowing(const Scope& scope) {
  const Expression id = cast(int_type, query(Op::global_id, 0));
  Expression large = dice_.percent(50) ? id * dice_.among({1 << 28, 715'827'883, -(1 << 30) - 1})
                                       : id + (INT32_MAX - dice_.between(0, 9));
  large.watched = true;
  switch (dice_.between(0, 3)) {
    case 0:
      return cast(uint_type, large) % 7;
    case 1:
      return operate(Op::clamp, {large, 0, cast(int_type, scope.items[0].extent)});
    case 2:
      return operate(Op::choice, {operate(Op::less, {large, cast(int_type, count_)}), 1, 2});
    default:
      return operate(Op::shift_right, {cast(uint_type, large), 29});
  }
}

/// One that no other work-item has, as long as each is within the extents.
Expression Author::own_index(const Scope& scope) {
  std::vector<Axis> axes = scope.items;
  if (dice_.percent(10)) {
    std::swap(axes.front(), axes.back());
  }
  for (const Axis& turn : scope.turns) {
    if (dice_.percent(80)) {
      axes.insert(dice_.percent(50) ? axes.begin() : axes.end(), turn);
    }
  }
  Expression flat = axes.back().at;
  for (std::size_t axis = axes.size() - 1; axis-- > 0;) {
    flat = flat * axes[axis].extent + axes[axis].at;
  }
  return flat;
}

Expression Author::index(const Scope& scope) {
  if (dice_.percent(mischief_)) {
    const Expression number = noise(scope, dice_.between(1, 3));
    return dice_.percent(50) ? confined(number, dice_.among(scope.items).extent) : number;
  }
  if (!scope.looked_up.empty() && dice_.percent(50)) {
    const Expression number = dice_.among(scope.looked_up);
    return dice_.percent(30) ? confined(number, items_) : number;
  }
  if (!scope.turns.empty() && dice_.percent(35)) {
    const Expression turn = dice_.among(scope.turns).at;
    return dice_.percent(50) ? turn : turn + dice_.among(scope.items).at;
  }
  Scope moved = scope;
  for (Axis& axis : moved.items) {
    axis.at = dice_.percent(35) ? neighbour(axis) : axis.at;
  }
  Expression flat = own_index(moved);
  switch (dice_.between(0, 14)) {
    case 0:
      return flat + items_ * dice_.between(1, 2);
    case 1:
      return flat * 2 + dice_.between(0, 1);
    case 2:
      return cast(any_type(), flat);
    case 3:
      return flat + dice_.among({count_, scope.items[0].extent});
    default:
      return flat;
  }
}

Expression Author::comparison(const Scope& scope) {
  const Op any = dice_.among(
      {Op::less, Op::less, Op::at_most, Op::greater, Op::at_least, Op::equal, Op::unequal});
  if (dice_.percent(mischief_)) {
    return operate(any, {noise(scope, dice_.between(0, 1)), noise(scope, dice_.between(0, 1))});
  }
  if (!scope.looked_up.empty() && dice_.percent(30)) {
    return operate(any, {dice_.among(scope.looked_up), count_});
  }
  const Axis axis =
      dice_.among(!scope.turns.empty() && dice_.percent(50) ? scope.turns : scope.items);
  switch (dice_.between(0, 5)) {
    case 0:
      return operate(any, {axis.at, dice_.between(0, 3)});
    case 1:
      return operate(any, {axis.at, axis.extent - dice_.between(0, 2)});
    case 2:
      return operate(any, {axis.at + dice_.among(scope.items).at, axis.extent});
    case 3:
      return operate(any, {axis.at, dice_.among(scope.numbers)});
    case 4:
      return operate(Op::equal, {axis.at % dice_.between(2, 3), dice_.between(0, 1)});
    default:
      return operate(Op::less, {cast(uint_type, axis.at - 1), axis.extent - 2});
  }
}

Expression Author::condition(const Scope& scope, int depth) {
  if (depth == 0 || dice_.percent(55)) {
    return comparison(scope);
  }
  if (dice_.percent(20)) {
    return operate(Op::negation, {condition(scope, depth - 1)});
  }
  return operate(dice_.among({Op::both, Op::either}),
                 {condition(scope, depth - 1), condition(scope, depth - 1)});
}

/// That each is at least `margin` from its ends, said in one way or the opposite one.
Expression Author::within(const std::vector<Axis>& axes, int margin) {
  const bool negates = dice_.percent(40);
  std::optional<Expression> all;
  const auto add = [&](const Expression& part) {
    all = all ? operate(negates ? Op::either : Op::both, {*all, part}) : part;
  };
  for (const auto& [at, extent] : axes) {
    if (margin != 0) {
      add(operate(negates ? Op::less : Op::at_least, {at, margin}));
    }
    const bool slips = dice_.percent(4);
    add(operate(negates ? (slips ? Op::greater : Op::at_least) : (slips ? Op::at_most : Op::less),
                {at, margin != 0 ? extent - margin : extent}));
  }
  return negates ? operate(Op::negation, {all.value()}) : all.value();
}

}  // namespace ceria::generated
