#include <ceria/ceria.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/run_program.hpp"

namespace {

#define ASSERT_OK(call) ASSERT_EQ((call), CERIA_OK) << ceria_last_error()

testing::AssertionResult fails(ceria_status status, ceria_status expected, const char* words) {
  if (status == expected && std::string(ceria_last_error()).find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << ceria_last_error();
}

testing::AssertionResult refused(ceria_status status, const char* words) {
  return fails(status, CERIA_INVALID_ARGUMENT, words);
}

/// Destroys a handle at the end of its scope.
template <class T, void (*Destroy)(T*)>
struct Held {
  Held() = default;
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { Destroy(handle); }
  operator T*() const { return handle; }

  T* handle = nullptr;
};
using Manager = Held<ceria_manager, ceria_manager_destroy>;
using Buffer = Held<ceria_buffer, ceria_buffer_destroy>;
using View = Held<ceria_view, ceria_view_destroy>;
using Kernel = Held<ceria_kernel, ceria_kernel_destroy>;
using Builder = Held<ceria_builder, ceria_builder_destroy>;
using Task = Held<ceria_task, ceria_task_destroy>;
using Graph = Held<ceria_graph, ceria_graph_destroy>;
using Param = Held<ceria_param, ceria_param_destroy>;

template <class T>
T* at(const ceria_argument& argument) {
  return static_cast<T*>(argument.data);
}

/// values[i] += term; a negative term fails, with a message only if it is -1.
ceria_status add(const ceria_block* block, const ceria_argument* arguments, void* /*user*/) {
  const int term = *at<int>(arguments[1]);
  if (term < 0) {
    return term == -1 ? ceria_fail(CERIA_IO_ERROR, "the term is negative") : term;
  }
  for (std::size_t i = block->begin[0]; i < block->end[0]; ++i) {
    at<int>(arguments[0])[i] += term;
  }
  return CERIA_OK;
}

/// A manager without devices, and a builder that adds 1 to `values`.
class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    ceria_config config{};
    config.cpu_workers = 2;
    config.devices = "none";
    const std::array<ceria_parameter, 2> parameters{
        {{CERIA_INOUT, CERIA_I32}, {CERIA_VALUE, CERIA_I32}}};
    ASSERT_OK(ceria_manager_create(&config, &manager.handle));
    ASSERT_OK(ceria_wrap(manager, values.data(), CERIA_I32, values.size(), &buffer.handle));
    ASSERT_OK(ceria_register_function(manager, "add", add, parameters.data(), 2, nullptr,
                                      &kernel.handle));
    ASSERT_OK(ceria_create_task(manager, kernel, &builder.handle));
    ASSERT_OK(ceria_set_buffer(builder, 0, buffer, CERIA_INOUT));
    set_term(1);
  }

  void set_term(int term) { ASSERT_OK(ceria_set_value(builder, 1, CERIA_I32, &term)); }

  ceria_status run(ceria_builder* which, ceria_task** task = nullptr) const {
    const std::size_t count = values.size();
    return ceria_iterate(which, 1, &count, task);
  }

  void expect_all(int value) {
    ASSERT_OK(ceria_wait(manager));
    EXPECT_EQ(values, std::vector(values.size(), value));
  }

  std::vector<int> values = std::vector(1000, 0);
  Manager manager;
  Buffer buffer;
  Kernel kernel;
  Builder builder;
};

