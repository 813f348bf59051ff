// Builders, which collect a task argument by argument, and the tasks that they submit.

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "TaskManager/bindings/handles.hpp"

struct ceria_builder {  // NOLINT(readability-identifier-naming): C's spelling
  std::weak_ptr<ceria::TaskManager> manager;
  ceria::Kernel kernel;
  ceria::detail::TaskOptions options{};
  std::vector<ceria::detail::Argument> arguments{};  ///< one without a type has not been set
  std::vector<std::shared_ptr<void>> owners{};       ///< what each argument points into
  std::map<int, std::string> symbols{};              ///< by the argument's index
  ceria_status failure = CERIA_OK;                   ///< of the first setter that failed
  std::string reason{};
};

// NOLINTBEGIN(readability-identifier-naming): C's spelling
struct ceria_running_task {
  ceria::RunningTask task;
};
struct ceria_in_task {
  ceria::InTask inside;
};
// NOLINTEND(readability-identifier-naming)

namespace ceria::bindings {
namespace {

using detail::Role;

/// Far above any kernel's; it keeps a wild index from becoming a huge allocation.
constexpr int max_c_arguments = 4096;

/// The body of a setter. A failure stays with the builder.
template <class Change>
ceria_status change(const char* function, ceria_builder* builder, Change body) noexcept {
  const ceria_status status = guarded(function, [&] { body(*need(builder, "builder")); });
  if (status != CERIA_OK && builder != nullptr && builder->failure == CERIA_OK) {
    builder->failure = status;
    guarded(function, [&] { builder->reason = ceria_last_error(); });
  }
  return status;
}

void set_argument(ceria_builder& builder, int index, const detail::Argument& argument,
                  std::shared_ptr<void> owner = nullptr) {
  if (index < 0 || index >= max_c_arguments) {
    refuse("an argument's index is 0 to " + std::to_string(max_c_arguments - 1) + ", not " +
           std::to_string(index));
  }
  const std::size_t count = std::max<std::size_t>(builder.arguments.size(), index + 1);
  builder.owners.resize(count);
  builder.arguments.resize(count);
  builder.arguments[index] = argument;
  builder.owners[index] = std::move(owner);
  builder.symbols.erase(index);
}

/// The choice that a constant of the C interface stands for.
template <class T, std::size_t Count>
T choose(const std::array<T, Count>& choices, int first, int given, const char* accepted) {
  if (given < first || given - first >= static_cast<int>(Count)) {
    refuse(std::to_string(given) + " is none of " + accepted);
  }
  return choices[given - first];
}

void set_buffer(ceria_builder& builder, int index, const ceria_buffer* buffer, ceria_mode mode,
                const SplitOptions* split) {
  const auto& [bytes, type] = *need(buffer, "buffer");
  detail::Argument argument = argument_for(
      *buffer,
      choose(std::array{Role::in, Role::out, Role::inout, Role::reduce, Role::reduce, Role::reduce,
                        Role::discard, Role::inout},
             CERIA_IN, mode,
             "CERIA_IN, CERIA_OUT, CERIA_DISCARD, CERIA_INOUT, CERIA_AUTO and CERIA_REDUCE_*"));
  argument.bare = mode == CERIA_AUTO;
  if (argument.role == Role::reduce) {
    if (type->scalar == detail::Scalar::none || split != nullptr) {
      refuse("a buffer that is reduced holds numbers and is not split");
    }
    argument.reduction = std::array{sum, minimum, maximum}.at(mode - CERIA_REDUCE_SUM);
  }
  if (split != nullptr) {
    argument.split = true;
    argument.stride = split->stride;
    argument.halo = split->halo;
  }
  set_argument(builder, index, argument, std::make_shared<Buffer<std::byte>>(bytes));
}

Range to_range(int dimensions, const std::size_t* extents) {
  if (dimensions < 1 || dimensions > 3) {
    refuse("a range has 1 to 3 dimensions, not " + std::to_string(dimensions));
  }
  Range range;
  range.dimensions = dimensions;
  for (int i = 0; i < dimensions; ++i) {
    range.extent[i] = checked_size(need(extents, "extents")[i], "an extent");
  }
  return range;
}

std::shared_ptr<TaskManager> manager_behind(const ceria_builder& builder) {
  auto manager = builder.manager.lock();
  if (!manager) {
    throw Error(ErrorCode::invalid_state, "the builder's manager has been destroyed");
  }
  return manager;
}

Task submit_built(const ceria_builder* builder, detail::Indices indices) {
  if (need(builder, "builder")->failure != CERIA_OK) {
    throw Error(static_cast<ErrorCode>(builder->failure), builder->reason);
  }
  for (std::size_t i = 0; i < builder->arguments.size(); ++i) {
    if (builder->arguments[i].type == nullptr) {
      refuse("argument " + std::to_string(i) + " of " + builder->kernel.name() + " is not set");
    }
  }
  std::vector<std::string_view> symbols;
  for (const auto& [index, name] : builder->symbols) {
    if (index + builder->symbols.size() < builder->arguments.size()) {
      refuse("the symbol " + name + " must come after the kernel's arguments");
    }
    symbols.push_back(name);
  }
  return detail::submit(manager_behind(*builder)->core(),
                        {&builder->options, indices.range, builder->arguments, &builder->kernel,
                         nullptr, nullptr, indices.count, symbols});
}

}  // namespace
}  // namespace ceria::bindings

