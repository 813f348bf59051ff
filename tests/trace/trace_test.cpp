#include "TaskManager/base/clock.hpp"
#include "TaskManager/trace/tracer.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/run_program.hpp"
#include "tests/support/stand_in.hpp"
#include "tests/trace/version_1.hpp"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

namespace ceria::test {
namespace {

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

void expect_all(const std::string& text, std::initializer_list<const char*> parts) {
  for (const char* part : parts) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text.substr(0, 3000);
  }
}

struct Trace : testing::Test {
  [[nodiscard]] Config config(const char* devices = "none") const {
    return {.cpu_workers = 2, .devices = devices, .trace = file};
  }
  [[nodiscard]] RunResult run_report(const std::filesystem::path& trace) const {
    return run_program({find_program("ceria"), "report", trace, "--svg", svg});
  }
  /// With single spaces between the columns.
  [[nodiscard]] std::string report() const {
    RunResult result = run_report(file);
    EXPECT_EQ(result.status, 0) << result;
    const auto spaces = [](char a, char b) { return a == ' ' && b == ' '; };
    result.out.erase(std::unique(result.out.begin(), result.out.end(), spaces), result.out.end());
    return result.out;
  }
  /// How often the critical path passes a task of this name.
  [[nodiscard]] int critical_runs(const std::string& name) const {
    const std::string all = report();
    std::istringstream lines(all.substr(all.find("Critical path")));
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with(" " + name)) {
        return std::stoi(line.substr(line.find("s ") + 2));
      }
    }
    return 0;
  }
  [[nodiscard]] std::ptrdiff_t files() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }
  static void link(TaskManager& manager, const char* name, const Buffer<int>& data) {
    manager.create_task([](Ints values) { ++values[0]; }).name(name).spawn(inout(data));
  }
  void trace_one_task(const std::string& name) const {
    TaskManager manager(config());
    manager.create_task([] {}).name(name).spawn();
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder / "run.json";
  std::filesystem::path svg = folder / "run.svg";
};

TEST_F(Trace, VersionOneOpensAndItsFiguresAreRight) {
  folder.write("run.json", trace_version_1);
  expect_all(report(), {"takes 10.0 ms", "6.00 ms 30.0% CPU", "4.00 ms 40.0% worker 1",
                        "5.00 ms 50.0% cuda:0", "1.00 ms 25.0% transfers beside kernels",
                        "1.00 ms 20.0% kernels beside CPU", "4 MiB 1 2.00 ms 2.10 GB/s to cuda:0",
                        "1 MiB 1 2.00 ms 0.52 GB/s from cuda:0", "5.00 ms 10 500 us step on cuda:0",
                        "3.00 ms 1 3.00 ms make on CPU", "Critical path: 7.00 ms, 70.0%"});
  EXPECT_EQ(critical_runs("aside"), 0);
  expect_all(read_file(svg), {R"(<rect x="368.0")", ">downloads<", "step, 5.00 ms"});
}

TEST_F(Trace, ThePictureShowsTheStretchThatIsAskedFor) {
  folder.write("run.json", trace_version_1);
  const auto draw = [&](const char* from, const char* to) {
    return run_program(
        {find_program("ceria"), "report", file, "--svg", svg, "--from", from, "--to", to});
  };
  ASSERT_EQ(draw("7.5", "1e30").status, 0);
  const std::string picture = read_file(svg);
  expect_all(picture, {">7.5 ms<", ">10 ms<", ">download<", R"(<rect x="110.0")"});
  EXPECT_EQ(occurrences(picture, "make"), 0U);
  for (const auto& [from, to] :
       {std::pair("3", "2"), {"-1", "2"}, {"11", "12"}, {"nan", "2"}, {"0", "nan"}}) {
    expect_all(draw(from, to).err, {"a stretch of the run, which takes 10.0 ms"});
  }
  EXPECT_EQ(read_file(svg), picture);
}

TEST_F(Trace, OtherFilesAreRefusedAndThePictureIsKept) {
  const std::string good = trace_version_1;
  const auto with = [&](const std::string& old, const char* fresh) {
    return std::string(good).replace(good.find(old), old.size(), fresh);
  };
  folder.write("run.svg", "kept");
  for (const auto& [contents, words] : std::vector<std::pair<std::string, const char*>>{
           {"", "not a Ceria trace"},
           {"\x89PNG", "not a Ceria trace"},
           {R"({"traceEvents":[{"ph":"X"}]})", "not a Ceria trace"},
           {with(R"("version":1)", R"("version":2)"), "format version 2"},
           {good.substr(0, 900), "cut short"},
           {with("5000.000", "-1"), "dur is missing or out of range"},
           {with("[3,4]", "[3,1]"), "out of order"}}) {
    const RunResult result = run_report(folder.write("run.json", contents));
    EXPECT_EQ(result.status, 1);
    expect_all(result.err, {words});
  }
  expect_all(run_report(folder / "absent").err, {"No such file"});
  expect_all(run_report(svg).err, {"would replace the trace"});
  EXPECT_EQ(read_file(svg), "kept");
  EXPECT_EQ(files(), 2);
}