TEST_F(CInterface, ASymbolComesAfterTheArguments) {
  if (ceria::test::find_program("ceria-compiler").empty()) {
    GTEST_SKIP() << "the compiler is not built";
  }
  const ceria::test::TemporaryFolder folder;
  const auto file = folder.write("k.cu", R"(__constant__ int term;
      __global__ void k(int* v) { v[blockIdx.x * blockDim.x + threadIdx.x] += term; })");
  int seven = 7;
  Buffer term;
  Kernel from_file;
  Builder task;
  ASSERT_OK(ceria_wrap(manager, &seven, CERIA_I32, 1, &term.handle));
  ASSERT_OK(ceria_register_task(manager, file.c_str(), "k", nullptr, &from_file.handle));
  ASSERT_OK(ceria_create_task(manager, from_file, &task.handle));
  ASSERT_OK(ceria_set_symbol(task, 0, "term", term, CERIA_IN));
  ASSERT_OK(ceria_set_buffer(task, 1, buffer, CERIA_INOUT));
  EXPECT_TRUE(refused(run(task), "must come after"));
  ASSERT_OK(ceria_set_buffer(task, 0, buffer, CERIA_INOUT));
  ASSERT_OK(ceria_set_symbol(task, 1, "term", term, CERIA_IN));
  ASSERT_OK(run(task));
  expect_all(7);
  EXPECT_TRUE(
      refused(ceria_set_symbol(task, 1, "term", term, CERIA_REDUCE_SUM), "mode of a symbol"));
}

TEST_F(CInterface, ABuilderSubmitsAgainWithChangedArguments) {
  ASSERT_OK(run(builder));
  const std::int64_t wide = 20;
  ASSERT_OK(ceria_set_value(builder, 1, CERIA_I64, &wide));
  ASSERT_OK(run(builder));
  expect_all(21);
}

TEST_F(CInterface, AnAddedFunctionTakesAFilesPlaceOnTheCpu) {
  const ceria::test::TemporaryFolder folder;
  const std::string file = folder.write(
      "k.cl", "kernel void k(global int* v, int term) { v[get_global_id(0)] = -term; }");
  const std::array<ceria_parameter, 2> parameters{
      {{CERIA_INOUT, CERIA_I32}, {CERIA_VALUE, CERIA_I32}}};
  const int term = 7;
  Kernel both;
  Builder task;
  ASSERT_OK(ceria_register_task(manager, file.c_str(), "k", nullptr, &both.handle));
  ASSERT_OK(ceria_kernel_add_function(both, add, parameters.data(), 2, nullptr));
  ASSERT_OK(ceria_create_task(manager, both, &task.handle));
  ASSERT_OK(ceria_set_buffer(task, 0, buffer, CERIA_INOUT));
  ASSERT_OK(ceria_set_value(task, 1, CERIA_I32, &term));
  ASSERT_OK(run(task));
  expect_all(7);
}

TEST_F(CInterface, ReplayReadsParametersAnew) {
  Param term;
  int value = 2;
  ASSERT_OK(ceria_param_create(CERIA_I32, &value, &term.handle));
  ASSERT_OK(ceria_set_param(builder, 1, term));
  const auto body = [](void* step) {
    const std::size_t count = 1000;
    return ceria_iterate(static_cast<ceria_builder*>(step), 1, &count, nullptr);
  };
  Graph graph;
  ASSERT_OK(ceria_record(manager, body, builder.handle, &graph.handle));
  expect_all(0);
  ASSERT_OK(ceria_replay(graph, 3, nullptr));
  value = 10;
  ASSERT_OK(ceria_param_set(term, &value));
  ASSERT_OK(ceria_replay(graph, 2, nullptr));
  expect_all(26);
  EXPECT_TRUE(refused(ceria_replay(graph, -1, nullptr), "count is -1"));
}

