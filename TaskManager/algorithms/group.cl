// What the algorithms' kernel files share. The host puts it before each of them, and defines GROUP,
// BAND, and SUM, the type that is added up.
//
// Wherever an index comes from memory, the kernels clamp or guard it. That changes no result, but
// lets Ceria prove every access right, so that they run without checks.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

// A warp is so many consecutive work-items. All of a group's must reach a WARP_BARRIER, but each
// may count only on those of its own warp.
#define WARP 32
#ifdef __CERIA_PTX__
__attribute__((overloadable)) uint ceria_ballot(int yes);
__attribute__((overloadable)) void ceria_warp_barrier(void);
#define WARP_BARRIER() ceria_warp_barrier()
#define UNROLLED _Pragma("unroll")
#else
#define WARP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLLED  // a driver decides: unrolled barriers take PoCL many seconds to compile
#endif

// Whether `first + offset` is an index. With constant offsets this costs no register for each.
bool is_within(uint first, uint offset, uint size) {
  return (int)offset <= (int)(size - 1 - first);
}

typedef SUM Sum;

// The room has a row for each band and one for their totals, each with a spare place at its end.
#define ROW (BAND + 1)
#define SUM_ROOM (ROW * ROW)

// Scans a row from left to right, and returns its total.
Sum scan_row(local Sum* row) {
  Sum total = 0;
  UNROLLED for (uint i = 0; i < BAND; ++i) {
    const Sum value = row[i];
    row[i] = total;
    total += value;
  }
  return total;
}

// The sum of the values of the work-items before this one, and in `total` that of all. A group is
// BAND bands of BAND work-items. Each band is added up, and then the bands are.
Sum sum_before(Sum value, local Sum* room, Sum* total) {
  const uint me = get_local_id(0);
  local Sum* const own = room + me / BAND * ROW + me % BAND;
  local Sum* const bands = room + BAND * ROW;
  *own = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < BAND) {
    bands[me] = scan_row(room + me * ROW);
  }
  WARP_BARRIER();
  if (me == 0) {
    bands[BAND] = scan_row(bands);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  *total = bands[BAND];
  return bands[me / BAND] + *own;
}
