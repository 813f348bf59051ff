// A kernel's parameters, its ids and its outermost guard.
#include "tests/facts/author.hpp"

namespace ceria::generated {

Expression Author::add_scalar(Tree::Role role, Integer type) {
  tree_.scalars.push_back(role);
  tree_.variables.push_back(type);
  return {Op::variable, type, std::ssize(tree_.variables) - 1};
}

void Author::add_parameters(Scope& scope) {
  const int outputs = dice_.between(1, 2);
  for (int count = outputs + dice_.between(1, 3); std::ssize(tree_.pointers) < count;) {
    Tree::Pointer pointer{dice_.percent(75) ? uint_type : Integer{any_type().bits, false}};
    pointer.is_const = std::ssize(tree_.pointers) >= outputs;
    pointer.is_table = pointer.is_const && dice_.percent(40);
    pointer.type = pointer.is_table ? int_type : pointer.type;
    pointer.fields = !pointer.is_table && dice_.percent(12) ? dice_.between(2, 3) : 1;
    tree_.pointers.push_back(pointer);
  }
  tree_.buffers = tree_.pointers.size();
  const Integer type = dice_.percent(75) ? index_type_ : dice_.among({int_type, uint_type});
  for (unsigned dimension = 0; dimension < tree_.dimensions; ++dimension) {
    extents_.push_back(add_scalar(static_cast<Tree::Role>(dimension), type));
  }
  items_ = add_scalar(Tree::Role::items, type);
  count_ = add_scalar(Tree::Role::count, dice_.percent(85) ? type : any_type());
  anything_ = add_scalar(Tree::Role::any, any_type());
  scope.numbers = {extents_[0], items_, count_, anything_, anything_};
}

void Author::add_ids(Scope& scope) {
  const bool by_groups = dice_.percent(12);
  const bool asks_size = dice_.percent(15);
  for (unsigned d = 0; d < tree_.dimensions; ++d) {
    const auto ask = [&](Op op) { return cast(index_type_, query(op, d)); };
    const Expression id = by_groups ? ask(Op::group_id) * ask(Op::group_size) + ask(Op::local_id)
                                    : ask(Op::global_id);
    scope.items.push_back(
        {declare(id, tree_.body), asks_size ? ask(Op::global_size) : extents_[d]});
    scope.numbers.push_back(scope.items.back().at);
  }
  if (tree_.dimensions == 1 && dice_.percent(20)) {  // one id stands for two
    const Expression id = scope.items[0].at;
    const bool in_groups = dice_.percent(30);
    const Expression width = in_groups ? cast(index_type_, query(Op::group_size, 0)) : count_ + 1;
    const Expression row = declare(id / width, tree_.body);
    const Expression column = dice_.percent(60) ? id % width : id - row * width;
    scope.items = {{declare(column, tree_.body), width}, {row, (extents_[0] + width - 1) / width}};
  }
}

void Author::add_body(Scope scope) {
  Statements& out = tree_.body;
  const int shape = dice_.between(0, 9);
  if (shape <= 1) {
    out.push_back({.kind = Kind::block, .target = labels_++, .body = block(scope, true)});
  } else if (shape <= 3) {
    out.push_back({.kind = Kind::branch,
                   .value = operate(Op::negation, {within(scope.items, 0)}),
                   .body = {{Kind::finish}}});
    out.push_back({.kind = Kind::block, .target = labels_++, .body = block(scope, true)});
  } else if (shape <= 6) {
    out.push_back({.kind = Kind::branch,
                   .value = within(scope.items, dice_.among({0, 0, 1})),
                   .body = block(scope, true)});
  } else if (shape == 7) {  // the border is treated apart
    const Statement split{.kind = Kind::branch,
                          .value = within(scope.items, 1),
                          .body = block(scope, true),
                          .other = block(scope, true)};
    out.push_back({.kind = Kind::branch, .value = within(scope.items, 0), .body = {split}});
  } else {  // each work-item strides over the grid
    const Expression at = declare(cast(index_type_, query(Op::global_id, 0)), out);
    scope.items[0] = {at, dice_.percent(50) ? items_ * 2 : scope.items[0].extent};
    const Statement step{Kind::assign, static_cast<std::size_t>(at.value), 0,
                         cast(index_type_, at + query(Op::global_size, 0))};
    scope.exits.push_back({Kind::next_turn});
    out.push_back({.kind = Kind::for_loop,
                   .value = operate(Op::less, {at, scope.items[0].extent}),
                   .body = block(scope, true),
                   .other = {step}});
  }
}

Tree Author::kernel() && {
  tree_.dimensions = dice_.among({1, 1, 1, 2, 2, 3});
  index_type_ = dice_.among({int_type, int_type, int_type, uint_type, size_type, {64, true}});
  mischief_ = dice_.among({0, 0, 5, 15, 50});
  statements_left_ = dice_.between(1, 7);
  Scope scope;
  scope.exits = {{Kind::finish}};
  add_parameters(scope);
  add_ids(scope);
  add_body(scope);
  return std::move(tree_);
}

}  // namespace ceria::generated