TEST_F(CInterface, ALoopTakesItsFlagItsCountAndAValueFromBuffers) {
  std::array numbers{1, 1000, 5};
  Buffer all, flag, count, term, real;
  ASSERT_OK(ceria_wrap(manager, numbers.data(), CERIA_I32, numbers.size(), &all.handle));
  ASSERT_OK(ceria_slice(all, 0, 1, &flag.handle));
  ASSERT_OK(ceria_slice(all, 1, 1, &count.handle));
  ASSERT_OK(ceria_slice(all, 2, 1, &term.handle));
  ASSERT_OK(ceria_set_value_of(builder, 1, term));
  std::pair task{builder.handle, count.handle};
  const auto body = [](void* given) {
    const auto [step, size] = *static_cast<decltype(task)*>(given);
    return ceria_iterate_up_to(step, 1000, size, nullptr);
  };
  Graph graph;
  ASSERT_OK(ceria_record(manager, body, &task, &graph.handle));
  ASSERT_OK(ceria_replay_while(graph, flag, 3, nullptr));
  const int zero = 0;
  ASSERT_OK(ceria_fill(manager, flag, &zero));
  ASSERT_OK(ceria_replay_while(graph, flag, 3, nullptr));
  expect_all(15);
  ASSERT_OK(ceria_allocate(manager, CERIA_F32, 1, &real.handle));
  EXPECT_TRUE(
      refused(ceria_replay_while(graph, real, 3, nullptr), "flag is not a buffer of integers"));
  ASSERT_OK(ceria_release(all));
}

TEST_F(CInterface, AFailingBodyDropsTheRecording) {
  Graph graph;
  const auto body = [](void*) { return ceria_fail(CERIA_TASK_FAILED, "no mesh"); };
  EXPECT_TRUE(
      fails(ceria_record(manager, body, nullptr, &graph.handle), CERIA_TASK_FAILED, "mesh"));
  EXPECT_EQ(graph.handle, nullptr);
  ASSERT_OK(run(builder));
  expect_all(1);
}

TEST_F(CInterface, SplitsWithHalosAndReduces) {
  // The sum of the differences between each value and the one before it.
  const auto differences = [](const ceria_block* block, const ceria_argument* arguments, void*) {
    const auto front = *at<std::uint64_t>(arguments[2]);
    const int* from = at<int>(arguments[0]);
    for (std::size_t i = block->begin[0] + front; i < block->end[0] + front; ++i) {
      *at<std::int64_t>(arguments[1]) += i == 0 ? 0 : from[i] - from[i - 1];
    }
    return ceria_status{CERIA_OK};
  };
  const std::array<ceria_parameter, 3> parameters{
      {{CERIA_IN, CERIA_I32}, {CERIA_REDUCE_SUM, CERIA_I64}, {CERIA_VALUE, CERIA_U64}}};
  std::iota(values.begin(), values.end(), 5);
  Kernel summing;
  Buffer total;
  Builder step;
  ASSERT_OK(ceria_register_function(manager, "differences", differences, parameters.data(), 3,
                                    nullptr, &summing.handle));
  ASSERT_OK(ceria_allocate(manager, CERIA_I64, 1, &total.handle));
  ASSERT_OK(ceria_create_task(manager, summing, &step.handle));
  ceria_set_split(step, 0, buffer, CERIA_IN, 1, 1);
  ceria_set_buffer(step, 1, total, CERIA_REDUCE_SUM);
  ceria_set_piece(step, 2, CERIA_PIECE_HALO_FRONT);
  ASSERT_OK(run(step));

  View view;
  void* data = nullptr;
  ASSERT_OK(ceria_view_create(total, CERIA_IN, &data, &view.handle));
  EXPECT_EQ(*static_cast<std::int64_t*>(data), 999);
}

TEST_F(CInterface, FillsSlicesOfElementsOfAnySize) {
  for (const std::size_t size : {1, 2, 3, 4, 8, 24}) {
    std::string element(size, ' ');
    std::iota(element.begin(), element.end(), 'a');
    Buffer whole;
    Buffer part;
    View view;
    void* data = nullptr;
    ASSERT_OK(ceria_allocate(manager, CERIA_STRUCT(size), 4, &whole.handle));
    ASSERT_OK(ceria_slice(whole, 1, 2, &part.handle));
    ASSERT_OK(ceria_fill(manager, part, element.data()));
    ASSERT_OK(ceria_view_create(whole, CERIA_INOUT, &data, &view.handle));
    const std::string zero(size, '\0');
    EXPECT_EQ(std::string(static_cast<char*>(data), 4 * size),
              std::string(zero).append(element).append(element).append(zero));
  }
}

