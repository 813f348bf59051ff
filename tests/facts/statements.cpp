// Accesses, and the branches and loops around them.
#include "tests/facts/author.hpp"

namespace ceria::generated {

Expression Author::declare(const Expression& value, Statements& out) {
  const std::size_t variable = tree_.variables.size();
  tree_.variables.push_back(value.type);
  out.push_back({.kind = Kind::assign, .target = variable, .value = value});
  return {Op::variable, value.type, static_cast<std::int64_t>(variable)};
}

std::size_t Author::pick_buffer(bool is_const) {
  for (;;) {
    if (const std::size_t buffer = dice_.bits() % tree_.buffers;
        tree_.pointers[buffer].is_const == is_const) {
      return buffer;
    }
  }
}

Statement Author::access(Kind kind, std::size_t pointer, const Expression& at) {
  const Tree::Pointer& to = tree_.pointers[pointer];
  Statement made{.kind = kind, .source = pointer, .value = at};
  made.field = dice_.bits() % to.fields;
  if (kind == Kind::store && !apart_ && to.type == uint_type && dice_.percent(6)) {
    made.kind = Kind::atomic_add;
  } else if (kind != Kind::look_up && !tree_.is_cuda && to.fields == 1 && dice_.percent(7)) {
    made.lanes = dice_.between(2, 4);
  }
  return made;
}

void Author::add_store(const Scope& scope, Statements& out) {
  const std::size_t buffer = pick_buffer(false);
  const Expression at = apart_ || dice_.percent(65) ? own_index(scope)
                        : dice_.percent(8)          ? overflowing(scope)
                                                    : index(scope);
  if (dice_.percent(10)) {
    out.push_back(access(Kind::load, buffer, at));
  }
  Statement store = access(Kind::store, buffer, at);
  for (store.field = 0; store.field < tree_.pointers[buffer].fields; ++store.field) {
    if (store.field == 0 || dice_.percent(85)) {
      out.push_back(store);
    }
  }
}

/// An access that only its guard keeps in bounds.
void Author::add_guarded_access(const Scope& scope, Statements& out) {
  const Expression at = declare(dice_.percent(50) ? noise(scope, 2) : index(scope), out);
  const bool stores = !apart_ && dice_.percent(50);
  const Expression limit = dice_.among({items_, count_, Expression(8)});
  const Expression guard =
      dice_.percent(30)
          ? operate(Op::less, {cast(dice_.among({uint_type, size_type}), at), limit})
          : operate(Op::both, {operate(Op::at_least, {at, 0}), operate(Op::less, {at, limit})});
  out.push_back({.kind = Kind::branch,
                 .value = guard,
                 .body = {access(stores ? Kind::store : Kind::load, pick_buffer(!stores), at)}});
}

void Author::add_chosen_pointer(const Scope& scope, Statements& out) {
  const bool stores = dice_.percent(50);
  const std::size_t one = pick_buffer(!stores);
  const std::size_t other = pick_buffer(!stores);
  const Tree::Pointer to = tree_.pointers[one];
  if (to.fields > 1 || tree_.pointers[other].fields > 1 || to.type != tree_.pointers[other].type) {
    return;
  }
  const std::size_t chosen = tree_.pointers.size();
  tree_.pointers.push_back(to);
  const auto point = [&](std::size_t buffer) -> Statements {
    return {{Kind::point, chosen, buffer, apart_ ? 0 : dice_.between(0, 1)}};
  };
  out.push_back(
      {.kind = Kind::branch, .value = condition(scope), .body = point(one), .other = point(other)});
  out.push_back(
      access(stores ? Kind::store : Kind::load, chosen, apart_ ? own_index(scope) : index(scope)));
}

void Author::add_switch(const Scope& scope, Statements& out) {
  Statement choice{.kind = Kind::select};
  const Expression at = dice_.among(scope.items).at;
  choice.value = dice_.among({at + 0, at % 3, count_ + 0, noise(scope, 1) + 0});
  for (int count = dice_.between(1, 3); count > 0; --count) {
    Statements& body = choice.body.emplace_back().body;
    body = block(scope, dice_.percent(50));
    if (dice_.percent(75)) {
      body.push_back({Kind::leave});
    }
  }
  choice.other = block(scope, dice_.percent(50));
  out.push_back(choice);
}

/// Gives a loop its variable, its condition and its step.
Author::Axis Author::add_counter(const Scope& scope, Statement& loop, Statements& out) {
  const Integer type = dice_.percent(85 - mischief_) ? index_type_ : any_type();
  const Axis item = dice_.among(scope.items);
  Expression end = dice_.among({count_, count_, item.extent, Expression(dice_.between(1, 5))});
  Expression at;
  const auto start = [&](const Expression& first) { at = declare(cast(type, first), out); };
  Expression next;
  switch (dice_.percent(mischief_) ? 0 : dice_.between(1, 11)) {
    case 0:
      start(noise(scope, 1));
      loop.value = operate(dice_.among({Op::less, Op::at_most, Op::greater, Op::unequal}),
                           {at, dice_.percent(50) ? noise(scope, 1) : end});
      next = operate(dice_.among({Op::add, Op::subtract}), {at, noise(scope, 0)});
      break;
    case 1:
      start(end - 1);
      loop.value = type.is_signed ? operate(Op::at_least, {at, 0}) : operate(Op::less, {at, end});
      next = at - dice_.among({1, 1, 2});
      break;
    case 2:
      start(end);
      loop.value = operate(dice_.among({Op::greater, Op::unequal}), {at, 0});
      next = dice_.among({at - 1, at / 2, operate(Op::shift_right, {at, 1})});
      break;
    case 3:
      start(1);
      loop.value = operate(Op::less, {at, end});
      next = dice_.among({at * 2, at + 1});
      break;
    case 4:
      start(dice_.among({0, -1}));
      loop.value = operate(dice_.among({Op::at_most, Op::unequal}), {at, dice_.among({end, {1}})});
      next = at + 1;
      break;
    case 5: {  // over a triangle, or between what a table gives
      const Expression edge = !scope.looked_up.empty() ? scope.looked_up.back()
                              : !scope.turns.empty()   ? scope.turns.back().at
                                                       : item.at;
      const bool from_edge = dice_.percent(50);
      start(from_edge ? edge : 0);
      loop.value = operate(Op::less, {at, from_edge ? end : edge});
      next = at + 1;
      break;
    }
    case 6:
      start(dice_.between(0, 1));
      loop.value = operate(Op::less, {at, end});
      next = at + dice_.among({Expression(2), Expression(3), count_ + 1});
      break;
    default:
      start(0);
      loop.value = operate(Op::less, {at, end});
      next = at + 1;
  }
  if (dice_.percent(8)) {
    loop.value = operate(Op::both, {loop.value, comparison(scope)});
  }
  loop.other.push_back({Kind::assign, static_cast<std::size_t>(at.value), 0, cast(type, next)});
  return {at, end};
}

void Author::add_loop(Scope scope, Statements& out) {
  Statement loop{dice_.percent(4) ? Kind::side_entry
                                  : dice_.among({Kind::for_loop, Kind::for_loop, Kind::for_loop,
                                                 Kind::while_loop, Kind::do_loop}),
                 labels_++};
  loop.second = comparison(scope);
  const Axis counter = add_counter(scope, loop, out);
  if (const std::size_t buffer = pick_buffer(apart_ || dice_.percent(50));
      tree_.pointers[buffer].fields == 1 && dice_.percent(25)) {
    const std::size_t cursor = tree_.pointers.size();
    tree_.pointers.push_back(Tree::Pointer(tree_.pointers[buffer]));
    const bool by_planes = dice_.percent(40);
    out.push_back(
        {Kind::point, cursor, buffer, own_index(scope) * (by_planes ? 1 : counter.extent)});
    loop.other.push_back({Kind::point, cursor, cursor, by_planes ? items_ : 1});
    scope.cursors.push_back(cursor);
    if (!by_planes && dice_.percent(50)) {
      tree_.pointers.push_back(Tree::Pointer(tree_.pointers[buffer]));
      out.push_back({Kind::point, cursor + 1, cursor, counter.extent});
      loop.value = {dice_.among({Op::precedes, Op::differs}), int_type,
                    static_cast<std::int64_t>(cursor)};
    }
  } else if (dice_.percent(20)) {  // a second variable, which moves at some turns or at all
    const Expression moving = declare(cast(index_type_, own_index(scope)), out);
    const Expression next = moving + dice_.among({Expression(1), items_, counter.at});
    loop.other.push_back(
        {Kind::assign, static_cast<std::size_t>(moving.value), 0,
         cast(index_type_,
              dice_.percent(25) ? operate(Op::choice, {comparison(scope), next, moving}) : next)});
    scope.looked_up.push_back(moving);
  }
  scope.turns.push_back(counter);
  scope.numbers.insert(scope.numbers.end(), 3, counter.at);
  Scope after = scope;
  after.looked_up.push_back(counter.at);
  std::erase_if(scope.exits, [](const Statement& s) { return s.kind == Kind::next_turn; });
  scope.exits.push_back({Kind::leave});
  if (loop.kind == Kind::for_loop) {
    scope.exits.push_back({Kind::next_turn});
  }
  loop.body = block(scope, dice_.percent(45));
  out.push_back(loop);
  if (dice_.percent(30)) {  // with the values that the loop leaves behind
    std::ranges::copy(block(after, true), std::back_inserter(out));
  }
}

void Author::add_statement(Scope& scope, Statements& out) {
  const bool nests = --statements_left_ > 0 && scope.depth < 4;
  switch (dice_.between(0, nests ? 19 : 9)) {
    case 0:
      if (const std::size_t table = pick_buffer(true); tree_.pointers[table].is_table) {
        Statement look_up = access(Kind::look_up, table, index(scope));
        const Expression found = declare(0, out);
        look_up.target = found.value;
        out.back() = look_up;
        scope.looked_up.push_back(found);
        scope.numbers.push_back(found);
      }
      break;
    case 1:
      add_guarded_access(scope, out);
      break;
    case 2:
      out.push_back(
          {.kind = Kind::branch, .value = condition(scope), .body = {dice_.among(scope.exits)}});
      break;
    case 3: {  // a variable that a branch changes
      const Expression at = declare(index(scope), out);
      const Statement change{Kind::assign, static_cast<std::size_t>(at.value), 0,
                             cast(at.type, index(scope))};
      out.push_back({.kind = Kind::branch, .value = condition(scope), .body = {change}});
      out.push_back(access(Kind::load, pick_buffer(true), at));
      scope.numbers.push_back(at);
      break;
    }
    case 10:
    case 11:
    case 12:
      out.push_back({.kind = Kind::branch,
                     .value = condition(scope),
                     .body = block(scope, dice_.percent(50)),
                     .other = dice_.percent(50) ? block(scope, dice_.percent(60)) : Statements{}});
      break;
    case 13:
      dice_.percent(50) ? add_switch(scope, out) : add_chosen_pointer(scope, out);
      break;
    case 14:
      if (dice_.percent(40)) {
        Scope inner = scope;
        const std::size_t label = labels_++;
        inner.exits.insert(inner.exits.end(), 4, {Kind::jump, label});
        out.push_back({.kind = Kind::block, .target = label, .body = block(inner, true)});
        break;
      }
      [[fallthrough]];
    case 15:
    case 16:
    case 17:
    case 18:
    case 19:
      add_loop(scope, out);
      break;
    default:
      out.push_back(access(Kind::load, pick_buffer(apart_ || dice_.percent(92)), index(scope)));
  }
}

Statements Author::block(Scope scope, bool stores) {
  Statements out;
  for (int count = dice_.between(1, scope.depth++ == 0 ? 3 : 2); count > 0; --count) {
    add_statement(scope, out);
  }
  for (const std::size_t cursor : scope.cursors) {
    out.push_back(access(tree_.pointers[cursor].is_const ? Kind::load : Kind::store, cursor, 0));
  }
  if (stores) {
    add_store(scope, out);
  }
  return out;
}

}  // namespace ceria::generated
