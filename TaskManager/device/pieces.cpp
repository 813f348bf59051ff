#include "TaskManager/device/pieces.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/number.hpp"

namespace ceria::detail {
namespace {

/// A piece's block on a device starts at such a multiple of bytes into its buffer, so that vectors
/// lie as they would in the whole.
constexpr std::size_t block_alignment = 128;

Window with_halo(const Argument& argument, Window window) {
  return {window.begin - std::min(window.begin, argument.halo),
          std::min(window.end + argument.halo, argument.count / argument.stride)};
}

const Argument* first_with_halo(const Work& work) {
  const auto found = std::ranges::find_if(work.arguments,
                                          [](const Argument& a) { return a.split && a.halo != 0; });
  return found != work.arguments.end() ? &*found : nullptr;
}

std::size_t piece_value(const Work& work, Role role, Window window) {
  if (role == Role::piece_size || role == Role::piece_offset) {
    return role == Role::piece_size ? window.size() : window.begin;
  }
  const Argument* argument = first_with_halo(work);
  const Window wide = argument != nullptr ? with_halo(*argument, window) : window;
  return role == Role::piece_halo_front ? window.begin - wide.begin : wide.end - window.end;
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

}  // namespace

void check_split(Work& work) {
  const auto refuse = [&](const Argument& argument, const std::string& why) {
    throw Error(ErrorCode::invalid_argument,
                text(work.label(), ": argument ", &argument - work.arguments.data() + 1, " ", why));
  };
  const Range& range = work.range;
  const std::size_t extent = last_extent(range);
  work.cut = std::make_unique<Cut>();
  work.cut->own_pieces = std::ranges::any_of(work.arguments, is_piece_value) ||
                         (!work.kernel && work.side != Side::cpu);
  bool asks_for_halos = false;
  for (Argument& argument : work.arguments) {
    asks_for_halos |= argument.role >= Role::piece_halo_front;
    Partition& partition = work.cut->partitions.emplace_back();
    partition.size = static_cast<std::int64_t>(is_buffer(argument) ? bytes_of(argument) : 0);
    if (!argument.split) {
      if (writes(argument) && (!argument.bare || work.cut->own_pieces)) {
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
    const std::size_t reached = std::min(indices, extent + argument.halo) * argument.stride;
    const auto bytes = [&](std::size_t count) {
      return static_cast<std::int64_t>(count * argument.type->size);
    };
    partition = Partition::declared(bytes(argument.stride), bytes(argument.halo * argument.stride),
                                    bytes(reached), extent);
    if (work.cut->own_pieces) {
      argument.count = reached;
    } else if (argument.role == Role::discard && argument.count > reached) {
      argument.role = Role::out;  // the elements that no piece has keep their values
    }
  }
  const Argument* first = first_with_halo(work);
  for (const Argument& argument : work.arguments) {
    if (asks_for_halos && range.count() != 0 && argument.split && argument.halo != 0 &&
        (argument.halo != first->halo ||
         argument.count / argument.stride != first->count / first->stride)) {
      refuse(argument,
             "has another halo than an earlier one, so piece_halo_front and "
             "piece_halo_back cannot describe both");
    }
  }
}

bool calls_natively(const Work& work) {
  bool found = false;
  work.devices.for_each(
      [&](std::size_t index) { found |= bool(work.kernel->devices[index].host); });
  return found;
}

Range range_seen(const Work& work, Window window) {
  return work.has_own_pieces() || work.count() != nullptr ? range_of(work, window) : work.range;
}

Argument argument_seen(const Work& work, std::size_t index, Window window) {
  return work.has_own_pieces() ? piece_of(work.arguments[index], window) : work.arguments[index];
}

Region region_of(const Work& work, std::size_t index, Window window, Pattern& pattern) {
  const Argument& argument = work.arguments[index];
  const Span whole = span_of(argument);
  if (!argument.split) {
    return whole;
  }
  if (work.cut->own_pieces || calls_natively(work)) {
    return span_of(piece_of(argument, window));
  }
  const Partition& partition = work.cut->partitions[index];
  pattern.spans.clear();
  for (const auto [begin, end] : partition.stretches(window.begin, window.end)) {
    pattern.spans.push_back({whole.begin + begin, whole.begin + end});
  }
  if (pattern.spans.empty()) {
    return Span{whole.begin, whole.begin};
  }
  const std::size_t before = pattern.spans.front().begin - whole.begin;
  return {pattern, partition.scattered
                       ? whole
                       : Span{whole.begin + before / block_alignment * block_alignment,
                              pattern.spans.back().end}};
}

Footprint footprint_of(const Work& work, std::size_t indices) {
  Footprint footprint;
  for (const Argument& argument : work.arguments) {
    const auto covers = [&](const Argument& earlier) {
      return is_data(earlier) && !earlier.split && span_of(earlier) == span_of(argument);
    };
    if (!is_buffer(argument) ||
        (is_data(argument) &&
         std::any_of<const Argument*>(work.arguments.data(), &argument, covers))) {
      continue;
    }
    std::size_t bytes = bytes_of(argument);
    if (argument.split && indices < last_extent(work.range)) {
      const Partition& partition = work.cut->partitions[&argument - work.arguments.data()];
      bytes =
          std::min(bytes, partition.width(indices) + (work.cut->own_pieces ? 0 : block_alignment));
    }
    footprint.bytes += bytes;
    footprint.largest = std::max(footprint.largest, bytes);
  }
  return footprint;
}

const void* value_of(const Work& work, const Argument& argument, Window window,
                     const ParamValues& params, const Type& wanted, std::uint64_t& cell) {
  const void* value = value_of(argument, params);
  if (is_piece_value(argument)) {
    cell = piece_value(work, argument.role, window);
    value = &cell;
  }
  if (argument.type->scalar == wanted.scalar || !is_number(*argument.type) || !is_number(wanted)) {
    return value;
  }
  // Submission has let only an untyped parameter of its own size have a number that does not fit.
  std::uint64_t converted = 0;
  return convert_number(argument.type->scalar, value, wanted.scalar, converted)
             ? &(cell = converted)
             : value;
}

}  // namespace ceria::detail
