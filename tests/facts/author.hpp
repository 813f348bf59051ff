#pragma once

#include "tests/facts/dice.hpp"
#include "tests/facts/syntax.hpp"

namespace ceria::generated {

/// Makes up one kernel. Most of it is what people write, with their mistakes, and some is noise.
class Author {
 public:
  Author(Dice& dice, const CaseOptions& options) : dice_(dice), apart_(options.apart) {
    tree_.is_cuda = options.is_cuda;
  }

  Tree kernel() &&;

 private:
  using Op = Expression::Op;
  using Kind = Statement::Kind;

  /// A number that is meant to be from 0 up to `extent`.
  struct Axis {
    Expression at;
    Expression extent;
  };

  /// What a statement may use.
  struct Scope {
    std::vector<Axis> items;  ///< the work-item's own place, the fastest first
    std::vector<Axis> turns;
    std::vector<Expression> numbers;
    std::vector<Expression> looked_up;
    std::vector<std::size_t> cursors;  ///< pointers that move with a loop
    Statements exits;
    int depth = 0;
  };

  // expressions.cpp
  Integer any_type();
  Expression query(Op op, unsigned dimension);
  Expression noise(const Scope& scope, int depth);
  Expression neighbour(const Axis& axis);
  Expression confined(const Expression& number, const Expression& extent);
  Expression overflowing(const Scope& scope);
  Expression own_index(const Scope& scope);
  Expression index(const Scope& scope);
  Expression comparison(const Scope& scope);
  Expression condition(const Scope& scope, int depth = 2);
  Expression within(const std::vector<Axis>& axes, int margin);

  // statements.cpp
  Expression declare(const Expression& value, Statements& out);
  std::size_t pick_buffer(bool is_const);
  Statement access(Kind kind, std::size_t pointer, const Expression& at);
  void add_store(const Scope& scope, Statements& out);
  void add_guarded_access(const Scope& scope, Statements& out);
  void add_chosen_pointer(const Scope& scope, Statements& out);
  void add_switch(const Scope& scope, Statements& out);
  Axis add_counter(const Scope& scope, Statement& loop, Statements& out);
  void add_loop(Scope scope, Statements& out);
  void add_statement(Scope& scope, Statements& out);
  Statements block(Scope scope, bool stores);

  // kernels.cpp
  Expression add_scalar(Tree::Role role, Integer type);
  void add_parameters(Scope& scope);
  void add_ids(Scope& scope);
  void add_body(Scope scope);

  Dice& dice_;
  const bool apart_;
  Tree tree_;
  Integer index_type_;
  int mischief_ = 0;  ///< in percent: how much is noise
  int statements_left_ = 0;
  std::size_t labels_ = 0;
  std::vector<Expression> extents_;
  Expression items_;
  Expression count_;
  Expression anything_;
};

}  // namespace ceria::generated
