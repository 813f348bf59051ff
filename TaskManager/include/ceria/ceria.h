/* Ceria's C interface. Each call means what its C++ namesake does.
 *
 * A call that can fail returns a status, and then leaves null in the handle that it was to make.
 * Every handle is destroyed once; destroying null does nothing. Tasks keep what they use alive,
 * and handles may outlive their manager. Any thread may call, but a builder has one at a time. */
#ifndef CERIA_CERIA_H
#define CERIA_CERIA_H

#include <ceria/export.hpp>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ceria_manager ceria_manager;
typedef struct ceria_buffer ceria_buffer;
typedef struct ceria_view ceria_view;
typedef struct ceria_kernel ceria_kernel;
typedef struct ceria_builder ceria_builder;
typedef struct ceria_task ceria_task;
typedef struct ceria_running_task ceria_running_task;
typedef struct ceria_in_task ceria_in_task;
typedef struct ceria_graph ceria_graph;
typedef struct ceria_param ceria_param;

/* ---- Failure ---- */

/* CERIA_OK, or one of the codes of ceria::ErrorCode, or CERIA_TASK_FAILED. */
typedef int ceria_status;
enum {
  CERIA_OK,
  CERIA_INVALID_ARGUMENT,
  CERIA_INVALID_CONFIG,
  CERIA_NOT_FOUND,
  CERIA_COMPILE_FAILED,
  CERIA_UNSUPPORTED,
  CERIA_LIMIT_EXCEEDED,
  CERIA_OUT_OF_MEMORY,
  CERIA_DEVICE_ERROR,
  CERIA_DEVICE_LOST,
  CERIA_CANCELLED,
  CERIA_DEADLOCK,
  CERIA_INVALID_STATE,
  CERIA_IO_ERROR,
  CERIA_REMOTE_FAILURE,
  CERIA_OUT_OF_BOUNDS,
  CERIA_TASK_FAILED = 100 /* a function of the program's own failed */
};

/* The message of this thread's latest failure, or "". It lasts until the next one. */
CERIA_API const char* ceria_last_error(void);

/* Sets this thread's last error and returns `status`. A function that Ceria calls can end with
 * `return ceria_fail(CERIA_TASK_FAILED, "why");`, and whoever waits for it gets both. */
CERIA_API ceria_status ceria_fail(ceria_status status, const char* message);

/* ---- The manager ---- */

/* A field left 0 or null takes its environment variable, then its default. */
typedef struct ceria_config {
  int64_t cpu_workers;
  const char* devices;
  int64_t stages;
  int64_t device_memory;
  const char* cache_dir;
  const char* trace;
  int64_t max_pending;
} ceria_config;

typedef struct ceria_stats {
  uint64_t cpu_tasks;
  uint64_t device_tasks;
  uint64_t bytes_uploaded;
  uint64_t bytes_downloaded;
  uint64_t evictions;
  uint64_t programs_compiled;
  uint64_t programs_loaded;
} ceria_stats;

/* `config` may be null. */
CERIA_API ceria_status ceria_manager_create(const ceria_config* config, ceria_manager** manager);

/* Finishes the work and brings wrapped memory home. A failure that the program has not heard of
 * ends it, here or when the last handle that could report the failure is destroyed. */
CERIA_API void ceria_manager_destroy(ceria_manager* manager);

/* Waits for the tasks so far, hands wrapped memory back, and returns the first failure not yet
 * reported. */
CERIA_API ceria_status ceria_wait(ceria_manager* manager);

CERIA_API ceria_status ceria_get_stats(ceria_manager* manager, ceria_stats* stats);

/* The devices in use. A name lives as long as the manager. */
CERIA_API ceria_status ceria_device_count(ceria_manager* manager, int* count);
CERIA_API ceria_status ceria_device_name(ceria_manager* manager, int device, const char** name);

/* ---- Data ---- */

