// Where a work-item is, and what a group does together.
#pragma once

#include "widths.h"

// Each dimension has its own primitive, so that no optimisation can make the dimension a variable.
#define QUERY(name, primitive, beyond)          \
  PURE size_t __ceria_##primitive##_0(void);    \
  PURE size_t __ceria_##primitive##_1(void);    \
  PURE size_t __ceria_##primitive##_2(void);    \
  OVERLOAD size_t name(uint d) {                \
    return d == 0   ? __ceria_##primitive##_0() \
           : d == 1 ? __ceria_##primitive##_1() \
           : d == 2 ? __ceria_##primitive##_2() \
                    : beyond;                   \
  }

QUERY(get_global_id, global_id, 0)
QUERY(get_local_id, local_id, 0)
QUERY(get_group_id, group_id, 0)
QUERY(get_global_offset, global_offset, 0)
QUERY(get_global_size, global_size, 1)
QUERY(get_local_size, group_size, 1)
QUERY(get_num_groups, group_count, 1)

PURE size_t __ceria_dimensions_0(void);
OVERLOAD uint get_work_dim(void) { return __ceria_dimensions_0(); }

void __ceria_barrier(void);
OVERLOAD void barrier(cl_mem_fence_flags flags) { __ceria_barrier(); }
OVERLOAD void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
OVERLOAD void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

// OpenCL C 2.0's new spellings of the above.
OVERLOAD void work_group_barrier(cl_mem_fence_flags flags) { __ceria_barrier(); }
OVERLOAD size_t get_enqueued_local_size(uint d) { return get_local_size(d); }
OVERLOAD size_t get_local_linear_id(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
         get_local_id(0);
}
OVERLOAD size_t get_global_linear_id(void) {
  size_t id = 0;
  for (uint d = 3; d-- > 0;) {
    id = id * get_global_size(d) + get_global_id(d) - get_global_offset(d);
  }
  return id;
}

// A copy is done when the call returns, and waiting for it is a barrier. Vectors of 3 are copied as
// vectors of 4, which libclc has.
#define COPIES_OF_3(T, to, from)                                                                  \
  OVERLOAD event_t async_work_group_copy(to T##3 * p, const from T##3 * q, size_t n, event_t e) { \
    return async_work_group_copy((to T##4 *)p, (const from T##4 *)q, n, e);                       \
  }                                                                                               \
  OVERLOAD event_t async_work_group_strided_copy(to T##3 * p, const from T##3 * q, size_t n,      \
                                                 size_t stride, event_t e) {                      \
    return async_work_group_strided_copy((to T##4 *)p, (const from T##4 *)q, n, stride, e);       \
  }
#define MEMORY_OF_3(T)          \
  COPIES_OF_3(T, global, local) \
  COPIES_OF_3(T, local, global) \
  OVERLOAD void prefetch(const global T##3 * p, size_t n) {}

EACH_INTEGER(MEMORY_OF_3)
MEMORY_OF_3(float)
MEMORY_OF_3(double)
