// What must hold on both targets, apart from barriers and the table of built-in functions.
#include "tests/compiler/program.hpp"

#include <climits>
#include <cmath>

namespace ceria::compiler::test {
namespace {

using testing::Each;
using testing::ElementsAre;

CERIA_ON_BOTH_TARGETS(OpenCl);

TEST_P(OpenCl, WorkItemsKnowWhereTheyAre) {
  const Program program(GetParam(), R"(
    kernel void k(global ulong* out, uint last) {
      size_t item = 0;
      for (int d = 2; d >= 0; --d) {
        item = item * get_global_size(d) + get_global_id(d) - get_global_offset(d);
      }
      for (uint d = 0; d <= last; ++d) {
        vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_local_size(d),
                         get_num_groups(d), get_global_size(d), get_global_offset(d),
                         get_work_dim()), item * 4 + d, out);
      }
    })");
  const Grid grid(3, {15, 4, 6}, {5, 2, 3}, {1ULL << 40, 7, 0});
  std::vector<std::uint64_t> out(360 * 32);
  program.run("k", grid, {out, 3U});
  std::vector<std::uint64_t> wanted;
  for (std::uint64_t item = 0; item < 360; ++item) {
    const Grid::Extent id{item % 15, item / 15 % 4, item / 60};
    for (std::size_t d = 0; d < 3; ++d) {
      const std::uint64_t size = grid.group_size[d];
      wanted.insert(wanted.end(), {id[d] + grid.offset[d], id[d] % size, id[d] / size, size,
                                   grid.group_count[d], grid.size[d], grid.offset[d], 3});
    }
    wanted.insert(wanted.end(), {0, 0, 0, 1, 1, 1, 0, 3});
  }
  EXPECT_EQ(out, wanted);
}

TEST_P(OpenCl, AnyGroupSuitsAKernelThatCannotSeeIt) {
  const Program program(GetParam(), R"(
    kernel void k(global int* out) { out[get_global_id(1) * 128 + get_global_id(0)] += 1; })");
  std::vector<int> out(128 * 16);
  program.run("k", {2, {101, 7, 1}, {32, 4, 1}}, {out});
  EXPECT_EQ(out, sequence(128 * 16, [](int i) { return int{i % 128 < 101 && i / 128 < 7}; }));
}

TEST_P(OpenCl, ValuesOfEveryKindArrive) {
  const Program program(GetParam(), R"(
    typedef struct { char c; int list[3]; double d; } Thing;
    kernel void k(char c, ushort s, global double* out, char3 v, Thing t, double4 w, long l) {
      size_t i = get_global_id(0);
      t.list[i] += 1000;
      out[i] = c + s + v.z + t.c + t.list[0] + t.list[1] + t.list[2] + t.d + w.w + l;
    })");
  struct Thing {
    char c;
    std::array<int, 3> list;
    double d;
  };
  std::vector<double> out(3);
  program.run("k", line(3, 3),
              {char{-1}, std::uint16_t{60000}, out, std::array<char, 4>{0, 0, 2},
               Thing{3, {10, 20, 30}, 0.5}, std::array{0.0, 0.0, 0.0, 0.25}, 1L << 40});
  EXPECT_THAT(out, Each(61064.75 + 0x1p40));
}

TEST_P(OpenCl, ConstantMemoryHoldsTablesAndPointersToThem) {
  const Program program(GetParam(), R"(
    constant int odd[] = {1, 3, 5}, even[] = {2, 4, 6};
    constant int* constant tables[] = {odd, even};
    constant char text[] = "addrspace(4) addrspacecast \" addrspace(4).";
    typedef struct { constant int* p; int n; } View;
    int last(View v) { return v.p[v.n - 1]; }
    kernel void k(global int* out, constant int* given) {
      int i = get_global_id(0);
      View v = {i == 2 ? given : tables[i], 3};
      out[i] = last(v);
      out[3 + i] = text[i == 0 ? 10 : i == 1 ? 13 : 39];
    })");
  std::vector<int> out(6);
  std::vector given{7, 8, 9};
  program.run("k", line(3, 1), {out, given});
  EXPECT_THAT(out, ElementsAre(5, 6, 9, '4', 'a', '4'));
}

