// Work-items that surely get in each other's way.
#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

class Races : public Workers {
 protected:
  static constexpr int size = 64;

  Races() : Workers("none") {}

  Kernel make(const std::string& body, const KernelOptions& options = {}) {
    const bool is_cuda = body.find("threadIdx") != std::string::npos;
    const char* const file = is_cuda ? "k.cu" : "k.cl";
    folder.write(file, is_cuda ? "__global__ void k(const int* a, int* b, int n) {\n" + body + "}"
                               : "kernel void k(global const int* a, global int* b, int n) {\n"
                                 "const int x = get_global_id(0), y = get_global_id(1);" +
                                     body + "}");
    return manager.register_task(file, "k", options);
  }

  std::vector<int> memory = counting<int>(std::size_t{size} * size);
  Buffer<int> cells = manager.wrap(memory);
  Buffer<int> total = manager.allocate<int>(1);
};

TEST_F(Races, APlainTotalIsRefused) {
  for (const char* body :
       {"*b += a[x];", "if (x < n) b[0] = max(b[0], a[x]);", "for (int i = 0; i < n; ++i) ++*b;",
        "*b += a[blockIdx.x * blockDim.x + threadIdx.x];"}) {
    const Kernel kernel = make(body);
    const std::initializer_list<std::string_view> words{":2: ", "b", "CERIA_SUM"};
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, words, [&] {
      manager.iterate(kernel, size, cells, reduce(total, sum), size);
    })) << body;
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, words, [&] {
      manager.iterate(kernel, size, cells, total, size);
    })) << body;
  }
  EXPECT_EQ(total.read()[0], 0);
}

TEST_F(Races, AStencilInPlaceIsRefused) {
  for (const char* body :
       {"b[y * n + x] = a[y * n + max(x - 1, 0)];",
        "b[y * n + x] = a[(y + 1) % n * n + x] + a[y * n + x];",
        "for (int i = -1; i < 2; ++i) b[y * n + x] += a[y * n + clamp(x + i, 0, n - 1)];"}) {
    const Kernel kernel = make(body);
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"k.cl:2: ", "a and b", "same buffer"},
                           [&] {
                             manager.iterate(kernel, Range{size, size}, cells, cells, size);
                           }))
        << body;
    manager.iterate(kernel, Range{size, size}, cells, manager.allocate<int>(cells.size()), size);
  }
  manager.wait();
  EXPECT_EQ(memory, counting<int>(memory.size()));
}

TEST_F(Races, WhatIsRightInPlaceRuns) {
  const std::vector<std::string> bodies{
      "b[y * n + x] = a[y * n + x] + 1;",
      "if (x > 0 && (x + y) % 2 == 0) b[y * n + x] = a[y * n + x - 1];",
      "if (x + y == 0) b[0] += a[1];",
      "if (x > 0 && y == 0) b[0] = 1;",
      "if (a[x] < 0) b[0] |= 1;",
      "atomic_add(b, 1);",
      "int v = a[y * n + (x + 1) % n]; barrier(CLK_GLOBAL_MEM_FENCE); b[y * n + x] = v;"};
  for (const std::string& body : bodies) {
    EXPECT_NO_THROW(manager.create_task(make(body))
                        .group_size({size, 1})
                        .iterate(Range{size, size}, cells, cells, size)
                        .wait())
        << body;
  }
  const Kernel turning =
      make("int v = a[(threadIdx.x + 1) % n]; __syncthreads(); b[threadIdx.x] = v;");
  const int second = cells.read()[1];
  manager.create_task(turning).group_size(size).iterate(size, cells, cells, size);
  EXPECT_EQ(cells.read()[0], second);
}

// Each step of Floyd and Warshall's algorithm writes its pivot row and column back as they were.
TEST_F(Races, APivotIsNoRace) {
  const Kernel step = make(R"(const int w = get_global_size(0);
                              b[y * w + x] = min(a[y * w + x], a[y * w + n] + a[n * w + x]);)");
  for (const int side : {2, 3, 4, 5, 6, 30}) {
    const Buffer<int> part = cells.slice(0, static_cast<std::size_t>(side) * side);
    for (int pivot = 0; pivot < side; ++pivot) {
      EXPECT_NO_THROW(manager.iterate(step, Range(side, side), part, part, pivot).wait());
    }
  }
}

TEST_F(Races, LoadsThatAreNotUsedAreNoRace) {
  for (const char* body : {"int v = a[x + 1]; if (x % 2 == n % 2) b[x] = v;",
                           "b[2 * x + 1] = ((global const int2*)a)[x + 1].x;",
                           "int2 both = *(global const int2*)b; b[x + 2] = both.x; b[1] = 0;",
                           "b[x] = min(a[x], a[x / 6 * 6 + n] + a[n * 6 + x % 6]);"}) {
    const Kernel kernel = make(body);
    for (int range = 1; range <= 36; ++range) {
      for (const int n : {0, 1}) {
        EXPECT_NO_THROW(manager.iterate(kernel, range, cells, cells, n).wait())
            << body << " over " << range << " with " << n;
      }
    }
  }
}

TEST_F(Races, OneWorkItemOrAnUncheckedKernelIsLetThrough) {
  manager.spawn(make("*b += a[5];"), cells, total, size);
  EXPECT_EQ(total.read()[0], 5);
  manager.iterate(make("*b = max(*b, 7);", {.unchecked = true}), size, cells, total, size);
  EXPECT_EQ(total.read()[0], 7);
}

}  // namespace
}  // namespace ceria::test
