#include "tests/compiler/program.hpp"

namespace ceria::compiler::test {
namespace {

CERIA_ON_BOTH_TARGETS(Barriers);

const std::string barrier_preamble = R"(
  #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
  #define ME ((int)get_local_id(0))
  #define SIZE ((int)get_local_size(0))
  #define ID ((int)get_global_id(0))
  // The value of the next work-item of the group.
  int next(local int* restrict room, int value) {
    SYNC;
    room[ME] = value;
    SYNC;
    return room[(ME + 1) % SIZE];
  }
)";

/// The global id of the work-item `steps` after `id`, around its group of `size`.
int ahead(int id, int steps, int size) { return id / size * size + (id + steps) % size; }

/// Runs `k(global int* out, int n, local int* room)` in groups of several sizes, and compares each
/// element with `wanted(id, size)`.
template <class Wanted>
void check_groups(Target target, const std::string& body, int n, Wanted wanted) {
  const Program program(
      target,
      barrier_preamble + "kernel void k(global int* out, int n, local int* room) {" + body + "}");
  for (const int size : {1, 7, 16, 75}) {
    std::vector<int> out(3 * size, -1);
    program.run("k", line(3 * size, size), {out, n, Local{size * sizeof(int)}});
    EXPECT_EQ(out, sequence(3 * size, [&](int id) -> int { return wanted(id, size); })) << size;
  }
}

TEST_P(Barriers, ValuesOfEveryTypeOutliveThem) {
  check_groups(GetParam(), R"(
    const int own = out[ID] * ID;
    const bool odd = own & 1;
    const float3 vector = (float3)(own, 1, 2) * n;
    global int* const place = out + abs(own);
    const double shared = sqrt((double)n);
    const int other = next(room, own);
    *place = other + (odd ? 1000 : 0) + vector.x + vector.z + shared;)",
               4,
               [](int id, int size) { return -ahead(id, 1, size) + id % 2 * 1000 - 4 * id + 10; });
}

TEST_P(Barriers, MayBeInNestedLoopsWithBreakAndContinue) {
  check_groups(GetParam(), R"(
    int value = ID, sum = 0;
    for (int i = 0;; ++i) {
      if (i == 1) continue;
      for (int j = 0; j < i; ++j) value = next(room, value);
      sum += value;
      if (i == n) break;
    }
    out[ID] = sum;)",
               4, [](int id, int size) {
                 return id + ahead(id, 2, size) + ahead(id, 5, size) + ahead(id, 9, size);
               });
}

TEST_P(Barriers, MayBeUnderConditionsThatDifferByGroup) {
  check_groups(GetParam(), R"(
    int value = ID;
    switch (get_group_id(0)) {
      case 0: value = next(room, value);
      case 1: value = next(room, value) + n; break;
      default: if (n > 0) { out[ID] = 0; return; }
    }
    out[ID] = next(room, value);)",
               100, [](int id, int size) {
                 return id / size == 2 ? 0 : ahead(id, 3 - id / size, size) + 100;
               });
}

TEST_P(Barriers, MayBeUnderConditionsThatOnlyTurnOutToAgree) {
  check_groups(GetParam(), R"(
    int value = ID, rounds = 0;
    const int own_n = -out[ID] * n + ID / SIZE;
    while (rounds < own_n) { value = next(room, value); ++rounds; }
    if (own_n & 1) value = next(room, value); else value = -next(room, value + rounds);
    out[ID] = value;)",
               3, [](int id, int size) {
                 const int value = ahead(id, 4 + id / size, size);
                 return id / size == 1 ? -(value + 4) : value;
               });
}

TEST_P(Barriers, DoNotWaitForWorkItemsThatHaveEnded) {
  check_groups(GetParam(), R"(
    if (ME % 3 == 0 && ME != 3 || ME == SIZE - 1) return;
    float step = n;
    for (int i = 0; i < n; ++i, step /= 2) {
      if (ME == 3) room[0] = i;
      SYNC;
      out[ID] += room[0] + step;
      if (ME == 4 + i) return;
      SYNC;
    })",
               4, [](int id, int size) {
                 const int me = id % size;
                 const bool ends = (me % 3 == 0 && me != 3) || me == size - 1;
                 return ends ? -1 : std::array{3, 6, 9, 12}.at(me >= 4 && me < 7 ? me - 4 : 3);
               });
}

