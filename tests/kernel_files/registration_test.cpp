// Registering files through the public interface, with a real compiler.

#include "tests/kernel_files/checks.hpp"

#include <dlfcn.h>

#include <clocale>
#include <cmath>
#include <csignal>
#include <limits>
#include <locale>

namespace ceria::test {
namespace {

using Registration = OnDevice;

TEST_F(Registration, IncludesBehaveAsInAnyCompiler) {
  const std::filesystem::path home = "a b/é \"q\" ?\?";
  folder.write(home / "guarded.h",
               "\xef\xbb\xbf#ifndef G\r\n#define G\r\n#include \"guarded.h\"\r\n"
               "#include \"sub\\once.h\"\r\nint guarded() { return once(); } // \xe9\r\n#endif");
  folder.write(home / "sub/once.h",
               "#pragma once\n#include \"../guarded.h\"\nint once() { return 1; }");
  folder.write(home / "term.h", "+ 10 // continued \\");
  folder.write(home / "again.h", "#ifndef AGAIN\n#define AGAIN\n+ 100\n#endif\n");
  folder.write(home / "typed.h",
               "#ifndef N\n#define N two\n#include \"typed.h\"\n#undef N\n#define N three\n"
               "#include \"typed.h\"\n#else\nint N() { return 1000; }\n#endif\n");
  folder.write("other dir/far.h", "#define FAR 10000\n");
  const auto file = folder.write(home / "MAIN.CL", R"(
// #include "in a comment.h"
/*
#include "in a comment.h"
*/
#ifdef _WIN32
#include <windows.h>
#include "sub/once.h"
#endif
  # /* odd */ include /* but legal */ "guarded.h" /* and a comment
                                                     that goes on */
#include "sub/../sub/once.h"
#include "typed.h"
#if __has_include(<far.h>) && !__has_include("absent.h")
#include \
  <far.h>
#endif
constant char text[] = "/*";
kernel void answer(global int* result) {
  *result = guarded() + two() + three() + FAR
#include "term.h"
#include "term.h"
#include "again.h"
#include "again.h"
#undef AGAIN
#include "again.h"
  ;
})");
  std::filesystem::current_path("/");
  TaskManager manager{config()};
  const Kernel kernel =
      manager.register_task(file, "answer", {.include_dirs = {folder / "other dir"}});
  EXPECT_EQ(answer_of(manager, kernel), 12221);
}

TEST_F(Registration, NoCommentBeginsInAHeadersName) {
  folder.write("s/v.h", "#define V 5\n");
  folder.write("a.cl", "#include <s//v.h> // but here\n" + answering("V"));
  TaskManager manager(config());
  EXPECT_EQ(answer_of(manager, manager.register_task("a.cl", "answer")), 5);
}

TEST_F(Registration, ErrorsNameTheUsersFileAndLine) {
  folder.write("é dir/long.h", "\n\n\n\n\n\n");
  folder.write("é dir/bad.h", "#pragma once\n\nint f() { return in_header; }\n");
  folder.write("é dir/a.cl",
               "#if NEVER\n#include \"long.h\"\n#else\nint g() { return in_branch; }\n#endif\n"
               "#include \"bad.h\"\nint h() { return after; }\n"
               "#if WANTED\n#include \"gone.h\"\n#endif\n");
  TaskManager manager{config()};
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed,
                         {"\né dir/a.cl:4:", "\né dir/bad.h:3:", "\né dir/a.cl:7:"},
                         [&] { manager.register_task("é dir/a.cl", "f"); }));
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"\né dir/a.cl:9:", "gone.h"}, [&] {
    manager.register_task("é dir/a.cl", "f", {.defines = {{"WANTED"}}});
  }));
}

TEST_F(Registration, AWrongNameListsWhatThereIs) {
  TaskManager manager{config()};
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {(folder / "gone.cl").string()},
                         [&] { manager.register_task("gone.cl", "f"); }));
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"foreign.cl", "scael", "scale", "group_sums"},
                         [&] { manager.register_task("foreign.cl", "scael"); }));
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"empty.cl"},
                         [&] { manager.register_task(folder.write("empty.cl", ""), "f"); }));
}