TEST_F(Trace, AChainIsWholeAlsoWhereEachTaskEndsBeforeTheNextIsSubmitted) {
  {
    TaskManager manager(config());
    const auto data = manager.allocate<int>(1);
    for (int turn = 0; turn < 300; ++turn) {
      link(manager, "link", data);
      manager.wait();
    }
  }
  EXPECT_EQ(critical_runs("link"), 300);
  EXPECT_EQ(occurrences(read_file(file), R"("ph":"f")"), 299U);
}

TEST_F(Trace, ThePathLeadsThroughReplaysLoopsChildrenAndIo) {
  {
    TaskManager manager(config());
    const auto data = manager.allocate<int>(1 << 16);
    manager.create_task([](Ints) {}).name("load").on(Target::io).spawn(inout(data));
    const Graph graph = manager.record([&] {
      link(manager, "even", data);
      link(manager, "odd", data);
    });
    graph.replay(5);
    graph.replay(2);
    manager.create_task([](Block, Ints) {}).name("loop").iterate(data.size(), inout(data));
    const auto wait_a_little = [](Ints) {
      std::this_thread::sleep_for(std::chrono::seconds(1) / 4.0);
    };
    manager
        .create_task(
            [&](Ints) { manager.create_task(wait_a_little).name("child").spawn(inout(data)); })
        .spawn(inout(data));
    link(manager, "last", data);
    manager.wait();
  }
  for (const auto& [name, runs] :
       {std::pair("load", 1), {"even", 7}, {"odd", 7}, {"loop", 1}, {"child", 1}, {"last", 1}}) {
    EXPECT_EQ(critical_runs(name), runs) << name;
  }
  expect_all(report(), {"worker 1", "I/O thread 0", "load on I/O"});
}

TEST_F(Trace, DevicesShowKernelsAndTransfers) {
  if (devices().empty() || devices()[0].api != Api::opencl) {
    GTEST_SKIP() << "no OpenCL device";
  }
  std::vector<int> values(1 << 18);
  {
    TaskManager manager(config("opencl:0"));
    stand_in_for_gpus(manager);
    const Kernel add = manager.register_source(
        "kernel void add(global int* values) { ++values[get_global_id(0)]; }", "add");
    const auto data = manager.wrap(values);
    manager.create_task(add)
        .on(Target::device)
        .name("first")
        .iterate(data.size(), split(inout(data)));
    manager
        .record(
            [&] { manager.create_task(add).on(Target::device).iterate(data.size(), inout(data)); })
        .replay(20);
  }
  EXPECT_EQ(values.back(), 21);
  expect_all(report(), {"1 MiB", "GB/s to opencl:0", "GB/s from opencl:0", "first on opencl:0"});
  EXPECT_EQ(critical_runs("first"), 1);
  EXPECT_EQ(critical_runs("add"), 20);
}

/// What Perfetto and Chrome need of the events, in nanoseconds.
struct Shapes {
  struct Shape {
    std::int64_t row, begin, end, number;
  };
  explicit Shapes(const std::string& trace) {
    std::istringstream lines(trace);
    for (std::string line; std::getline(lines, line);) {
      const auto value = [&](const std::string& key, double scale = 1) -> std::int64_t {
        const auto at = line.find('"' + key + "\":");
        return at == std::string::npos
                   ? 0
                   : std::llround(scale * std::stod(line.substr(at + key.size() + 3)));
      };
      if (line.starts_with(R"({"ph":")")) {
        const std::int64_t time = value("ts", 1000);
        by_phase[line[7]].push_back(
            {value("tid"), time, time + value("dur", 1000), value("task") + value("id")});
      }
    }
  }
  /// The task whose slice holds the end of an arrow, also for a viewer that is 1 ns off in each.
  [[nodiscard]] std::int64_t task_at(const Shape& end) const {
    const auto found = std::ranges::find_if(by_phase.at('X'), [&](const Shape& slice) {
      return slice.row == end.row && slice.begin + 2 < end.begin && end.begin < slice.end - 2;
    });
    return found != by_phase.at('X').end() ? found->number : 0;
  }

  std::map<char, std::vector<Shape>> by_phase;
};

