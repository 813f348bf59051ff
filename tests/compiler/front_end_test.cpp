#include "tests/compiler/program.hpp"
#include "tests/support/run_program.hpp"

#include <csignal>

namespace ceria::compiler::test {
namespace {

using detail::Scalar;
using Kind = Parameter::Kind;
using Status = Result::Status;
using testing::Contains;
using testing::ElementsAre;

Result signatures_of(const std::string& text, std::vector<std::string> options = {}) {
  return compile({.file = "k.cl", .embedded = {{"k.cl", text}}, .options = std::move(options)});
}

auto fields(const Parameter& p) {
  return std::tuple(p.kind, p.name, p.type_name, p.scalar, p.lanes, p.size, p.is_const,
                    p.constant_memory);
}

/// What `kernel void k(global int* out)` leaves in its one element.
int answer_of(const Request& request) {
  std::vector<int> out(1);
  Program(Target::native, request).run("k", line(1, 1), {out});
  return out[0];
}

TEST(FrontEnd, DescribesEachKindOfParameter) {
  const Result result = signatures_of(R"(
    typedef float real;
    typedef half small;
    typedef const global real* Input;
    typedef struct { char c; double3 v; } Body;
    struct Hidden;
    void helper(void) {}
    kernel void k(Input a, global uint4* restrict b, constant Body* c, local long* d, real e,
                  float3 f, Body g, global void* h, global struct Hidden* i, global small* j) {}
    #define real int
  )");
  ASSERT_EQ(result.kernels.size(), 1U) << result.log;
  EXPECT_EQ(result.kernels[0].place, "k.cl:8");
  const std::vector<Parameter> wanted{{Kind::buffer, "a", "float", Scalar::f32, 1, 4, true},
                                      {Kind::buffer, "b", "uint4", Scalar::u32, 4, 16},
                                      {Kind::buffer, "c", "Body", Scalar::none, 1, 64, true, true},
                                      {Kind::local, "d", "long", Scalar::i64, 1, 8},
                                      {Kind::value, "e", "float", Scalar::f32, 1, 4},
                                      {Kind::value, "f", "float3", Scalar::f32, 3, 16},
                                      {Kind::value, "g", "Body", Scalar::none, 1, 64},
                                      {Kind::buffer, "h", "void"},
                                      {Kind::buffer, "i", "struct Hidden"},
                                      {Kind::buffer, "j", "half", Scalar::f16, 1, 2}};
  ASSERT_EQ(result.kernels[0].parameters.size(), wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    EXPECT_EQ(fields(result.kernels[0].parameters[i]), fields(wanted[i]));
  }
}

TEST(FrontEnd, GivesErrorsAndWarningsWithFileAndLine) {
  const Result result = compile({.file = "k.cl",
                                 .embedded = {{"k.cl", "#warning mind\n#include \"sub/h.h\"\n"},
                                              {"sub/h.h", "\nint f(void) { return nothing; }\n"}}});
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_THAT(result.reason, HasSubstr("sub/h.h:2: use of undeclared identifier 'nothing'"));
  EXPECT_THAT(result.log, HasSubstr("k.cl:1:2: warning: mind"));
  EXPECT_THAT(result.log, HasSubstr("sub/h.h:2:22: error:"));
  EXPECT_EQ(result.files.size(), 2U);

  EXPECT_EQ(signatures_of("#warning mind\n").status, Status::compiled);
  EXPECT_EQ(signatures_of("#warning mind\n", {"-w"}).log, "");
  EXPECT_EQ(signatures_of("int f(void) { return 1 / 0; }", {"-Werror"}).status, Status::failed);
  EXPECT_THAT(signatures_of("#line 70 \"old.cl\"\nwrong").reason, HasSubstr("old.cl:70"));

  const ceria::test::TemporaryFolder folder;
  EXPECT_THAT(compile({.file = folder.write("k.cl", "#error caf\xE9\n")}).reason,
              HasSubstr("k.cl:1: caf"));
}

TEST(FrontEnd, ListsTheFilesThatItReadOrMissed) {
  const ceria::test::TemporaryFolder folder;
  const std::string second = folder / "two words";
  const auto file = folder.write("k.cl", R"(
    #define H "a.h"
    #include H
    #include <s//b.h>
    #include "c.h"
    kernel void k(global int* out) { *out = A + B + C; })");
  const std::string header = folder.write("two words/a.h", "#define A 1\n");
  folder.write("two words/s/b.h", "#define B 20\n");
  const std::string hidden = folder.write("c.h", "#error the embedded file hides this one\n");
  const Request request{.file = file,
                        .embedded = {{hidden, "#define C 300\n"}},
                        .include_dirs = {second},
                        .cpu_level = 1};
  EXPECT_EQ(answer_of(request), 321);

  const Result before = compile(request);
  ASSERT_EQ(before.files.size(), 4U);
  EXPECT_EQ(before.files[0].path, file);
  EXPECT_EQ(before.files[1].path, header);
  EXPECT_FALSE(before.files[1].embedded);
  EXPECT_TRUE(before.files[3].embedded);
  EXPECT_THAT(before.absent, Contains(folder / "a.h"));

  folder.write("two words/a.h", "#define A 2\n");
  const Result after = compile(request);
  EXPECT_EQ(after.files.at(0).hash, before.files[0].hash);
  EXPECT_NE(after.files.at(1).hash, before.files[1].hash);
}

TEST(FrontEnd, TakesDefinesAndFlags) {
  Request request = request_for(R"(
    #if defined(GONE) || defined(__NVPTX__) || defined(__CUDA_ARCH__) || defined(cl_khr_fp16) || \
        defined(__IMAGE_SUPPORT__) || !defined(cl_khr_fp64) || !defined(__FAST_RELAXED_MATH__)
    #error wrong macros
    #endif
    kernel void k(global int* out) {
      *out = TWICE(A) + B + ON + sizeof(1.0) * 1000 + __OPENCL_VERSION__ * 10000;
    })");
  request.defines = {"A=1", "A=2", "TWICE(x)=(2 * (x))", "ON", "GONE"};
  request.options = {"-D",
                     "B=10",
                     "-DB=50",
                     "-UGONE",
                     "-cl-single-precision-constant",
                     "-Werror",
                     "-cl-mad-enable",
                     "-cl-fast-relaxed-math"};
  EXPECT_EQ(answer_of(request), 1204055);
}

TEST(FrontEnd, TakesLaterVersionsThatUseNoMore) {
  Request request = request_for(R"(
    inline int get(const int* p) { return *p; }
    kernel void k(global int* out) {
      local int2 shared;
      float whole;
      vstore2((int2)(7, 0), get_local_linear_id(), (int*)&shared);
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      fract(2.5f, &whole);
      out[get_global_linear_id()] = get((local int*)&shared) + get(out) + whole + __OPENCL_C_VERSION__;
    })");
  request.options = {"-cl-std=CL2.0"};
  EXPECT_EQ(answer_of(request), 209);
  request.options = {"-cl-std=CL3.0"};
  EXPECT_EQ(answer_of(request), 309);
}

TEST(FrontEnd, LeavesToADriverWhatItLacks) {
  const std::vector<std::array<const char*, 3>> files{
      {"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nvoid f(void) { half h = 1; }", "-g",
       "k.cl:1: unsupported OpenCL extension 'cl_khr_fp16'"},
      {"kernel void k(read_only image2d_t i) {}", "-cl-std=CL3.0", "k.cl:1: use of type"},
      {"kernel void k(global int* p) { *p = get_sub_group_id(); }", "-g", "get_sub_group_id"},
      {"", "-cl-nv-verbose", "-cl-nv-verbose"},
      {"", "-cl-std=CLC++", "CLC++"}};
  for (const auto& [text, option, reason] : files) {
    const Result result = signatures_of(text, {option});
    EXPECT_EQ(result.status, Status::not_taken) << result.reason;
    EXPECT_THAT(result.reason, HasSubstr(reason));
  }
}

TEST(FrontEnd, SaysWhatIsWrongWithARequest) {
  const std::map<std::string, std::string> file{{"k.cl", ""}};
  const std::vector<std::pair<Request, std::string>> requests{
      {{}, "names no \"file\""},
      {{.file = "nowhere.cl"}, "cannot read nowhere.cl"},
      {{.file = "/"}, "cannot read /"},
      {{.file = "k.cl", .embedded = file, .defines = {"A=1\n#error"}}, "one line"},
      {{.file = "k.cl", .embedded = file, .options = {"-I"}}, "-I needs a value"},
      {{.file = "k.cl", .embedded = file, .cpu_level = 5}, "levels 1 to 4"},
      {{.file = "k.cl", .embedded = file, .cpu_level = 3, .compute_capability = 90}, "not both"},
      {{.file = "k.cl", .embedded = file, .compute_capability = 35}, "50 and above"},
      {{.file = "k.cl", .embedded = file, .compute_capability = 90, .libdevice = "no.bc"},
       "cannot read no.bc"},
      {{.file = "k.cl", .embedded = {{"k.cl", "#include \"k.cl\"\n"}}}, "nested too deeply"}};
  for (const auto& [request, reason] : requests) {
    const Result result = compile(request);
    EXPECT_EQ(result.status, Status::failed);
    EXPECT_THAT(result.reason, HasSubstr(reason));
  }
}

TEST(Messages, ABadRequestGetsAResultThatSaysWhy) {
  for (const auto& [text, reason] : {std::pair{"", "not a request"},
                                     {"[1]", "not a request"},
                                     {R"({"file": 3})", "not a request"},
                                     {R"({"fille": "k.cl"})", "\"fille\""},
                                     {R"({"language": "hip"})", "\"hip\""},
                                     {R"({"version": 0})", "version 0"}}) {
    const auto run = ceria::test::run_program({"ceria-compiler"}, {.input = text});
    EXPECT_THAT(decode_result(run.out).reason, HasSubstr(reason));
  }
  EXPECT_THAT(ceria::test::run_program({"ceria-compiler", "--version"}).out, HasSubstr("LLVM 1"));
  EXPECT_EQ(ceria::test::run_program({"ceria-compiler", "k.cl"}).status, 2);
}

TEST(Messages, AnEndlessCompileEndsInItsTime) {
  std::string text = "#define M0\n";
  for (int level = 1; level <= 60; ++level) {
    const std::string lower = " M" + std::to_string(level - 1);
    text.append("#define M").append(std::to_string(level)).append(lower).append(lower).append("\n");
  }
  Request request = request_for(text + "M60");
  request.most_seconds = 1;
  const auto run = ceria::test::run_program({"ceria-compiler"}, {.input = encode(request)});
  EXPECT_EQ(run.status, 128 + SIGXCPU) << run;
}

TEST(Messages, AResultThatIsCutShortIsRefused) {
  Result result;
  result.image.bytes = std::string("\n\0\xFF", 3);
  const std::string text = encode(result);
  EXPECT_EQ(decode_result(text).image.bytes, result.image.bytes);
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_THROW(decode_result(text.substr(0, size)), std::invalid_argument);
  }
}

TEST(Groups, ReportsWhatAKernelNeedsOfItsGroup) {
  const Result result = signatures_of(R"(
    size_t place(void) { return get_local_id(0); }
    kernel void blind(global int* p) { p[get_global_id(0)] = get_global_size(0); }
    kernel void asks(global int* p) { p[place()] = 1; }
    kernel void given(local int* p) {}
    kernel __attribute__((reqd_work_group_size(8, 4, 2))) void fixed(void) {}
    kernel void own(global int* p) { local int a[10]; local double b[3]; *p = a[*p] + b[*p]; })");
  std::vector<bool> sees;
  std::vector<std::uint64_t> bytes;
  for (const Kernel& kernel : result.kernels) {
    sees.push_back(kernel.sees_groups);
    bytes.push_back(kernel.static_local_memory);
  }
  EXPECT_THAT(sees, ElementsAre(false, true, true, true, true));
  EXPECT_THAT(bytes, ElementsAre(0, 0, 0, 0, 64));
  EXPECT_THAT(result.kernels.at(3).required_group, ElementsAre(8, 4, 2));
}

TEST(Screen, RefusesSingleKernelsAndSaysWhere) {
  Request request = request_for(R"(
    int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    int elsewhere(int);
    global int count;
    kernel void image(read_only image2d_t picture) {}
    kernel void recursive(global int* p) { *p = fib(*p); }
    kernel void assembly(void) { __asm__ volatile("membar.gl;"); }
    kernel void undefined(global int* p) { *p = elsewhere(1); }
    kernel void variable(void) { ++count; }
    kernel void later(global int* p) { *p = work_group_reduce_add(1); }
    kernel void format(void) { printf("%d %d", 1); }
    kernel void k(global int* out) { *out = 5; })");
  request.options = {"-cl-std=CL2.0"};
  EXPECT_EQ(answer_of(request), 5);

  const Result native = compile(request);
  request.cpu_level = 0;
  request.compute_capability = 80;
  const Result result = compile(request);
  const std::array reasons{"k.cl:5: the parameter picture of image is of type",
                           "k.cl:6: fib is recursive",
                           "k.cl:7: inline assembly",
                           "k.cl:8: elsewhere is neither defined",
                           "k.cl:9: count is a variable",
                           "k.cl:10: work_group_reduce_add(int) is neither",
                           "k.cl:11: printf has fewer arguments"};
  ASSERT_EQ(result.kernels.size(), reasons.size() + 1);
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    EXPECT_THAT(native.kernels.at(i).native.not_taken, HasSubstr(reasons[i]));
    EXPECT_THAT(result.kernels[i].ptx.not_taken, HasSubstr(reasons[i]));
  }
  EXPECT_THAT(result.ptx, HasSubstr(".entry " + result.kernels.back().ptx.symbol));
}

}  // namespace
}  // namespace ceria::compiler::test