TEST_F(CInterface, AFunctionsFailureArrivesWithItsStatusAndMessage) {
  Task task;
  set_term(-1);
  ASSERT_OK(run(builder, &task.handle));
  EXPECT_TRUE(fails(ceria_task_wait(task), CERIA_IO_ERROR, "the term is negative"));
  EXPECT_TRUE(fails(ceria_release(buffer), CERIA_IO_ERROR, "the term is negative"));

  // Overwriting mends the data, and a bare status does not get the older message.
  const int zero = 0;
  ASSERT_OK(ceria_fill(manager, buffer, &zero));
  set_term(-7);
  ASSERT_OK(run(builder));
  EXPECT_TRUE(fails(ceria_wait(manager), CERIA_TASK_FAILED, "returned -7"));
}

TEST_F(CInterface, ACancelledTaskAndItsFollowerDoNotRun) {
  Task first;
  Task second;
  {
    View view;
    void* data = nullptr;
    int flag = -1;
    ASSERT_OK(ceria_view_create(buffer, CERIA_INOUT, &data, &view.handle));
    ASSERT_OK(run(builder, &first.handle));
    ASSERT_OK(ceria_task_done(first, &flag));
    EXPECT_EQ(flag, 0);
    ASSERT_OK(ceria_task_cancel(first, &flag));
    EXPECT_EQ(flag, 1);
  }
  Buffer other;
  ASSERT_OK(ceria_allocate(manager, CERIA_I32, values.size(), &other.handle));
  ceria_set_buffer(builder, 0, other, CERIA_INOUT);
  ceria_wait_for(builder, first);
  ASSERT_OK(run(builder, &second.handle));
  EXPECT_EQ(ceria_task_wait(second), CERIA_CANCELLED);
  EXPECT_EQ(values.front(), 0);
}

TEST_F(CInterface, AFailedSetterStopsEverySubmission) {
  const std::size_t extent = 1;
  const std::size_t negative = -4;
  using Setter = std::function<ceria_status(ceria_builder*)>;
  const std::vector<std::pair<Setter, const char*>> mistakes{
      {[&](auto* b) { return ceria_set_buffer(b, -1, buffer, CERIA_IN); }, "not -1"},
      {[&](auto* b) { return ceria_set_buffer(b, 1 << 30, buffer, CERIA_IN); }, "index"},
      {[&](auto* b) { return ceria_set_buffer(b, 0, nullptr, CERIA_IN); }, "buffer is null"},
      {[&](auto* b) { return ceria_set_buffer(b, 0, buffer, CERIA_VALUE); }, "CERIA_INOUT"},
      {[&](auto* b) { return ceria_set_split(b, 0, buffer, CERIA_REDUCE_SUM, 0, 0); }, "split"},
      {[&](auto* b) { return ceria_set_split(b, 0, buffer, CERIA_IN, 0, negative); }, "halo is -4"},
      {[&](auto* b) { return ceria_set_value(b, 1, 0, &extent); }, "no type"},
      {[&](auto* b) { return ceria_set_value(b, 1, CERIA_I32, nullptr); }, "value is null"},
      {[&](auto* b) { return ceria_set_param(b, 1, nullptr); }, "param is null"},
      {[&](auto* b) { return ceria_set_local(b, 1, CERIA_I32, negative); }, "count is -4"},
      {[&](auto* b) { return ceria_set_piece(b, 1, 4); }, "CERIA_PIECE"},
      {[&](auto* b) { return ceria_set_target(b, 9); }, "CERIA_ON"},
      {[&](auto* b) { return ceria_set_device(b, 0); }, "no device 0"},
      {[&](auto* b) { return ceria_set_name(b, nullptr); }, "name is null"},
      {[&](auto* b) { return ceria_set_group_size(b, 4, &extent); }, "1 to 3"},
      {[&](auto* b) { return ceria_wait_for(b, nullptr); }, "task is null"}};
  for (const auto& [mistake, words] : mistakes) {
    const int one = 1;
    Builder spoiled;
    ASSERT_OK(ceria_create_task(manager, kernel, &spoiled.handle));
    EXPECT_TRUE(refused(mistake(spoiled), words));
    ASSERT_OK(ceria_set_buffer(spoiled, 0, buffer, CERIA_INOUT));
    ASSERT_OK(ceria_set_value(spoiled, 1, CERIA_I32, &one));
    ceria_fail(CERIA_TASK_FAILED, "another failure");
    EXPECT_TRUE(refused(run(spoiled), words));
  }
  expect_all(0);
}

