#pragma once

#include <string>

namespace ceria::detail {

class Core;

/// One line for each unfinished task or view, saying what it waits for.
std::string describe_pending(Core& core);

}  // namespace ceria::detail
