#include "tests/model/contents.hpp"

namespace ceria::model {
namespace {

void blend_all(const Step& step, const Word* from, Word* to, Word salt) {
  std::vector<Word> middle(step.action == Action::detour ? step.from.count : 0);
  for (Word i = 0; i < middle.size(); ++i) {
    blend_at(i, from, middle.data(), first_half(step.form), salt);
  }
  for (Word i = 0; i < step.rows; ++i) {
    blend_at(i, middle.empty() ? from : middle.data(), to, step.form, salt);
  }
}

void stencil_all(const Step& step, const Word* from, const Word* table, Word* to, Word salt) {
  for (Word y = 0; y < step.rows; ++y) {
    for (Word x = 0; x < step.form.width; ++x) {
      stencil_at(x, y, from, table, to, step.form, salt, step.rows, 0, 0,
                 step.from.count / step.form.width - step.rows);
    }
  }
}

}  // namespace

void Contents::compute(const Step& step, Word salt) {
  const Form& form = step.form;
  const std::span<const Word> from = words(step.from);
  const std::span<Word> to = words(step.to);
  const auto has_unknown = [&](const Slice& slice) {
    return std::ranges::any_of(states(slice), &State::unknown);
  };
  const bool blurred =
      has_unknown(step.from) ||
      ((step.action == Action::stencil || step.late_salt) && has_unknown(step.table));
  salt = step.late_salt ? words(step.table)[0] : salt;
  const std::span<State> all = states(step.to);
  for (Word i = 0; i < to.size(); ++i) {
    State& state = all[i];
    if (step.action == Action::copy) {
      state.unknown = states(step.from)[i].unknown;
    } else if ((step.up_to ? i < step.rows : step.rows != 0) && !is_hole(i, form)) {
      state.unknown = blurred || (form.keeps != 0 && state.unknown);
    } else if (step.discards && step.rows != 0) {
      state.unknown = true;
    } else if (form.keeps == 0 && state.mark != 0 && step.from != step.to) {
      state.unknown = !certain(state.mark);
      to[i] = 0;
    }
  }
  if (step.reduces) {
    for (Word i = 0; i < step.rows; ++i) {
      add_term(to[i % form.count], scramble(from[i], salt), form);
    }
  } else if (step.action == Action::fill) {
    std::ranges::fill(to, salt);
  } else if (step.action == Action::copy) {
    std::ranges::copy(from, to.begin());
  } else if (step.action == Action::stencil) {
    stencil_all(step, from.data(), words(step.table).data(), to.data(), salt);
  } else {
    blend_all(step, from.data(), to.data(), salt);
  }
}

}  // namespace ceria::model
