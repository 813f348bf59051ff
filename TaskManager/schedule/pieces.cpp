#include "TaskManager/schedule/pieces.hpp"

#include "TaskManager/kernel/number.hpp"
#include "TaskManager/support/text.hpp"

namespace ceria::detail {
namespace {

Window with_halo(const Argument& argument, Window window) {
  return {window.begin - std::min(window.begin, argument.halo),
          std::min(window.end + argument.halo, argument.count / argument.stride)};
}

const Argument* first_with_halo(const Node& whole) {
  const auto* found = std::find_if(whole.arguments.begin(), whole.arguments.end(),
                                   [](const Argument& a) { return a.split && a.halo != 0; });
  return found != whole.arguments.end() ? found : nullptr;
}

std::size_t piece_value(const Node& whole, Role role, Window window) {
  if (role == Role::piece_size || role == Role::piece_offset) {
    return role == Role::piece_size ? window.size() : window.begin;
  }
  const Argument* argument = first_with_halo(whole);
  const Window wide = argument != nullptr ? with_halo(*argument, window) : window;
  return role == Role::piece_halo_front ? window.begin - wide.begin : wide.end - window.end;
}

}  // namespace

void check_split(Node& node) {
  const auto refuse = [&](const Argument& argument, const std::string& why) {
    throw Error(ErrorCode::invalid_argument,
                text(node.label(), ": argument ", &argument - node.arguments.data() + 1, " ", why));
  };
  const Range& range = node.details.work.range;
  const std::size_t extent = last_extent(range);
  bool asks_for_halos = false;
  for (Argument& argument : node.arguments) {
    asks_for_halos |= argument.role >= Role::piece_halo_front;
    if (!argument.split) {
      if (writes(argument)) {
        refuse(argument,
               "is written by every piece of a split task; split it too, or use reduce()");
      }
      continue;
    }
    if (argument.halo != 0 && argument.role != Role::in) {
      refuse(argument, "has a halo, which only in() may have");
    }
    if (range.count() == 0) {
      argument.count = 0;
      continue;
    }
    argument.stride = argument.stride != 0 ? argument.stride : range.count() / extent;
    const std::size_t indices = argument.count / argument.stride;
    if (indices < extent) {
      refuse(argument, text("has ", argument.count, " elements, too few for ", extent,
                            " indices with a stride of ", argument.stride));
    }
    argument.halo = std::min(argument.halo, indices);
    argument.count = std::min(indices, extent + argument.halo) * argument.stride;
  }
  const Argument* first = first_with_halo(node);
  for (const Argument& argument : node.arguments) {
    if (asks_for_halos && range.count() != 0 && argument.split && argument.halo != 0 &&
        (argument.halo != first->halo ||
         argument.count / argument.stride != first->count / first->stride)) {
      refuse(argument,
             "has another halo than an earlier one, so piece_halo_front and "
             "piece_halo_back cannot describe both");
    }
  }
}

Argument piece_of(const Argument& argument, Window window) {
  Argument piece = argument;
  if (argument.split && argument.count != 0) {
    const Window wide = with_halo(argument, window);
    piece.data = span_of(argument).data() + wide.begin * argument.stride * argument.type->size;
    piece.count = wide.size() * argument.stride;
  }
  return piece;
}

Footprint footprint_of(const Node& whole, std::size_t indices) {
  Footprint footprint;
  for (const Argument& argument : whole.arguments) {
    const auto covers = [&](const Argument& earlier) {
      return is_data(earlier) && !earlier.split && span_of(earlier) == span_of(argument);
    };
    if (!is_buffer(argument) ||
        (is_data(argument) && std::any_of(whole.arguments.begin(), &argument, covers))) {
      continue;
    }
    const std::size_t count =
        argument.split ? std::min(argument.count, (indices + 2 * argument.halo) * argument.stride)
                       : argument.count;
    footprint.bytes += count * argument.type->size;
    footprint.largest = std::max(footprint.largest, count * argument.type->size);
  }
  return footprint;
}

const void* value_of(const Node& whole, const Argument& argument, Window window, const Type& wanted,
                     std::uint64_t& cell) {
  const void* value = argument.data;
  if (argument.role != Role::value) {
    cell = piece_value(whole, argument.role, window);
    value = &cell;
  }
  if (argument.type->scalar == wanted.scalar || !is_number(*argument.type) || !is_number(wanted)) {
    return value;
  }
  convert_number(argument.type->scalar, value, wanted.scalar, cell);  // checked at submission
  return &cell;
}

}  // namespace ceria::detail