TEST_P(OpenCl, EveryDivisionGivesAValue) {
  const Program program(GetParam(), R"(
    kernel void k(global int* out, int zero, int minus_one, int least) {
      int never_set;
      const int4 lanes = (int4)(8, 8, least, 8) / (int4)(2, zero, minus_one, 0);
      vstore8((int8)(7 / zero, 7 % zero, least / minus_one, least % minus_one, lanes), 0, out);
      out[8] = 7UL / (ulong)zero + least / 0 * 0;
      out[9] = zero / never_set;
    })");
  std::vector<int> out(10, -1);
  program.run("k", line(1, 1), {out, 0, -1, INT_MIN});
  EXPECT_THAT(out, ElementsAre(7, 0, INT_MIN, 0, 4, 8, INT_MIN, 8, 7, 0));
}

TEST_P(OpenCl, KernelsMayCallKernelsAndHaveAnyName) {
  const Program program(GetParam(), R"(
    inline int expf(int x) { return x + 1; }
    kernel void memset(global int* p) { p[get_global_id(0)] += expf(exp((float)*p * 0)); }
    kernel void main_kernel(global int* p) { memset(p); memset(p); })");
  std::vector<int> out(1);
  program.run("main_kernel", line(1, 1), {out});
  program.run("memset", line(1, 1), {out});
  EXPECT_EQ(out[0], 6);
}

TEST_P(OpenCl, PrintfPrintsScalarsAndVectors) {
  const Program program(GetParam(), R"(
    kernel void k(global int* status, int n) {
      *status = printf("%d|%5.2f|%s|%c%c|%#x|%hhd|%hu|%ld|%%|%.1v2hlf|%v3hhx|%v2ld\n", -n, 0.5f, "text",
                       'o', 'k', n, 255 + n, -n, 1L << 40, (float2)(1, n), (char3)(-1), (long2)n);
      printf("%v16hd;%v16hd;%v4hd\n", (short16)1, (short16)2, (short4)3);
      printf("end\n");
    })");
  std::vector status{-5};
  testing::internal::CaptureStdout();
  program.run("k", line(1, 1), {status, 255});
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "-255| 0.50|text|ok|0xff|-2|65281|1099511627776|%|1.0,255.0|ff,ff,ff|255,255\n"
            "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1;2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2;3,3,3,3\nend\n");
  EXPECT_EQ(status[0], 0);
}

TEST_P(OpenCl, AtomicsLoseNothing) {
  const std::string text = R"(
    #define ALL(p)                                                                         \
      F(add)(p, 3); F(sub)(p + 1, 2); F(inc)(p + 2); F(dec)(p + 3);                        \
      F(min)(p + 4, (T)(50 - i)); F(max)(p + 5, (T)(50 - i));                              \
      F(and)(p + 6, ~((T)1 << i % 8)); F(or)(p + 7, (T)1 << i % 8); F(xor)(p + 8, (T)i * i);  \
      F(add)(p + 9, F(xchg)(p + 10, (T)4));                                                \
      for (T seen = 0, old; (old = F(cmpxchg)(p + 11, seen, seen + 5)) != seen;) seen = old;
    kernel void k(global T* all, global T* of_groups) {
      local T own[12];
      const int i = get_global_id(0), me = get_local_id(0);
      if (me < 12) own[me] = 1001;
      barrier(CLK_LOCAL_MEM_FENCE);
      ALL(all)
      ALL(own)
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me < 12) of_groups[get_group_id(0) * 12 + me] = own[me];
    })";
  const auto check = [&]<class T>(T start, const std::string& type, const std::string& prefix) {
    const auto after = [&](int first, int count) {
      std::vector<T> p(12, start);
      for (int i = first; i < first + count; ++i) {
        p = {T(p[0] + 3),
             T(p[1] - 2),
             T(p[2] + 1),
             T(p[3] - 1),
             std::min(p[4], T(50 - i)),
             std::max(p[5], T(50 - i)),
             T(p[6] & ~(T{1} << i % 8)),
             T(p[7] | T{1} << i % 8),
             T(p[8] ^ T(i) * i),
             T(p[9] + p[10]),
             4,
             T(p[11] + 5)};
      }
      return p;
    };
    Request request = request_for(text);
    request.defines = {"T=" + type, "F(name)=" + prefix + "##name"};
    std::vector<T> all(12, start);
    std::vector<T> of_groups(12 * 64);
    Program(GetParam(), request).run("k", line(64 * 64, 64), {all, of_groups});
    EXPECT_EQ(all, after(0, 64 * 64)) << type;
    EXPECT_EQ(std::vector(of_groups.begin(), of_groups.begin() + 12), after(0, 64)) << type;
  };
  check(1001, "int", "atomic_");
  check(1001U, "uint", "atomic_");
  check(1001, "int", "atom_");
  check(1001U, "uint", "atom_");
  check(1001L, "long", "atom_");
  check(1001UL, "ulong", "atom_");
}

