#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "tests/facts/cases.hpp"
#include "tests/facts/dice.hpp"

#include <optional>

namespace ceria::generated {

/// Cuts a case at random places, as its verdict allows, and says what is wrong with the pieces:
/// each must have all that it touches, and share with no other a byte that may be written. An empty
/// string if nothing is wrong; nothing if the case is not cut.
std::optional<std::string> check_pieces(const Case& launch, const detail::Setting& setting,
                                        const detail::Verdict& verdict, Dice& dice);

}  // namespace ceria::generated