using namespace ceria::bindings;

ceria_status ceria_create_task(ceria_manager* manager, const ceria_kernel* kernel,
                               ceria_builder** builder) {
  return create(__func__, builder, [&] {
    return ceria_builder{need(manager, "manager")->manager, need(kernel, "kernel")->kernel};
  });
}

void ceria_builder_destroy(ceria_builder* builder) { delete builder; }

ceria_status ceria_set_buffer(ceria_builder* builder, int index, const ceria_buffer* buffer,
                              ceria_mode mode) {
  return change(__func__, builder,
                [&](ceria_builder& task) { set_buffer(task, index, buffer, mode, nullptr); });
}

ceria_status ceria_set_split(ceria_builder* builder, int index, const ceria_buffer* buffer,
                             ceria_mode mode, size_t stride, size_t halo) {
  return change(__func__, builder, [&](ceria_builder& task) {
    const ceria::SplitOptions split{checked_size(stride, "stride"), checked_size(halo, "halo")};
    set_buffer(task, index, buffer, mode, &split);
  });
}

ceria_status ceria_set_value(ceria_builder* builder, int index, ceria_type type,
                             const void* value) {
  return change(__func__, builder, [&](ceria_builder& task) {
    const auto& held = type_of(type);
    const auto* first = static_cast<const std::byte*>(need(value, "value"));
    const auto copy = std::make_shared<std::vector<std::byte>>(first, first + held.size);
    set_argument(task, index, {.role = Role::value, .type = &held, .data = copy->data()}, copy);
  });
}

ceria_status ceria_set_param(ceria_builder* builder, int index, const ceria_param* param) {
  return change(__func__, builder, [&](ceria_builder& task) {
    const auto& [cell, type] = *need(param, "param");
    set_argument(task, index, {.role = Role::param, .type = type, .data = cell.get()}, cell);
  });
}

ceria_status ceria_set_value_of(ceria_builder* builder, int index, const ceria_buffer* buffer) {
  return change(__func__, builder, [&](ceria_builder& task) {
    set_buffer(task, index, buffer, CERIA_IN, nullptr);
    task.arguments[index].late = ceria::detail::Late::value;
  });
}

ceria_status ceria_set_symbol(ceria_builder* builder, int index, const char* name,
                              const ceria_buffer* buffer, ceria_mode mode) {
  return change(__func__, builder, [&](ceria_builder& task) {
    if (mode != CERIA_IN && mode != CERIA_OUT && mode != CERIA_INOUT) {
      refuse("the mode of a symbol is CERIA_IN, CERIA_OUT or CERIA_INOUT");
    }
    set_buffer(task, index, buffer, mode, nullptr);
    task.symbols[index] = need(name, "name");
  });
}