/* The type of an element or a value: a number below, or CERIA_STRUCT(sizeof(T)). */
typedef int ceria_type;
enum {
  CERIA_I8 = 1,
  CERIA_U8,
  CERIA_I16,
  CERIA_U16,
  CERIA_I32,
  CERIA_U32,
  CERIA_I64,
  CERIA_U64,
  CERIA_F32,
  CERIA_F64
};
#define CERIA_STRUCT(bytes) (-(int)(bytes))

/* What a task or a view does with a buffer. */
typedef int ceria_mode;
enum {
  CERIA_VALUE, /* not a buffer; for ceria_parameter only */
  CERIA_IN,
  CERIA_OUT, /* written and not read; what is left unwritten keeps its values */
  CERIA_INOUT,
  CERIA_REDUCE_SUM,
  CERIA_REDUCE_MINIMUM,
  CERIA_REDUCE_MAXIMUM,
  CERIA_DISCARD, /* written, and the old values do not matter: they are not moved */
  CERIA_AUTO     /* for a task: as its kernel needs, like a bare Buffer in C++ */
};

/* Takes `count` elements of the program's own memory, which must live until it is handed back. */
CERIA_API ceria_status ceria_wrap(ceria_manager* manager, void* data, ceria_type type, size_t count,
                                  ceria_buffer** buffer);

/* Zeroed memory of Ceria's. */
CERIA_API ceria_status ceria_allocate(ceria_manager* manager, ceria_type type, size_t count,
                                      ceria_buffer** buffer);

CERIA_API ceria_status ceria_slice(const ceria_buffer* buffer, size_t offset, size_t count,
                                   ceria_buffer** slice);

/* A task that sets every element to the one at `value`. */
CERIA_API ceria_status ceria_fill(ceria_manager* manager, const ceria_buffer* buffer,
                                  const void* value);

/* A task that copies every element. The buffers have the same type and size, and do not overlap. */
CERIA_API ceria_status ceria_copy(ceria_manager* manager, const ceria_buffer* from,
                                  const ceria_buffer* to);

/* Waits for the buffer's tasks and hands its memory back. */
CERIA_API ceria_status ceria_release(const ceria_buffer* buffer);

/* Drops the handle, and does not wait for tasks. Wrapped memory with no handle left is handed back
 * by the time the program learns that its tasks have ended. A builder holds its buffers' handles.
 */
CERIA_API void ceria_buffer_destroy(ceria_buffer* buffer);

/* Waits until the elements are at `*data` on the host, to read (CERIA_IN) or to change
 * (CERIA_INOUT). Later tasks that conflict with the view wait until it is destroyed. */
CERIA_API ceria_status ceria_view_create(const ceria_buffer* buffer, ceria_mode mode, void** data,
                                         ceria_view** view);
CERIA_API void ceria_view_destroy(ceria_view* view);

/* A value that is read at each ceria_replay, or at submission outside a recording. */
CERIA_API ceria_status ceria_param_create(ceria_type type, const void* value, ceria_param** param);
CERIA_API ceria_status ceria_param_set(ceria_param* param, const void* value);
CERIA_API void ceria_param_destroy(ceria_param* param);

/* ---- Kernels ---- */

/* The indices that one call covers: begin[d] <= i < end[d]. */
typedef struct ceria_block {
  size_t begin[3];
  size_t end[3];
} ceria_block;

/* One argument of a call: a buffer's elements and their number, or a value's address. */
typedef struct ceria_argument {
  void* data;
  size_t count;
} ceria_argument;

/* A CPU implementation. It is called for parts of the range, from several threads at once.
 * A status other than CERIA_OK fails the task. */
typedef ceria_status (*ceria_function)(const ceria_block* block, const ceria_argument* arguments,
                                       void* user);

/* What a function takes in one place. Each task's arguments are checked against these.
 * Local memory arrives as a buffer that is written. */
typedef struct ceria_parameter {
  ceria_mode mode; /* CERIA_VALUE, CERIA_IN for a buffer that is only read, any other if written */
  ceria_type type;
} ceria_parameter;