TEST_P(Barriers, KeepWideValuesOfTheGroupAfterOneHasEnded) {
  check_groups(GetParam(), R"(
    if (ME == SIZE - 1) return;
    long wide = n;
    double real = 0.1;
    for (int i = 0; i < n; ++i) {
      wide = wide * -100003, real *= 3;
      SYNC;
    }
    out[ID] = (wide >> 30) + real * 1e8;)",
               3, [](int id, int size) {
                 const long wide = 3L * -100003 * -100003 * -100003;
                 return id % size == size - 1 ? -1 : (wide >> 30) + 0.1 * 3 * 3 * 3 * 1e8;
               });
}

TEST_P(Barriers, KeepWhatADivergentLoopCounted) {
  check_groups(GetParam(), R"(
    int steps = 0;
    for (int x = ID + n; x != 1; x = x % 2 ? 3 * x + 1 : x / 2) ++steps;
    const int flag = ME > 2 ? n : 2 * n;
    out[ID] = next(room, steps) * 1000 + steps + flag;)",
               5, [](int id, int size) {
                 const auto steps = [](int x) {
                   int count = 0;
                   for (x += 5; x != 1; x = x % 2 != 0 ? 3 * x + 1 : x / 2) {
                     ++count;
                   }
                   return count;
                 };
                 return steps(ahead(id, 1, size)) * 1000 + steps(id) + (id % size > 2 ? 5 : 10);
               });
}

TEST_P(Barriers, KeepEachWorkItemsArraysAndPointersToThem) {
  check_groups(GetParam(), R"(
    char letters[3];
    int4 wide[5];
    for (int i = 0; i < n; ++i) wide[i] = ID * i, letters[i % 3] = ME + i;
    int4* chosen = wide + next(room, ME) % n;
    SYNC;
    out[ID] = chosen->w + letters[ID % 3];)",
               5, [](int id, int size) {
                 return id * ((id + 1) % size % 5) + id % size + std::array{3, 4, 2}.at(id % 3);
               });
}

TEST_P(Barriers, MayBeInLoopsWithTwoEntries) {
  check_groups(GetParam(), R"(
    int value = ID, left = n;
    if (get_group_id(0) == 1) goto middle;
    start: value = next(room, value);
    middle: value += 1000;
    if (--left > 0) goto start;
    out[ID] = value;)",
               3, [](int id, int size) { return ahead(id, id / size == 1 ? 2 : 3, size) + 3000; });
}

TEST_P(Barriers, SeparateLocalArraysAndArguments) {
  const Program program(GetParam(), R"(
    kernel void k(global int* out, local char* a, local double16* b) {
      local short c[3][5];
      local int d;
      const int me = get_local_id(1) * 5 + get_local_id(0);
      a[me] = me, b[me] = 100 * me, c[get_local_id(1)][get_local_id(0)] = -me;
      if (me == 14) d = get_group_id(0) + ((size_t)b % 128 ? 0 : 1);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_group_id(0) * 15 + me] = a[14 - me] + b[14 - me].sf + c[2][4] + d;
    })");
  std::vector<int> out(30);
  program.run("k", {2, {10, 3, 1}, {5, 3, 1}}, {out, Local{15}, Local{15 * 128}});
  EXPECT_EQ(out, sequence(30, [](int i) { return 101 * (14 - i % 15) - 13 + i / 15; }));
}

TEST_P(Barriers, ATiledProductIsRight) {
  const Program program(GetParam(), R"(
    kernel __attribute__((reqd_work_group_size(16, 16, 1)))
    void k(global const float* a, global const float* b, global float* c, int n) {
      local float left[16][16], right[16][16];
      const int x = get_local_id(0), y = get_local_id(1);
      float sum = 0;
      for (int first = 0; first < n; first += 16) {
        left[y][x] = a[get_global_id(1) * n + first + x];
        right[y][x] = b[(first + y) * n + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; ++i) sum += left[y][i] * right[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      c[get_global_id(1) * n + get_global_id(0)] = sum;
    })");
  const int n = 48;
  auto a = sequence(n * n, [](int i) { return static_cast<float>(i % 13); });
  auto b = sequence(n * n, [](int i) { return static_cast<float>(i % 7); });
  std::vector<float> c(n * n);
  program.run("k", {2, {n, n, 1}, {16, 16, 1}}, {a, b, c, n});
  EXPECT_EQ(c, sequence(n * n, [&](int i) {
              float sum = 0;
              for (int k = 0; k < n; ++k) {
                sum += a[i / n * n + k] * b[k * n + i % n];
              }
              return sum;
            }));
}

}  // namespace
}  // namespace ceria::compiler::test