TEST_F(CInterface, ArgumentsAreCheckedAtSubmission) {
  const double half = 0.5;
  const std::size_t negative = -1;
  EXPECT_TRUE(refused(ceria_iterate(builder, 1, &negative, nullptr), "an extent is -1"));
  EXPECT_TRUE(refused(ceria_iterate(builder, 1, nullptr, nullptr), "extents is null"));
  ASSERT_OK(ceria_set_value(builder, 1, CERIA_F64, &half));
  EXPECT_TRUE(refused(run(builder), "add"));

  Buffer floats;
  set_term(1);
  ASSERT_OK(ceria_allocate(manager, CERIA_F32, values.size(), &floats.handle));
  ASSERT_OK(ceria_set_buffer(builder, 0, floats, CERIA_INOUT));
  EXPECT_TRUE(refused(run(builder), "add"));

  Builder gap;
  ASSERT_OK(ceria_create_task(manager, kernel, &gap.handle));
  ASSERT_OK(ceria_set_value(gap, 1, CERIA_F64, &half));
  EXPECT_TRUE(refused(run(gap), "argument 0 of add is not set"));
  expect_all(0);
}

TEST_F(CInterface, AFailedCreationNamesItsCauseAndLeavesNull) {
  ceria_buffer* made = buffer;
  EXPECT_TRUE(refused(ceria_slice(buffer, 990, 11, &made), "slice(990, 11)"));
  EXPECT_EQ(made, nullptr);
  EXPECT_TRUE(refused(ceria_slice(buffer, 1ULL << 62, 0, &made), "offset"));
  EXPECT_TRUE(refused(ceria_allocate(manager, CERIA_F64, 1ULL << 61, &made), "count"));
  EXPECT_TRUE(refused(ceria_allocate(manager, 11, 1, &made), "11 is no type"));
  EXPECT_TRUE(refused(ceria_allocate(nullptr, CERIA_U8, 1, &made), "ceria_allocate: manager is"));
  EXPECT_TRUE(refused(ceria_allocate(manager, CERIA_U8, 1, nullptr), "handle is null"));
  EXPECT_TRUE(refused(ceria_wrap(manager, nullptr, CERIA_U8, 1, &made), "data is null"));

  ceria_kernel* found = kernel;
  EXPECT_TRUE(fails(ceria_find_task(manager, "sub", &found), CERIA_NOT_FOUND, "sub"));
  EXPECT_EQ(found, nullptr);
  EXPECT_TRUE(
      fails(ceria_register_task(manager, "no.cl", "f", nullptr, &found), CERIA_NOT_FOUND, "no.cl"));
  EXPECT_TRUE(refused(ceria_kernel_add_function(kernel, nullptr, nullptr, 0, nullptr), "function"));
  EXPECT_TRUE(refused(ceria_kernel_add_function(kernel, add, nullptr, 2, nullptr), "parameters"));

  ceria_config config{};
  config.cpu_workers = -2;
  ceria_manager* second = manager;
  EXPECT_TRUE(fails(ceria_manager_create(&config, &second), CERIA_INVALID_CONFIG, "-2"));
  EXPECT_EQ(second, nullptr);
}