TEST_F(Registration, NumbersInDefinesKeepEveryBitUnderAGermanLocale) {
  TaskManager manager{config()};
  if (!manager.devices()[0].doubles) {
    GTEST_SKIP() << "the device has no doubles";
  }
  const std::string german = folder / "de_DE";
  if (find_program("localedef").empty() ||
      run_program({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", german}).status != 0) {
    GTEST_SKIP() << "cannot make a German locale";
  }
  setenv("LOCPATH", folder.path().c_str(), 1);
  const std::locale before = std::locale::global(std::locale("de_DE"));
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");

  using Limits = std::numeric_limits<double>;
  const Kernel kernel = manager.register_source(
      "kernel void f(global double* d, global long* n) {"
      "  d[0] = A; d[1] = B; d[2] = 1 / C; d[3] = D; d[4] = E; d[5] = F; d[6] = G;"
      "  n[0] = L; n[1] = U; n[2] = 1-M; }",
      "f",
      {.defines = {{"A", 0.04},
                   {"B", 0.04F},
                   {"C", 2.0},
                   {"D", Limits::denorm_min()},
                   {"E", -Limits::infinity()},
                   {"F", 1e22},
                   {"G", Limits::quiet_NaN()},
                   {"L", std::numeric_limits<std::int64_t>::min()},
                   {"U", std::numeric_limits<std::uint64_t>::max()},
                   {"M", -1234567}}});
  std::vector<double> reals(7);
  std::vector<std::int64_t> integers(3);
  manager.spawn(kernel, out(manager.wrap(reals)), out(manager.wrap(integers)));
  manager.wait();
  std::locale::global(before);
  unsetenv("LOCPATH");
  EXPECT_TRUE(std::isnan(reals.back()));
  reals.pop_back();
  EXPECT_EQ(reals, (std::vector<double>{0.04, 0.04F, 0.5, Limits::denorm_min(), -Limits::infinity(),
                                        1e22}));
  EXPECT_EQ(integers, (std::vector{std::numeric_limits<std::int64_t>::min(), -1L, 1234568L}));
}

TEST_F(Registration, AKernelThatNeedsAnExtensionSaysSoOrRunsElsewhere) {
  folder.write("intel.cl", "#pragma OPENCL EXTENSION cl_intel_subgroups : enable\n" +
                               answering("intel_sub_group_shuffle(1, 0)"));
  TaskManager manager{config()};
  if (manager.devices()[0].vendor.starts_with("Intel(R)")) {
    GTEST_SKIP() << "the device has the extension";
  }
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"intel.cl", "cl_intel_subgroups"},
                         [&] { answer_of(manager, manager.register_task("intel.cl", "answer")); }));

  Kernel both = manager.register_task("answer", [](std::span<int> result) { result[0] = 7; });
  both.add("intel.cl", "answer");
  EXPECT_EQ(answer_of(manager, both), 7);
}

TEST_F(Registration, ReloadTakesAnEditAndSurvivesABadOne) {
  folder.write("a.cl", "#include \"a.h\"\n" + answering("VALUE + EXTRA"));
  folder.write("a.h", "#define VALUE 1\n");
  TaskManager manager{config()};
  Kernel kernel = manager.register_task("a.cl", "answer", {.defines = {{"EXTRA", 0}}});
  EXPECT_EQ(answer_of(manager, kernel.with({{"EXTRA", 10}})), 11);
  kernel.reload();
  EXPECT_EQ(manager.stats().programs_compiled, 2U);

  folder.write("a.h", "#define VALUE 2\n");
  EXPECT_EQ(answer_of(manager, kernel), 1);
  kernel.reload();
  EXPECT_EQ(answer_of(manager, kernel), 2);
  EXPECT_EQ(answer_of(manager, kernel.with({{"EXTRA", 10}})), 12);

  folder.write("a.h", "#define VALUE 3\nnonsense\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"a.h:2:"}, [&] { kernel.reload(); }));
  std::filesystem::remove("a.cl");
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"a.cl"}, [&] { kernel.reload(); }));
  EXPECT_EQ(answer_of(manager, kernel), 2);
}

TEST_F(Registration, SeveralFilesRegisterTogetherAndEachCompilesOnce) {
  folder.write("a.cl", answering("1") + "kernel void other(global int* result) { *result = 2; }");
  TaskManager manager{config()};
  const std::vector<Kernel> kernels =
      manager.register_tasks({{"a.cl", "answer"}, {"embedded/mark.cl", "mark"}, {"a.cl", "other"}});
  ASSERT_EQ(kernels.size(), 3U);
  EXPECT_EQ(answer_of(manager, kernels[0]), 1);
  EXPECT_EQ(answer_of(manager, kernels[1]), 42);
  EXPECT_EQ(answer_of(manager, manager.find_task("other")), 2);
  EXPECT_EQ(manager.stats().programs_compiled, 2U);
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"gone.cl"}, [&] {
    manager.register_tasks({{"a.cl", "answer"}, {"gone.cl", "f"}});
  }));
}

TEST_F(Registration, AKernelMayShareItsNameWithABuiltInFunction) {
  folder.write("a.cl", "kernel void step(global int* result) { *result = 5; }");
  for (const char* source : {"compiled", "loaded"}) {
    TaskManager manager{config()};
    EXPECT_EQ(answer_of(manager, manager.register_task("a.cl", "step")), 5) << source;
  }
}

TEST_F(Registration, TheProgramKeepsItsSignalHandlers) {
  TaskManager manager{config()};
  EXPECT_EQ(answer_of(manager, manager.register_task("embedded/mark.cl", "mark")), 42);
  for (const int signal : {SIGFPE, SIGSEGV, SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    Dl_info owner{};
    dladdr(reinterpret_cast<void*>(action.sa_handler), &owner);
    const std::string library = owner.dli_fname != nullptr ? owner.dli_fname : "";
    EXPECT_TRUE(library.empty() || mentions(library, {"san.so"})) << signal << " " << library;
  }
}

}  // namespace
}  // namespace ceria::test