TEST_F(Trace, SlicesOfAQueueStayApartAndArrowsLeadForwardFromSliceToSlice) {
  using detail::trace::Slice;
  detail::trace::Tracer tracer(file, 1, 1 << 16);
  const std::int64_t start = detail::now();
  // Slices that touch, overlap and are empty; then the interleaved pieces of tasks 5 and 6.
  for (const auto [task, queue, begin, end] :
       std::vector<std::array<std::uint16_t, 4>>{{1, 0, 0, 100},
                                                 {2, 0, 100, 200},
                                                 {3, 0, 150, 180},
                                                 {4, 0, 200, 200},
                                                 {5, 0, 300, 400},
                                                 {6, 0, 400, 500},
                                                 {5, 1, 600, 700},
                                                 {6, 1, 700, 800}}) {
    tracer.add(Slice{start + begin, start + end, tracer.keep("step"), task, 0, {3, queue}});
    tracer.add(detail::trace::Relation{task - 1U, task});
  }
  tracer.write();
  const Shapes shapes(read_file(file));
  const auto& slices = shapes.by_phase.at('X');
  ASSERT_EQ(slices.size(), 8U);
  for (std::size_t i = 1; i < slices.size(); ++i) {
    EXPECT_GT(slices[i].begin, slices[i - 1].end + 2) << i;
  }
  ASSERT_EQ(shapes.by_phase.at('f').size(), 5U);
  for (std::int64_t i = 0; i < 5; ++i) {
    const auto& tail = shapes.by_phase.at('s').at(i);
    const auto& head = shapes.by_phase.at('f').at(i);
    EXPECT_EQ(tail.number, head.number);
    EXPECT_GT(head.begin, tail.begin + 2);
    EXPECT_EQ(shapes.task_at(tail), i + 1);
    EXPECT_EQ(shapes.task_at(head), i + 2);
  }
}

TEST_F(Trace, AnyNameStaysText) {
  trace_one_task(
      "</text>&\"\\\n\x1b[2J\xff\xc0\x80\xed\xa0\x80\xc2\x9b\xef\xbf\xbf\xc3\xa9\xe2\x82");
  const std::string rest = R"("\\x0a\x1b[2J\xff\xc0\x80\xed\xa0\x80\xc2\x9b\xef\xbf\xbf)"
                           "\xc3\xa9"
                           R"(\xe2\x82)";
  expect_all(report(), {("</text>&" + rest).c_str()});
  expect_all(read_file(svg), {("&lt;/text&gt;&amp;" + rest).c_str()});
}

TEST_F(Trace, NumbersIgnoreTheLocale) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new Commas));
  trace_one_task("only");
  std::locale::global(before);
  EXPECT_EQ(critical_runs("only"), 1);
}

TEST_F(Trace, AFullTraceStopsGrowingAndSaysSo) {
  constexpr std::size_t room = 1 << 16;
  detail::trace::Tracer tracer(file, 1, room);
  for (std::uint64_t task = 1; task <= 50000; ++task) {
    const std::int64_t time = detail::now();
    tracer.add_here({time, time, tracer.keep("task " + std::to_string(task)), task});
  }
  tracer.write();
  const std::size_t kept = occurrences(read_file(file), R"("ph":"X")");
  EXPECT_GT(kept, 100U);
  EXPECT_LT(kept, room / sizeof(detail::trace::Slice));
  expect_all(report(), {("at least " + std::to_string(50000 - kept) + " later").c_str()});
}

TEST_F(Trace, APathThatCannotBeWrittenIsRefusedAtOnce) {
  for (const auto& [path, words] : {std::pair(folder / "absent/run.json", "No such file"),
                                    std::pair(folder.path(), "is a folder")}) {
    file = path;
    EXPECT_TRUE(fails(ErrorCode::io_error, {path.c_str(), words}, [&] { trace_one_task(""); }));
  }
}

TEST_F(Trace, ManagersAndRanksKeepEachOthersTraces) {
  folder.write("run.json", "old");
  {
    const TaskManager first(config());
    trace_one_task("second");
    EXPECT_EQ(read_file(file), "old");
  }
  trace_one_task("third");
  expect_all(read_file(file), {"ceria-trace"});
  expect_all(read_file(folder / "run.2.json"), {"second"});
  expect_all(read_file(folder / "run.3.json"), {"third"});
  file = folder / "mpi.json";
  setenv("OMPI_COMM_WORLD_RANK", "3", 1);
  setenv("OMPI_COMM_WORLD_SIZE", "4", 1);
  trace_one_task("fourth");
  unsetenv("OMPI_COMM_WORLD_RANK");
  unsetenv("OMPI_COMM_WORLD_SIZE");
  expect_all(read_file(folder / "mpi.rank3.json"), {"fourth"});
  EXPECT_EQ(files(), 4);
}

TEST_F(Trace, AFailedWriteKeepsTheOldFile) {
  folder.write("run.json", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{300, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  testing::internal::CaptureStderr();
  setrlimit(RLIMIT_FSIZE, &small);
  trace_one_task("lost");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  expect_all(testing::internal::GetCapturedStderr(), {"cannot write the trace", "too large"});
  EXPECT_EQ(read_file(file), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(Trace, ExitWritesTheTraceOfAManagerThatIsNeverDestroyed) {
  // The test runs itself, as the program that exits.
  if (std::getenv("TRACE_TEST_EXITS") != nullptr) {
    std::filesystem::remove(folder.path());
    TaskManager manager(cpu_only());
    manager.create_task([] {}).name("before exit").spawn().wait();
    std::exit(0);
  }
  run_program({find_program("trace_test"), "--gtest_filter=Trace.ExitWrites*"},
              {.environment = {{"TRACE_TEST_EXITS", "1"}, {"CERIA_TRACE", file}}});
  EXPECT_EQ(critical_runs("before exit"), 1);
}

}  // namespace
}  // namespace ceria::test