TEST_F(CInterface, EachThreadHasItsOwnLastError) {
  EXPECT_TRUE(refused(ceria_wait(nullptr), "ceria_wait: manager is null"));
  std::thread([] {
    EXPECT_STREQ(ceria_last_error(), "");
    EXPECT_TRUE(refused(ceria_release(nullptr), "buffer is null"));
  }).join();
  EXPECT_STREQ(ceria_last_error(), "ceria_wait: manager is null");
}

TEST_F(CInterface, HandlesOutliveTheirManager) {
  Task task;
  ASSERT_OK(run(builder, &task.handle));
  ceria_manager_destroy(std::exchange(manager.handle, nullptr));
  EXPECT_EQ(values.back(), 1);
  ASSERT_OK(ceria_task_wait(task));
  EXPECT_TRUE(fails(run(builder), CERIA_INVALID_STATE, "destroyed"));
}

TEST_F(CInterface, CopiesDiscardsAndFillsElementsOfAnySize) {
  using Triple = std::array<int, 3>;
  const Triple pattern{1, 2, 3};
  std::vector<Triple> copied(5);
  Buffer from;
  Buffer to;
  ASSERT_OK(ceria_allocate(manager, CERIA_STRUCT(sizeof(Triple)), 5, &from.handle));
  ASSERT_OK(ceria_wrap(manager, copied.data(), CERIA_STRUCT(sizeof(Triple)), 5, &to.handle));
  ASSERT_OK(ceria_fill(manager, from, &pattern));
  ASSERT_OK(ceria_copy(manager, from, to));
  ASSERT_OK(ceria_set_buffer(builder, 0, buffer, CERIA_DISCARD));
  ASSERT_OK(run(builder));
  ASSERT_OK(ceria_wait(manager));
  EXPECT_EQ(copied, std::vector(5, pattern));
  EXPECT_TRUE(refused(ceria_copy(manager, from, buffer), "different types"));
  EXPECT_TRUE(refused(ceria_copy(manager, to, to), "overlap"));
}

TEST_F(CInterface, AThreadJoinsItsTask) {
  const auto fill_from_a_thread = [](const ceria_block*, const ceria_argument*, void* user) {
    const auto& [owner, target] = *static_cast<std::pair<ceria_manager*, ceria_buffer*>*>(user);
    Held<ceria_running_task, ceria_running_task_destroy> self;
    ceria_status status = ceria_this_task(&self.handle);
    std::thread([&, on = owner, cells = target] {
      const int seven = 7;
      Held<ceria_in_task, ceria_in_task_destroy> inside;
      status |= ceria_in_task_create(self, &inside.handle);
      status |= ceria_fill(on, cells, &seven);
    }).join();
    return status;
  };
  std::pair<ceria_manager*, ceria_buffer*> handles{manager, buffer};
  const ceria_parameter cells{CERIA_INOUT, CERIA_I32};
  Kernel parent;
  Builder first;
  ASSERT_OK(ceria_register_function(manager, "parent", fill_from_a_thread, &cells, 1, &handles,
                                    &parent.handle));
  ASSERT_OK(ceria_create_task(manager, parent, &first.handle));
  ASSERT_OK(ceria_set_buffer(first, 0, buffer, CERIA_INOUT));
  ASSERT_OK(ceria_spawn(first, nullptr));
  ASSERT_OK(run(builder));
  ASSERT_OK(ceria_wait(manager));
  EXPECT_EQ(values[0], 8);
  ceria_running_task* none = nullptr;
  EXPECT_TRUE(fails(ceria_this_task(&none), CERIA_INVALID_STATE, "running CPU task"));
}

