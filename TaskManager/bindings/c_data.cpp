// Types, buffers, views and parameters.

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <span>

#include "TaskManager/bindings/handles.hpp"

struct ceria_view {  // NOLINT(readability-identifier-naming): C's spelling
  ceria::View<const std::byte> reading{};
  ceria::View<std::byte> writing{};
};

namespace ceria::bindings {
namespace {

template <class... Numbers>
constexpr std::array described{&detail::type_of<Numbers>...};

const detail::Type& struct_type(std::size_t size) {
  struct Table {
    std::mutex mutex;
    std::map<std::size_t, detail::Type> types;  ///< guarded by `mutex`
  };
  // Never destroyed: a static manager's last tasks may still point into it.
  static Table& table = *new Table;
  const std::lock_guard lock(table.mutex);
  return table.types.try_emplace(size, detail::Type{.size = size}).first->second;
}

std::size_t bytes_of(const detail::Type& type, std::size_t count, const char* name) {
  if (checked_size(count, name) > std::numeric_limits<std::ptrdiff_t>::max() / type.size) {
    refuse(name + (" is " + std::to_string(count)) + ", more elements than memory can address");
  }
  return count * type.size;
}

/// Submits a fill or a copy, whose type of element is not known when this is compiled.
void overwrite(ceria_manager* manager, const ceria_buffer& to, const detail::Argument& source) {
  const std::array arguments{argument_for(to, detail::Role::discard), source};
  const Range range = arguments[0].count;
  detail::submit(manager_of(manager).core(), {.range = &range, .arguments = arguments});
}

}  // namespace

const detail::Type& type_of(ceria_type type) {
  static constexpr auto numbers =
      described<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                std::int64_t, std::uint64_t, float, double>;
  if (type < 0) {
    return struct_type(-std::int64_t{type});
  }
  if (type < CERIA_I8 || type > CERIA_F64) {
    refuse(std::to_string(type) + " is no type: use CERIA_I8 to CERIA_F64, or CERIA_STRUCT(size)");
  }
  return *numbers[type - CERIA_I8];
}

detail::Argument argument_for(const ceria_buffer& buffer, detail::Role role) {
  detail::Argument argument = detail::erase(in(buffer.bytes));
  argument.role = role;
  argument.type = buffer.type;
  argument.count /= buffer.type->size;
  return argument;
}

detail::Argument late_integer(const ceria_buffer* buffer, const char* name, detail::Late late) {
  detail::Argument argument = argument_for(*need(buffer, name), detail::Role::in);
  if (argument.type->scalar < detail::Scalar::i8 || argument.type->scalar > detail::Scalar::u64) {
    refuse(std::string(name) + " is not a buffer of integers");
  }
  argument.late = late;
  return argument;
}

}  // namespace ceria::bindings

using namespace ceria::bindings;

ceria_status ceria_wrap(ceria_manager* manager, void* data, ceria_type type, size_t count,
                        ceria_buffer** buffer) {
  return create(__func__, buffer, [&] {
    const auto& element = type_of(type);
    const std::size_t bytes = bytes_of(element, count, "count");
    auto* first = static_cast<std::byte*>(count == 0 ? data : need(data, "data"));
    return ceria_buffer{manager_of(manager).wrap(std::span(first, bytes)), &element};
  });
}

ceria_status ceria_allocate(ceria_manager* manager, ceria_type type, size_t count,
                            ceria_buffer** buffer) {
  return create(__func__, buffer, [&] {
    const auto& element = type_of(type);
    const std::size_t bytes = bytes_of(element, count, "count");
    // Allocations start on a cache line, which suits any element.
    return ceria_buffer{manager_of(manager).allocate<std::byte>(bytes), &element};
  });
}

ceria_status ceria_slice(const ceria_buffer* buffer, size_t offset, size_t count,
                         ceria_buffer** slice) {
  return create(__func__, slice, [&] {
    const auto& [bytes, type] = *need(buffer, "buffer");
    const std::size_t first = bytes_of(*type, offset, "offset");
    const std::size_t length = bytes_of(*type, count, "count");
    if (first + length > bytes.size()) {
      ceria::detail::throw_bad_slice(offset, count, bytes.size() / type->size);
    }
    return ceria_buffer{bytes.slice(first, length), type};
  });
}

ceria_status ceria_fill(ceria_manager* manager, const ceria_buffer* buffer, const void* value) {
  return guarded(__func__, [&] {
    const ceria_buffer& to = *need(buffer, "buffer");
    overwrite(manager, to,
              {.role = ceria::detail::Role::value, .type = to.type, .data = need(value, "value")});
  });
}

ceria_status ceria_copy(ceria_manager* manager, const ceria_buffer* from, const ceria_buffer* to) {
  return guarded(__func__, [&] {
    if (need(from, "from")->type != need(to, "to")->type) {
      refuse("the two buffers have different types of element");
    }
    overwrite(manager, *to, argument_for(*from, ceria::detail::Role::in));
  });
}

ceria_status ceria_release(const ceria_buffer* buffer) {
  return guarded(__func__, [&] { need(buffer, "buffer")->bytes.release(); });
}

void ceria_buffer_destroy(ceria_buffer* buffer) { delete buffer; }

ceria_status ceria_view_create(const ceria_buffer* buffer, ceria_mode mode, void** data,
                               ceria_view** view) {
  return create(__func__, view, [&] {
    *need(data, "data") = nullptr;
    const auto& bytes = need(buffer, "buffer")->bytes;
    ceria_view opened;
    if (mode == CERIA_IN) {
      opened.reading = bytes.read();
      *data = const_cast<std::byte*>(opened.reading.data());
    } else if (mode == CERIA_INOUT) {
      opened.writing = bytes.write();
      *data = opened.writing.data();
    } else {
      refuse("the mode of a view is CERIA_IN or CERIA_INOUT, not " + std::to_string(mode));
    }
    return opened;
  });
}

void ceria_view_destroy(ceria_view* view) { delete view; }

ceria_status ceria_param_create(ceria_type type, const void* value, ceria_param** param) {
  return create(__func__, param, [&] {
    const auto& held = type_of(type);
    return ceria_param{ceria::detail::make_param(need(value, "value"), held.size), &held};
  });
}

ceria_status ceria_param_set(ceria_param* param, const void* value) {
  return guarded(__func__, [&] {
    ceria::detail::store_param(*need(param, "param")->cell, need(value, "value"));
  });
}

void ceria_param_destroy(ceria_param* param) { delete param; }