/// Runs `statements` in one work-item for each line of `instances`, which defines `T` and so on as
/// the arguments of a macro. `CHECK` counts what holds and what does not.
void check_for_each(Target target, const std::string& parameters, const std::string& statements,
                    const std::vector<std::string>& instances) {
  std::string text =
      "#define CHECK(condition) ++counts[(condition) ? 0 : 1]\n"
      "#define NEAR(a, b) CHECK(fabs((a) - (b)) <= 1e-6f * fabs(b))\n"
      "#define BODY(" +
      parameters + ") ";
  for (const char c : statements) {
    text += c == '\n' ? ' ' : c;
  }
  for (std::size_t i = 0; i < instances.size(); ++i) {
    text += "\nkernel void k" + std::to_string(i) +
            "(global int* counts, global void* memory, constant void* numbers, local void* shared, "
            "int one) { BODY(" +
            instances[i] + ") }";
  }
  const Program program(target, text);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    std::vector<int> counts(2);
    std::vector<char> memory(4096);
    std::vector<char> numbers = sequence(4096, [](int n) { return static_cast<char>(n % 59 + 1); });
    program.run("k" + std::to_string(i), line(1, 1), {counts, memory, numbers, Local{4096}, 1});
    EXPECT_THAT(counts, ElementsAre(testing::Gt(0), 0)) << instances[i];
  }
}

