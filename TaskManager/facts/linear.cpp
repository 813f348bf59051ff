#include "TaskManager/facts/linear.hpp"

namespace ceria::detail {

Form Form::of_atom(Atom atom) {
  Form form;
  form.parts.push_back({atom, 1});
  return form;
}

Form Form::of_number(Wide number) {
  Form form;
  form.constant = number;
  return form;
}

std::int64_t Form::factor_of(Atom atom) const {
  const Part* found = std::ranges::find(parts, atom, &Part::atom);
  return found != parts.end() ? found->factor : 0;
}

std::optional<Form> Form::plus(const Form& other, Wide factor) const {
  const Wide most_constant = power_of_two(112);
  if (magnitude(factor) > power_of_two(64) ||
      (factor != 0 && magnitude(other.constant) > most_constant / magnitude(factor))) {
    return std::nullopt;
  }
  Form sum = of_number(constant + other.constant * factor);
  const Part* mine = parts.begin();
  const Part* theirs = other.parts.begin();
  while (mine != parts.end() || theirs != other.parts.end()) {
    const Atom atom = std::min(mine != parts.end() ? mine->atom : ~Atom{0},
                               theirs != other.parts.end() ? theirs->atom : ~Atom{0});
    Wide total = mine != parts.end() && mine->atom == atom ? (mine++)->factor : 0;
    total += theirs != other.parts.end() && theirs->atom == atom ? (theirs++)->factor * factor : 0;
    if (magnitude(total) > most_factor) {
      return std::nullopt;
    }
    if (total != 0) {
      sum.parts.push_back({atom, static_cast<std::int64_t>(total)});
    }
  }
  if (sum.parts.size() > most_parts || magnitude(sum.constant) > most_constant) {
    return std::nullopt;
  }
  return sum;
}

}  // namespace ceria::detail
