// Kernels that only a GPU runs rightly stay off the workers, and their look-alikes do not.

#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

struct Case {
  std::string name;
  std::string text;
  std::string refusal{};
};
void PrintTo(const Case& given, std::ostream* out) { *out << given.name; }

std::string opencl(const std::string& body) {
  return "kernel void k(volatile global int* r) { volatile local int s[64]; local int p[64];\n"
         "const int me = get_local_id(0);\n" +
         body + "}";
}

std::string cuda(const std::string& body) {
  return "__global__ void k(int* r) { __shared__ int p[64]; volatile int* s = p;\n"
         "const int me = threadIdx.x;\n" +
         body + "}";
}

class LockStep : public Workers, public testing::WithParamInterface<Case> {};

TEST_P(LockStep, IsRefusedOrRight) {
  const Kernel kernel = manager.register_source(GetParam().text, "k");
  const Buffer<int> result = manager.allocate<int>(3);
  const auto run = [&] { manager.create_task(kernel).group_size(32).iterate(32, inout(result)); };
  if (GetParam().refusal.empty()) {
    run();
    EXPECT_EQ(result.read()[0], 32);
  } else {
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"<source>:3", GetParam().refusal}, run));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Kernels, LockStep,
    testing::Values(
        Case{"warp_sum", opencl("s[me] = 1; s[me] += s[me ^ 1]; *r = s[me];"), "lock step"},
        Case{"warp_sum_in_a_loop",
             opencl("s[me] = 1; barrier(CLK_LOCAL_MEM_FENCE);"
                    "for (int d = 16; d > 0; d /= 2) if (me < d) s[me] += s[me + d]; *r = 1;"),
             "lock step"},
        Case{"fence_for_a_barrier",
             opencl("p[me] = 1; mem_fence(CLK_LOCAL_MEM_FENCE); *r = p[me ^ 1];"), "lock step"},
        Case{"cuda_warp_sum", cuda("s[me] = 1; s[me] += s[me ^ 1]; *r = s[me];"), "lock step"},
        Case{"broadcast", cuda("if (me % 32 == 31) s[me / 32] = 1; *r = s[me / 32];"), "lock step"},
        Case{"chase", opencl("int at = 1; while (r[at + 1] != 0) at = r[at + 1]; atomic_inc(r);")},
        Case{"spin_on_a_load", opencl("while (r[1] == 0) {}"), "waits for another"},
        Case{"spin_on_an_atomic", opencl("atomic_inc(r); while (atomic_add(r, 0) < 32) {}"),
             "waits for another"},
        Case{"spin_on_a_sign", opencl("while (atomic_cmpxchg(r, 1, 0) != 1) {}"),
             "waits for another"},
        Case{"cuda_spin", cuda("while (atomicCAS(r, 32, 32) != 32) {}"), "waits for another"},
        Case{"volatile_with_barriers",
             opencl("s[me] = 1; for (int d = 16; d > 0; d /= 2) { barrier(CLK_LOCAL_MEM_FENCE);"
                    "if (me < d) s[me] += s[me + d]; } if (me == 0) *r = s[me];")},
        Case{"own_element", opencl("s[get_local_id(0)] = 1; atomic_add(r, s[get_local_id(0)]);")},
        Case{"retry",
             opencl("int old; do { old = *r; } while (atomic_cmpxchg(r, old, old + 1) != old);")},
        Case{"lock", cuda("while (atomicCAS(r + 1, 0, 1) != 0) {} ++*r; atomicExch(r + 1, 0);")},
        Case{"queue", opencl("while (atomic_inc(r + 1) < 32) atomic_inc(r);")}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace ceria::test