ceria_status ceria_set_local(ceria_builder* builder, int index, ceria_type type, size_t count) {
  return change(__func__, builder, [&](ceria_builder& task) {
    set_argument(
        task, index,
        {.role = Role::local, .type = &type_of(type), .count = checked_size(count, "count")});
  });
}

ceria_status ceria_set_piece(ceria_builder* builder, int index, ceria_piece piece) {
  return change(__func__, builder, [&](ceria_builder& task) {
    using ceria::detail::erase;
    const std::array pieces{erase(ceria::piece_size), erase(ceria::piece_offset),
                            erase(ceria::piece_halo_front), erase(ceria::piece_halo_back)};
    set_argument(task, index, choose(pieces, CERIA_PIECE_SIZE, piece, "CERIA_PIECE_*"));
  });
}

ceria_status ceria_set_target(ceria_builder* builder, ceria_target target) {
  return change(__func__, builder, [&](ceria_builder& task) {
    using ceria::Target;
    task.options.target = choose(std::array{Target::any, Target::cpu, Target::device, Target::io},
                                 CERIA_ON_ANY, target, "CERIA_ON_*");
    task.options.device.clear();
  });
}

ceria_status ceria_set_device(ceria_builder* builder, int device) {
  return change(__func__, builder, [&](ceria_builder& task) {
    task.options.device = device_of(*manager_behind(task), device).id;
    task.options.target = ceria::Target::device;
  });
}

ceria_status ceria_set_priority(ceria_builder* builder, int priority) {
  return change(__func__, builder, [&](ceria_builder& task) { task.options.priority = priority; });
}

ceria_status ceria_set_name(ceria_builder* builder, const char* name) {
  return change(__func__, builder,
                [&](ceria_builder& task) { task.options.name = need(name, "name"); });
}

ceria_status ceria_set_group_size(ceria_builder* builder, int dimensions, const size_t* extents) {
  return change(__func__, builder, [&](ceria_builder& task) {
    task.options.group_size = to_range(dimensions, extents);
  });
}

ceria_status ceria_wait_for(ceria_builder* builder, const ceria_task* task) {
  return change(__func__, builder, [&](ceria_builder& later) {
    later.options.wait_for.push_back(need(task, "task")->task);
  });
}

ceria_status ceria_spawn(ceria_builder* builder, ceria_task** task) {
  return submit(__func__, task, [&] { return submit_built(builder, {}); });
}

ceria_status ceria_iterate(ceria_builder* builder, int dimensions, const size_t* extents,
                           ceria_task** task) {
  return submit(__func__, task, [&] {
    const ceria::Range range = to_range(dimensions, extents);
    return submit_built(builder, {&range});
  });
}

ceria_status ceria_iterate_up_to(ceria_builder* builder, size_t capacity, const ceria_buffer* count,
                                 ceria_task** task) {
  return submit(__func__, task, [&] {
    const ceria::Range range = checked_size(capacity, "capacity");
    const auto late = late_integer(count, "count", ceria::detail::Late::count);
    return submit_built(builder, {&range, &late});
  });
}

ceria_status ceria_task_wait(const ceria_task* task) {
  return guarded(__func__, [&] { need(task, "task")->task.wait(); });
}

ceria_status ceria_task_done(const ceria_task* task, int* done) {
  return guarded(__func__, [&] { *need(done, "done") = need(task, "task")->task.done() ? 1 : 0; });
}

ceria_status ceria_task_cancel(const ceria_task* task, int* cancelled) {
  return guarded(__func__, [&] {
    const bool stopped = need(task, "task")->task.cancel();
    if (cancelled != nullptr) {
      *cancelled = stopped ? 1 : 0;
    }
  });
}

void ceria_task_destroy(ceria_task* task) { delete task; }

ceria_status ceria_this_task(ceria_running_task** task) {
  return create(__func__, task, ceria::this_task);
}

void ceria_running_task_destroy(ceria_running_task* task) { delete task; }

ceria_status ceria_in_task_create(const ceria_running_task* task, ceria_in_task** inside) {
  return create(__func__, inside, [&] { return ceria::InTask(need(task, "task")->task); });
}

void ceria_in_task_destroy(ceria_in_task* inside) { delete inside; }
