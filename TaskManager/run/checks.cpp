#include "TaskManager/run/checks.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/coherence/storage.hpp"

#include <unistd.h>

namespace ceria::detail {
namespace {

using Arguments = std::span<const Argument>;

[[noreturn]] void refuse(const Work& work, const std::string& why) {
  throw Error(ErrorCode::invalid_argument, text(work.label(), ": ", why));
}

/// Up to this many arguments, comparing every pair beats sorting them.
constexpr std::size_t few_arguments = 64;

/// For two arguments that overlap, one of them written.
void check_pair(const Work& work, Arguments arguments, std::size_t one, std::size_t other) {
  const Argument& first = arguments[one];
  const Argument& second = arguments[other];
  if (span_of(first) != span_of(second) || first.split || second.split) {
    refuse(work, text("arguments ", std::min(one, other) + 1, " and ", std::max(one, other) + 1,
                      " overlap and one is written; they must be identical and unsplit, or apart"));
  }
}

/// Compares each buffer with those that start within it.
void check_many_overlaps(const Work& work, Arguments arguments) {
  std::vector<std::pair<std::uintptr_t, std::size_t>> starts;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (is_buffer(arguments[index]) && arguments[index].count != 0) {
      starts.emplace_back(span_of(arguments[index]).begin, index);
    }
  }
  std::sort(starts.begin(), starts.end());
  for (auto one = starts.begin(); one != starts.end(); ++one) {
    const Argument& first = arguments[one->second];
    for (auto other = one + 1; other != starts.end() && other->first < span_of(first).end;
         ++other) {
      if (!only_reads(first) || !only_reads(arguments[other->second])) {
        check_pair(work, arguments, one->second, other->second);
      }
    }
  }
}

void check_copy(const Work& work) {
  const Argument& to = work.arguments[0];
  const Argument& from = work.arguments[1];
  if (from.storage == nullptr || to.storage == nullptr) {
    refuse(work, text("the ", from.storage == nullptr ? "source" : "destination",
                      " is a Buffer that was never given memory"));
  }
  if (from.count != to.count) {
    refuse(work, text("the source has ", from.count, " elements and the destination ", to.count,
                      "; slice the longer one"));
  }
  if (span_of(from).overlaps(span_of(to))) {
    refuse(work, "the source and the destination overlap; copy through a third buffer");
  }
}

void check_range(const Work& work) {
  std::size_t count = 1;
  for (const std::size_t extent : work.range.extent) {
    if (__builtin_mul_overflow(count, extent, &count) || count > PTRDIFF_MAX) {
      refuse(work, text("the range ", range_text(work.range), " has too many indices"));
    }
  }
  const Range group = work.group().value_or(Range{});
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    if (group[dimension] == 0 || (dimension >= work.range.dimensions && group[dimension] != 1)) {
      refuse(work, text("the group size ", range_text(group), " does not suit the range ",
                        range_text(work.range)));
    }
  }
}

/// No processor has more local memory than the host has in all, and the sums stay far from
/// overflowing.
void check_local_memory(const Work& work) {
  static const auto most = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * getpagesize());
  for (const Argument& argument : work.arguments) {
    if (argument.role == Role::local && argument.count > most / argument.type->size) {
      throw Error(ErrorCode::limit_exceeded,
                  text(work.label(), ": argument ", &argument - work.arguments.data() + 1,
                       " asks for local memory of ", argument.count, " elements of ",
                       argument.type->size, " bytes, but this machine has ", size_text(most)));
    }
  }
}

}  // namespace

void check_buffers(const Work& work, Arguments arguments, const Context& manager) {
  const bool many = arguments.size() > few_arguments;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    if (!is_buffer(argument)) {
      continue;
    }
    if (argument.storage == nullptr) {
      refuse(work, text("argument ", index + 1, " is a Buffer that was never given memory"));
    }
    if (&argument.storage->context != &manager) {
      refuse(work, text("argument ", index + 1, " is a buffer of another TaskManager"));
    }
    if (only_reads(argument) || many) {
      continue;
    }
    const Span span = span_of(argument);
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      if (other != index && is_buffer(arguments[other]) &&
          span.overlaps(span_of(arguments[other]))) {
        check_pair(work, arguments, index, other);
      }
    }
  }
  if (many) [[unlikely]] {
    check_many_overlaps(work, arguments);
  }
}

void check_late(const Work& work) {
  for (const Argument& argument : work.arguments) {
    if (argument.late != Late::no && argument.count != 1) {
      refuse(work,
             text(argument.late == Late::count
                      ? "the count of up_to()"
                      : text("argument ", &argument - work.arguments.data() + 1, ", a value_of(),"),
                  " is a buffer of ", argument.count,
                  " elements; give it one, as by slice(index, 1)"));
    }
  }
  if (work.split && work.count() != nullptr) {
    refuse(work, "a range that is up_to() a count cannot be cut; leave out split()");
  }
}

void check_symbols_apart(const Work& work, std::span<const std::string_view> symbols) {
  const Arguments all =
      work.arguments.first(work.arguments.size() - (work.count() != nullptr ? 1 : 0));
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Argument& symbol = all.last(symbols.size())[index];
    for (const Argument& other : all) {
      if (&other != &symbol && is_buffer(other) && span_of(other).overlaps(span_of(symbol)) &&
          !(only_reads(other) && only_reads(symbol))) {
        refuse(work, text("the symbol ", symbols[index], " shares bytes with argument ",
                          &other - all.data() + 1, ", and one is written; give it a copy"));
      }
    }
  }
}

void check_sizes(const Work& work) {
  if (work.body == Work::Body::copy) {
    check_copy(work);
  }
  check_range(work);
  check_local_memory(work);
}

}  // namespace ceria::detail
