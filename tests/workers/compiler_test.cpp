// How the library finds and runs its compiler, and shares tasks with devices.

#include "Runtime/assemble.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/workers/workers.hpp"

#include <sys/resource.h>

#include <csignal>

namespace ceria::test {
namespace {

class WorkersCompiler : public Workers {
 protected:
  /// Later managers run this script in the compiler's place.
  void replace_compiler(const std::string& commands) {
    const auto script = folder.write("compiler", "#!/bin/sh\n" + commands + "\n");
    permissions(script, std::filesystem::perms::owner_all);
    setenv("CERIA_COMPILER", script.c_str(), 1);
  }

  static std::string real_compiler() {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename("ceria-compiler");
  }

  /// On the device, `k` answers -1.
  TaskManager with_fake(DeviceType type) {
    device_ = fake::Device({.type = type});
    device_.add_kernel("k", {fake::buffer<int>("r")},
                       [](const fake::Call& call) { call.buffer<int>(0)[0] = -1; });
    detail::Devices devices;
    devices.push_back(device_.connect());
    return TaskManager(
        detail::assemble(fake::default_settings(), std::move(devices), detail::own_compiler()));
  }

  fake::Device device_;
};

TEST_F(WorkersCompiler, ReportsAnErrorInTheUsersOwnHeader) {
  folder.write("h.h", "\nconstant int broken = ;\n");
  folder.write("k.cl", std::string("#include \"h.h\"\n") + answering);
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl does not compile", "h.h:2:"},
                         [&] { manager.register_task("k.cl", "k"); }));
  folder.write("h.h", "");
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"\"kk\"", "it has k"},
                         [&] { manager.register_task("k.cl", "kk"); }));
}

TEST_F(WorkersCompiler, TakesDefinesAndFlagsAndReloads) {
  folder.write("k.cl", "kernel void k(global int* r) { *r = A * B + C; }");
  Kernel kernel =
      manager.register_task("k.cl", "k", {.defines = {{"A", 2}}, .options = {"-DB=10 -D C"}});
  EXPECT_EQ(answer_of(manager, kernel), 21);
  EXPECT_EQ(answer_of(manager, kernel.with({{"A", 3}})), 31);
  folder.write("k.cl", "kernel void k(global int* r) { *r = A; ");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl:1"}, [&] { kernel.reload(); }));
  EXPECT_EQ(answer_of(manager, kernel), 21);
  folder.write("k.cl", "kernel void k(global int* r) { *r = A; }");
  kernel.reload();
  EXPECT_EQ(answer_of(manager, kernel), 2);
}

TEST_F(WorkersCompiler, SaysWhereAFileNeedsAGpu) {
  folder.write("k.cu", "__global__ void k(int* r) {\n *r = __shfl_sync(~0U, *r, 0); }");
  const Kernel kernel = manager.register_task("k.cu", "k");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"not on the workers", "k.cu:2", "__shfl_sync"},
                         [&] { answer_of(manager, kernel); }));
}

TEST_F(WorkersCompiler, StartsOnlyWhenTheCacheMisses) {
  replace_compiler("echo >> starts; exec '" + real_compiler() + "'");
  for (int run = 0; run < 2; ++run) {
    TaskManager later(config());
    EXPECT_EQ(answer_of(later, later.register_source(answering, "k")), 42);
    later.register_source("__global__ void k() { __syncwarp(); }", "k");
    EXPECT_EQ(later.stats().programs_compiled, run == 0 ? 2U : 0U);
    EXPECT_EQ(later.stats().programs_loaded, run == 0 ? 0U : 2U);
    EXPECT_EQ(file_size(folder / "starts"), 2U);
  }
}

TEST_F(WorkersCompiler, ACrashOrAnEndlessCompileIsAnError) {
  const auto register_it = [&] { TaskManager(config()).register_source(answering, "k"); };
  replace_compiler("ulimit -c 0; kill -SEGV $$");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"signal 11", "<source>"}, register_it));
  replace_compiler("ulimit -c 0; ulimit -S -t 1; while :; do :; done");
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"<source> was not compiled"}, register_it));
}

TEST_F(WorkersCompiler, ItsLackMattersOnlyWhenTheWorkersAreNeeded) {
  const auto check = [&](std::string_view cause) {
    TaskManager later = with_fake(DeviceType::cpu);
    const Kernel kernel = later.register_source(answering, "k");
    EXPECT_EQ(answer_of(later, kernel), -1);
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {cause},
                           [&] { answer_of(later, kernel, Target::cpu); }));
  };
  setenv("CERIA_COMPILER", "none", 1);
  check("CERIA_COMPILER");
  replace_compiler("echo 'libLLVM: cannot open' >&2; exit 127");
  check("libLLVM: cannot open");
  replace_compiler("echo nonsense");
  check("not a result");
}