TEST_P(OpenCl, GeometricFunctionsAreRight) {
  check_for_each(GetParam(), "T, V, part, n", R"(
    const T##4 all = (T##4)(-3, 4, 12, 84) * one;
    const V v = all.part;
    const T size = n == 1 ? 3 : n == 2 ? 5 : n == 3 ? 13 : 85;
    const T scale = sizeof(T) == 4 ? 0x1p100 : 0x1p1000;
    NEAR(dot(v, 2 * v), 2 * size * size);
    NEAR(length(v), size);
    NEAR(length(v * scale), size * scale);
    NEAR(length(v / scale), size / scale);
    NEAR(distance(v, -v), 2 * size);
    NEAR(dot(normalize(v), v), size);
    NEAR(dot(normalize(v * scale), v), size);
    NEAR(dot(normalize(v / scale), v), size);
    CHECK(length(normalize(v * 0)) == 0);
    CHECK(length(cross(all, all.yzxx) - (T##4)(-156, 39, -52, 0)) == 0);
    CHECK(length(cross(all.xyz, all.yzx) - (T##3)(-156, 39, -52)) == 0);
    const float4 small = convert_float4(all);
    CHECK(fabs(fast_length(small.part) - size) < size / 1000);
    CHECK(fabs(fast_distance(small.part, 2 * small.part) - size) < size / 1000);
    CHECK(fabs(dot(fast_normalize(small.part), small.part) - size) < size / 1000);
    CHECK(length(fast_normalize(small.part * 0)) == 0);)",
                 {"float, float, x, 1", "float, float2, xy, 2", "float, float3, xyz, 3",
                  "float, float4, xyzw, 4", "double, double, x, 1", "double, double2, xy, 2",
                  "double, double3, xyz, 3", "double, double4, xyzw, 4"});
}

TEST_P(OpenCl, VectorsMoveBetweenAllKindsOfMemory) {
  check_for_each(GetParam(), "T, n", R"(
    constant T* from = (constant T*)numbers + one;
    T own[2 * n + 1];
    vstore##n(vload##n(1, from), 1, (global T*)memory + one);
    vstore##n(vload##n(1, (global T*)memory + one), 1, (local T*)shared + one);
    vstore##n(vload##n(1, (local T*)shared + one), 1, own + one);
    const T##n v = vload##n(1, own + one);
    for (int i = 0; i < n; ++i) CHECK(v[i] == from[n + i]);
    CHECK(((global T*)memory)[2 * n + 1] == 0);

    const float##n real = convert_float##n(vload##n(0, (constant char*)numbers));
    vstore_half##n(real, 1, (global half*)memory + one);
    vstorea_half##n##_rtp(vload_half##n(1, (global half*)memory + one), 1, (local half*)shared);
    vstorea_half##n##_rtn(vloada_half##n(1, (local half*)shared), 2, (global half*)memory);
    CHECK(all(vloada_half##n(2, (global half*)memory) == real));
    CHECK(vload_half(n == 3 ? 8 : 2 * n, (global half*)memory) == 1);
    CHECK(vload_half##n(1, (constant half*)numbers).y == vload_half(n + 1, (constant half*)numbers));

    float##n whole; int##n power;
    fract(real / 4, (global float##n*)memory); modf(real / 4, (local float##n*)shared);
    CHECK(all(*(global float##n*)memory == *(local float##n*)shared));
    sincos(real, (local float##n*)shared); sincos(real, &whole);
    CHECK(all(*(local float##n*)shared == whole));
    frexp(real, (global int##n*)memory); frexp(real, &power);
    CHECK(all(*(global int##n*)memory == power));)",
                 {"char, 16", "ushort, 3", "int, 2", "ulong, 4", "float, 8", "double, 3"});
}

TEST_P(OpenCl, LanesCanBeShuffledAndTested) {
  check_for_each(GetParam(), "T, I, n, m", R"(
    const T##n a = vload##n(0, (constant T*)numbers), b = vload##n(1, (constant T*)numbers);
    const u##I##m mask = vload##m(3, (constant u##I*)numbers);
    const T##m from_one = shuffle(a, mask), from_two = shuffle2(a, b, mask);
    for (int i = 0; i < m; ++i) {
      CHECK(from_one[i] == a[mask[i] % n]);
      CHECK(from_two[i] == ((constant T*)numbers)[mask[i] % (2 * n)]);
    }
    I##n signs = one;
    CHECK(!any(signs) && !any(signs.x) && !any(signs.xyx));
    signs[n - 1] = -one;
    CHECK(any(signs) == 1 && !all(signs) && all(signs[n - 1]) == 1);
    CHECK(all((I##n)(-2 * one)) == 1 && all((I##3)(-one)) == 1);)",
                 {"char, char, 16, 2", "ushort, short, 2, 16", "float, int, 4, 4", "int, int, 8, 2",
                  "double, long, 2, 8", "ulong, long, 16, 4"});
}

TEST_P(OpenCl, AGroupCopiesTogether) {
  const Program program(GetParam(), R"(
    kernel void k(global const int3* in, global int* out) {
      local int3 tile[50];
      const size_t group = get_group_id(0);
      prefetch(in, 50);
      event_t events[2] = {async_work_group_copy(tile, in + group * 100, 25, 0),
                           async_work_group_strided_copy(tile + 25, in + group * 100 + 25, 25, 3, 0)};
      wait_group_events(2, events);
      mem_fence(CLK_GLOBAL_MEM_FENCE), read_mem_fence(CLK_LOCAL_MEM_FENCE), write_mem_fence(3);
      events[0] = async_work_group_strided_copy(out + group, (local int*)tile, 200, 2, 0);
      wait_group_events(1, events);
    })");
  std::vector<int> in = sequence(800, [](int i) { return i; });
  std::vector<int> out(400);
  program.run("k", {2, {8, 3, 1}, {4, 3, 1}}, {in, out});
  EXPECT_EQ(out, sequence(400, [](int i) {
              const int element = i / 8;
              return (i % 2 * 100 + (element < 25 ? element : 3 * element - 50)) * 4 + i / 2 % 4;
            }));
}

}  // namespace
}  // namespace ceria::compiler::test