TEST_F(CInterface, SortsScansAndCompacts) {
  std::array<int, 4> keys{2, 0, -1, 0};
  std::array<double, 4> masses{1, 2, 3, 4};
  std::array<char, 12> names{'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l'};
  std::array<char, 13> kept{};
  std::uint32_t count = 0;
  std::array<Buffer, 5> all;
  auto& [of_keys, of_masses, of_names, of_kept, of_count] = all;
  ASSERT_OK(ceria_wrap(manager, keys.data(), CERIA_I32, 4, &of_keys.handle));
  ASSERT_OK(ceria_wrap(manager, masses.data(), CERIA_F64, 4, &of_masses.handle));
  ASSERT_OK(ceria_wrap(manager, names.data(), CERIA_STRUCT(3), 4, &of_names.handle));
  ASSERT_OK(ceria_wrap(manager, kept.data(), CERIA_STRUCT(3), 4, &of_kept.handle));
  ASSERT_OK(ceria_wrap(manager, &count, CERIA_U32, 1, &of_count.handle));
  Task task;
  ASSERT_OK(ceria_sort_by_key(manager, of_keys, of_masses, &task.handle));
  ASSERT_OK(ceria_task_wait(task));
  ASSERT_OK(ceria_exclusive_scan(manager, of_masses, of_masses, nullptr));
  ASSERT_OK(ceria_compact(manager, of_names, of_keys, of_kept, of_count, nullptr));
  ASSERT_OK(ceria_wait(manager));
  EXPECT_EQ(keys, (std::array{-1, 0, 0, 2}));
  EXPECT_EQ(masses, (std::array<double, 4>{0, 3, 5, 9}));
  EXPECT_STREQ(kept.data(), "abcjkl");
  EXPECT_EQ(count, 2U);
  masses = {4, -3, 2, 1};
  ASSERT_OK(ceria_sort(manager, of_masses, nullptr));
  ASSERT_OK(ceria_wait(manager));
  EXPECT_EQ(masses, (std::array<double, 4>{-3, 1, 2, 4}));
}

TEST_F(CInterface, AlgorithmsRefuseTypesThatCppWouldNotCompile) {
  Buffer shorts;
  Buffer structs;
  Buffer floats;
  ASSERT_OK(ceria_allocate(manager, CERIA_I16, values.size(), &shorts.handle));
  ASSERT_OK(ceria_allocate(manager, CERIA_STRUCT(4), values.size(), &structs.handle));
  ASSERT_OK(ceria_allocate(manager, CERIA_F32, values.size(), &floats.handle));
  EXPECT_TRUE(refused(ceria_sort(manager, shorts, nullptr), "keys must hold numbers of 32 or 64"));
  EXPECT_TRUE(refused(ceria_sort_by_key(manager, structs, buffer, nullptr), "must hold numbers"));
  EXPECT_TRUE(refused(ceria_exclusive_scan(manager, shorts, shorts, nullptr), "must hold numbers"));
  EXPECT_TRUE(refused(ceria_exclusive_scan(manager, floats, buffer, nullptr), "different types"));
  EXPECT_TRUE(refused(ceria_compact(manager, floats, buffer, structs, buffer, nullptr),
                      "from and to have different types"));
  EXPECT_TRUE(refused(ceria_compact(manager, buffer, floats, buffer, buffer, nullptr),
                      "flags must hold integers of 32 bits"));
  EXPECT_TRUE(refused(ceria_compact(manager, buffer, buffer, buffer, shorts, nullptr),
                      "count must hold integers of 32 bits"));
  EXPECT_TRUE(refused(ceria_sort_by_key(manager, buffer, nullptr, nullptr), "values is null"));
}

TEST_F(CInterface, AnUnheardFailureEndsTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fail_and_leave = [&] {
    set_term(-1);
    run(builder);
    ceria_manager_destroy(std::exchange(manager.handle, nullptr));
    ceria_builder_destroy(std::exchange(builder.handle, nullptr));
    ceria_buffer_destroy(std::exchange(buffer.handle, nullptr));
  };
  EXPECT_DEATH(fail_and_leave(), "never heard of it: the term is negative");
}

}  // namespace