TEST_F(WorkersCompiler, RunsInAProgramThatIgnoresItsChildren) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(answer_of(manager, manager.register_source(answering, "k")), 42);
  static_cast<void>(std::signal(SIGCHLD, before));
}

TEST_F(WorkersCompiler, RunsUnderALimitOnTheSizeOfFiles) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{10, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const int answer = answer_of(manager, manager.register_source(answering, "k"));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(answer, 42);
}

TEST_F(WorkersCompiler, ACpuDeviceIsOpenedOnlyForWhatNeedsIt) {
  TaskManager both = with_fake(DeviceType::cpu);
  const Kernel kernel = both.register_source(answering, "k");
  for (int turn = 0; turn < 20; ++turn) {
    EXPECT_EQ(answer_of(both, kernel), 42);
  }
  EXPECT_EQ(device_.counts().all_calls(), 0U);
  EXPECT_EQ(answer_of(both, kernel, Target::device), -1);
  EXPECT_EQ(answer_of(both, kernel), 42);
  const Kernel spinning =
      both.register_source("kernel void k(volatile global int* r) { while (*r == 0) {} }", "k");
  EXPECT_EQ(answer_of(both, spinning), -1);
}

TEST_F(WorkersCompiler, ABriefTaskLeavesTheGpuIfItsWorkItemsKeepToThemselves) {
  TaskManager both = with_fake(DeviceType::gpu);
  EXPECT_EQ(answer_of(both, both.register_source(answering, "k")), 42);
  const char* const summing =
      "#include <ceria/reduce.h>\nkernel void k(global int* r) { CERIA_SUM(int, r, 42); }";
  EXPECT_EQ(answer_of(both, both.register_source(summing, "k")), 42);
  for (const std::string body :
       {"local int l[2]; l[get_local_id(0)] = 1; *r = l[0];", "*(volatile global int*)r = 1;"}) {
    EXPECT_EQ(
        answer_of(both, both.register_source("kernel void k(global int* r) {" + body + "}", "k")),
        -1);
  }
}

TEST_F(WorkersCompiler, AGpuKeepsOtherTasksAndTheWorkersTakeWhatItCannot) {
  TaskManager both = with_fake(DeviceType::gpu);
  const Kernel kernel =
      both.register_source("kernel void k(global int* r) { atomic_xchg(r, 42); }", "k");
  EXPECT_EQ(answer_of(both, kernel), -1);
  EXPECT_EQ(answer_of(both, kernel, Target::cpu), 42);
  const auto too_large =
      both.allocate<int>(fake::Options{}.memory / sizeof(int) + 1, Usage::scratch);
  both.spawn(kernel, inout(too_large));
  EXPECT_EQ(too_large.slice(0, 1).read()[0], 42);
}

TEST_F(WorkersCompiler, AKernelThatMayHaveFaultedItsGpuStaysOffTheHost) {
  TaskManager both = with_fake(DeviceType::gpu);
  device_.add_kernel("wild", {fake::buffer<int>("r")},
                     [](const fake::Call&) { throw std::exception(); });
  const Kernel kernel = both.register_source("kernel void wild(global int* r) { *r = 1; }", "wild");
  for (const Target target : {Target::device, Target::any}) {
    EXPECT_TRUE(fails_with(ErrorCode::device_lost, {}, [&] { answer_of(both, kernel, target); }));
  }
  EXPECT_EQ(answer_of(both, kernel, Target::cpu), 1);
}

TEST_F(WorkersCompiler, EachProcessorsOwnParametersCount) {
  TaskManager both = with_fake(DeviceType::gpu);
  const Kernel kernel = both.register_source("kernel void k(global float* r) {}", "k");
  EXPECT_EQ(answer_of(both, kernel), -1);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"float"},
                         [&] { answer_of(both, kernel, Target::cpu); }));
}

TEST_F(WorkersCompiler, AKernelThatOnlyNvrtcSeesRegisters) {
  const std::string text = "#if __CUDA_ARCH__ >= 800\n__global__ void late(int* r) {}\n#endif";
  Kernel kernel = manager.register_source(text, "late");
  EXPECT_EQ(answer_of(manager, kernel.add([](std::span<int> r) { r[0] = 7; })), 7);
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {}, [&] { manager.register_source(text, "laet"); }));
}

TEST_F(WorkersCompiler, ADriverMayTakeWhatTheCompilerRefuses) {
  TaskManager both = with_fake(DeviceType::gpu);
  const Kernel kernel =
      both.register_source("kernel void k(global int* r) { vendor_magic(r); }", "k");
  EXPECT_EQ(answer_of(both, kernel), -1);
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"not on the workers", "vendor_magic"},
                         [&] { answer_of(both, kernel, Target::cpu); }));
}

}  // namespace
}  // namespace ceria::test