/* Compiles `entry` in a .cl or .cu file. `defines` is null or like "TILE=16 FAST", and may
 * also hold compiler flags, such as -DTILE=16 or -I"my headers". The word --unchecked stands
 * for KernelOptions::unchecked. */
CERIA_API ceria_status ceria_register_task(ceria_manager* manager, const char* file,
                                           const char* entry, const char* defines,
                                           ceria_kernel** kernel);

/* Makes a kernel with a CPU implementation only. */
CERIA_API ceria_status ceria_register_function(ceria_manager* manager, const char* name,
                                               ceria_function function,
                                               const ceria_parameter* parameters, int count,
                                               void* user, ceria_kernel** kernel);

/* Each adds one more implementation. */
CERIA_API ceria_status ceria_kernel_add_file(ceria_kernel* kernel, const char* file,
                                             const char* entry, const char* defines);
CERIA_API ceria_status ceria_kernel_add_function(ceria_kernel* kernel, ceria_function function,
                                                 const ceria_parameter* parameters, int count,
                                                 void* user);

CERIA_API ceria_status ceria_find_task(ceria_manager* manager, const char* name,
                                       ceria_kernel** kernel);
CERIA_API void ceria_kernel_destroy(ceria_kernel* kernel);

/* ---- Tasks ---- */

typedef int ceria_target;
enum { CERIA_ON_ANY, CERIA_ON_CPU, CERIA_ON_DEVICE, CERIA_ON_IO };

typedef int ceria_piece;
enum { CERIA_PIECE_SIZE, CERIA_PIECE_OFFSET, CERIA_PIECE_HALO_FRONT, CERIA_PIECE_HALO_BACK };

/* A builder collects a task's arguments and options, and may submit many times, with changes in
 * between. Once a ceria_set_* or ceria_wait_for call on it has failed, every submission returns
 * that failure: checking the submission's status is enough. */
CERIA_API ceria_status ceria_create_task(ceria_manager* manager, const ceria_kernel* kernel,
                                         ceria_builder** builder);
CERIA_API void ceria_builder_destroy(ceria_builder* builder);

/* Arguments are counted from 0, in the kernel's own order. A value is copied at once. */
CERIA_API ceria_status ceria_set_buffer(ceria_builder* builder, int index,
                                        const ceria_buffer* buffer, ceria_mode mode);
CERIA_API ceria_status ceria_set_value(ceria_builder* builder, int index, ceria_type type,
                                       const void* value);
CERIA_API ceria_status ceria_set_param(ceria_builder* builder, int index, const ceria_param* param);
/* The value in a buffer of one element, in the task's place in the order. */
CERIA_API ceria_status ceria_set_value_of(ceria_builder* builder, int index,
                                          const ceria_buffer* buffer);
/* Gives a __constant__ or __device__ variable the buffer's contents for this task. The index is
 * one after those of the kernel's parameters. The mode is CERIA_IN, CERIA_OUT or CERIA_INOUT. */
CERIA_API ceria_status ceria_set_symbol(ceria_builder* builder, int index, const char* name,
                                        const ceria_buffer* buffer, ceria_mode mode);
CERIA_API ceria_status ceria_set_local(ceria_builder* builder, int index, ceria_type type,
                                       size_t count);
CERIA_API ceria_status ceria_set_piece(ceria_builder* builder, int index, ceria_piece piece);

/* As ceria_set_buffer, and lets Ceria cut the range into pieces that each see their own part of
 * the buffer. `stride` is the elements for each index, or 0 for the default. */
CERIA_API ceria_status ceria_set_split(ceria_builder* builder, int index,
                                       const ceria_buffer* buffer, ceria_mode mode, size_t stride,
                                       size_t halo);

CERIA_API ceria_status ceria_set_target(ceria_builder* builder, ceria_target target);
CERIA_API ceria_status ceria_set_device(ceria_builder* builder, int device);
CERIA_API ceria_status ceria_set_priority(ceria_builder* builder, int priority);
CERIA_API ceria_status ceria_set_name(ceria_builder* builder, const char* name);
CERIA_API ceria_status ceria_set_group_size(ceria_builder* builder, int dimensions,
                                            const size_t* extents);
CERIA_API ceria_status ceria_wait_for(ceria_builder* builder, const ceria_task* task);

/* Submit one call, or a loop in 1 to 3 dimensions. `task` is null if no handle is wanted. */
CERIA_API ceria_status ceria_spawn(ceria_builder* builder, ceria_task** task);
CERIA_API ceria_status ceria_iterate(ceria_builder* builder, int dimensions, const size_t* extents,
                                     ceria_task** task);
/* A loop over as many indices as a buffer of one integer says then: from 0 to `capacity`. */
CERIA_API ceria_status ceria_iterate_up_to(ceria_builder* builder, size_t capacity,
                                           const ceria_buffer* count, ceria_task** task);

/* Waits, and returns the task's failure. Moves no data that has a handle. */
CERIA_API ceria_status ceria_task_wait(const ceria_task* task);
CERIA_API ceria_status ceria_task_done(const ceria_task* task, int* done);

/* `cancelled` is null, or learns whether the task had not started. */
CERIA_API ceria_status ceria_task_cancel(const ceria_task* task, int* cancelled);
CERIA_API void ceria_task_destroy(ceria_task* task);

/* For threads, such as OpenMP's, that work for the CPU task that the calling thread runs. Between
 * ceria_in_task_create and ceria_in_task_destroy on one thread, what that submits are the task's
 * children. */
CERIA_API ceria_status ceria_this_task(ceria_running_task** task);
CERIA_API void ceria_running_task_destroy(ceria_running_task* task);
CERIA_API ceria_status ceria_in_task_create(const ceria_running_task* task, ceria_in_task** inside);
CERIA_API void ceria_in_task_destroy(ceria_in_task* inside);

/* ---- Algorithms ---- */

/* Each submits a few tasks, as its namesake in <ceria/algorithms.hpp> does. `task` is null if no
 * handle is wanted. Keys, and what is scanned, are numbers of 32 or 64 bits. */

/* Sets each element of `to` to the sum of those of `from` before it. The two may be identical. */
CERIA_API ceria_status ceria_exclusive_scan(ceria_manager* manager, const ceria_buffer* from,
                                            const ceria_buffer* to, ceria_task** task);

/* Copies the elements whose flag is not 0 to the front of `to`, in order, and sets the one element
 * of `count` to their number. `flags` and `count` are CERIA_U32 or CERIA_I32. */
CERIA_API ceria_status ceria_compact(ceria_manager* manager, const ceria_buffer* from,
                                     const ceria_buffer* flags, const ceria_buffer* to,
                                     const ceria_buffer* count, ceria_task** task);

/* Ascending and stable. Values of any type move with their keys. */
CERIA_API ceria_status ceria_sort(ceria_manager* manager, const ceria_buffer* keys,
                                  ceria_task** task);
CERIA_API ceria_status ceria_sort_by_key(ceria_manager* manager, const ceria_buffer* keys,
                                         const ceria_buffer* values, ceria_task** task);

/* ---- Record and replay ---- */

/* Captures the tasks that `body` submits from this thread, and runs none of them. A status other
 * than CERIA_OK from `body` drops the recording. */
CERIA_API ceria_status ceria_record(ceria_manager* manager, ceria_status (*body)(void* user),
                                    void* user, ceria_graph** graph);

/* Runs the tasks `count` times over. `task` is null if no handle is wanted. */
CERIA_API ceria_status ceria_replay(const ceria_graph* graph, size_t count, ceria_task** task);
/* Runs them while `flag`, a buffer of one integer, is not 0 before the round; at most `most` times.
 */
CERIA_API ceria_status ceria_replay_while(const ceria_graph* graph, const ceria_buffer* flag,
                                          size_t most, ceria_task** task);
CERIA_API void ceria_graph_destroy(ceria_graph* graph);

#ifdef __cplusplus
}
#endif

#endif
