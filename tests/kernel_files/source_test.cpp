// Finding, decoding and inlining files, which needs no compiler.

#include "TaskManager/kernel/source.hpp"
#include "Gpu/cuda/declarations.hpp"
#include "tests/kernel_files/checks.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

namespace ceria::test {
namespace {

using namespace std::string_literals;
using SourceFiles = InFolder;

std::string text_of(const std::filesystem::path& file, const KernelOptions& options = {}) {
  return detail::load_source(file, options).text;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

template <class Unit>
std::string bytes_of(std::basic_string<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof(Unit); ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof(Unit) - 1 - i : i));
    }
  }
  return bytes;
}

TEST_F(SourceFiles, EveryWayOfSavingGivesTheCleanText) {
  const std::string clean = "#define A \\\n 1\n// é\nint a;\n";
  const std::u16string wide = u"#define A \\\r\n 1\r\n// é\r\nint a;\r\n";
  const std::u32string wider(wide.begin(), wide.end());
  folder.write("main.cl", "#include \"file.h\"\n");
  folder.write("file.h", clean);
  const std::string alone = text_of("file.h");
  const std::string included = text_of("main.cl");
  for (const std::string& saved :
       {"\xef\xbb\xbf" + clean, "#define A \\\r\n 1\r\n// é\r\nint a;\r\n"s,
        "#define A \\\r 1\r// é\rint a;\r"s, "#define A \\\r\r\n 1\r\r\n// é\r\r\nint a;\r\r\n"s,
        "#define A \\\n 1\n// é\nint a;"s, "#define A \\\n 1\n// \xe9\nint a;\n"s,
        "#define\u00a0A \\\n 1\n// é\nint a;\n"s, clean + "\x1a", clean + '\0',
        bytes_of(u'\ufeff' + wide, false), bytes_of(u'\ufeff' + wide, true), bytes_of(wide, false),
        bytes_of(wide, true), bytes_of(U'\ufeff' + wider, false), bytes_of(U'\ufeff' + wider, true),
        bytes_of(wider, false), bytes_of(wider, true)}) {
    folder.write("file.h", saved);
    EXPECT_EQ(text_of("file.h"), alone);
    EXPECT_EQ(text_of("main.cl"), included);
  }
  folder.write("file.h", bytes_of(u"\ufeff// \U0001F600 €"s, false));
  EXPECT_TRUE(mentions(text_of("file.h"), {"// \U0001F600 €\n"}));
}

TEST_F(SourceFiles, TextThatLeavesItsEncodingIsRefused) {
  const std::string wide = bytes_of(u"\ufeffint a;"s, false);
  for (const std::string& saved : {wide + "x", wide + "\x01\xd8;" + '\0'}) {
    folder.write("a.cl", saved);
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"a.cl", "UTF-16LE", "save it again"},
                           [] { text_of("a.cl"); }));
  }
}

TEST_F(SourceFiles, Latin1MayFillAFileAndBeInItsName) {
  folder.write("caf\xe9.cl", std::string(3, '\xe9'));
  EXPECT_TRUE(mentions(text_of("caf\xe9.cl"), {"\nééé\n", R"("caf\\xe9.cl")"}));
}

TEST_F(SourceFiles, ACommentInShiftJisDoesNotSwallowTheNextLine) {
  folder.write("a.cl", "// \x90\xab\x94\x5c\r\nint x;\n#define A \\\n1");
  EXPECT_TRUE(mentions(text_of("a.cl"), {" \nint x;\n#define A \\\n1"}));
}

TEST_F(SourceFiles, TheLanguageComesFromTheOptionTheExtensionOrTheText) {
  EXPECT_EQ(detail::load_source(folder.write("A.CL", "__global__"), {}).api, Api::opencl);
  EXPECT_EQ(detail::load_source(folder.write("A.Cu", ""), {}).api, Api::cuda);
  EXPECT_EQ(detail::load_source("A.CL", {.api = Api::cuda}).api, Api::cuda);
  EXPECT_EQ(detail::make_source("__global__ void f() {}", "text", {}).api, Api::cuda);
  EXPECT_EQ(detail::make_source("// was __global__", "text", {}).api, Api::opencl);
}

TEST_F(SourceFiles, WhatIsNotSourceIsRefusedAtOnce) {
  folder.write("binary.cl", "\177ELF\2\1\1\0\0\0x"s);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"binary.cl", "not a text file"},
                         [] { text_of("binary.cl"); }));
  ASSERT_EQ(mkfifo("pipe.cl", 0600), 0);
  EXPECT_TRUE(fails_with(ErrorCode::io_error, {"pipe.cl"}, [] { text_of("pipe.cl"); }));
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"folder"}, [&] { text_of(folder.path()); }));
  std::filesystem::resize_file(folder.write("huge.cl", ""), std::uintmax_t{4} << 30U);
  EXPECT_TRUE(
      fails_with(ErrorCode::limit_exceeded, {"huge.cl", "16 MiB"}, [] { text_of("huge.cl"); }));
}

TEST_F(SourceFiles, FilesAreFoundAsGivenThenOnThePath) {
  setenv("CERIA_KERNEL_PATH", (":nowhere:" + (folder / "a b/é").string()).c_str(), 1);
  const std::string beside = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "k.cl";
  EXPECT_TRUE(fails_with(ErrorCode::not_found,
                         {(folder / "k.cl").string(), "nowhere/k.cl", "a b/é/k.cl", beside},
                         [] { text_of("k.cl"); }));
  folder.write("a b/é/k.cl", "on_the_path");
  EXPECT_TRUE(mentions(text_of("k.cl"), {"on_the_path"}));
  folder.write("k.cl", "as_given");
  EXPECT_TRUE(mentions(text_of("k.cl"), {"as_given"}));
}

TEST_F(SourceFiles, OnlyThePathOrAnExplicitFolderOverridesAnEmbeddedFile) {
  folder.write("embedded/mark.cl", "unrelated");
  folder.write("embedded/detail/tens.h", "unrelated");
  folder.write("units.h", "unrelated");
  EXPECT_TRUE(mentions(text_of("embedded/mark.cl"), {"TENS 40", "UNITS 2"}));
  EXPECT_TRUE(mentions(text_of("./embedded/mark.cl"), {"unrelated"}));
  folder.write("edits/embedded/mark.cl", "#include \"detail/tens.h\"\nedited");
  folder.write("edits/embedded/detail/tens.h", "#include <units.h>\n#define TENS 50");
  setenv("CERIA_KERNEL_PATH", "edits", 1);
  EXPECT_TRUE(mentions(text_of("embedded/mark.cl"), {"edited", "TENS 50", "UNITS 2"}));
}

TEST_F(SourceFiles, APluginsFilesComeAndGoWithIt) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(fails_with(ErrorCode::not_found, {}, [] { text_of("embedded/plugin.cl"); }));
    void* plugin = dlopen(find_program("kernel_files_plugin.so").c_str(), RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    EXPECT_TRUE(mentions(text_of("embedded/plugin.cl"), {"from_plugin"}));
    dlclose(plugin);
  }
}

TEST_F(SourceFiles, TwoEmbeddedFilesOfOneNameMustAgree) {
  const std::array<std::string, 3> texts{"same", "same", "other"};
  detail::add_embedded_file("twin.cl", texts[0]);
  detail::add_embedded_file("twin.cl", texts[1]);
  EXPECT_TRUE(mentions(text_of("twin.cl"), {"same"}));
  detail::add_embedded_file("twin.cl", texts[2]);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"twin.cl"}, [] { text_of("twin.cl"); }));
  detail::remove_embedded_file("twin.cl", texts[0]);
  detail::remove_embedded_file("twin.cl", texts[1]);
  EXPECT_TRUE(mentions(text_of("twin.cl"), {"other"}));
  detail::remove_embedded_file("twin.cl", texts[2]);
}

TEST_F(SourceFiles, AMissingHeaderIsAnErrorWhereItIsCertainlyNeeded) {
  folder.write("a.cl", "\n#include \"gone.h\"\n");
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"a.cl:2:", "gone.h", "extra/gone.h"},
                         [] { text_of("a.cl", {.include_dirs = {"extra"}}); }));
  folder.write("a.cu", "#include <cuda_fp16.h>\n#include \"cuda_runtime.h\"\n");
  EXPECT_TRUE(mentions(text_of("a.cu"), {"#include <cuda_fp16.h>", "#include <cuda_runtime.h>"}));
  folder.write("a.cl", "#include HEADER\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"a.cl:1:", "HEADER", "no compiler"}, [] {
    detail::load_source("a.cl", {}).with_headers({.by_site = {}, .why_none = "no compiler"});
  }));
}

TEST_F(SourceFiles, AHeaderCannotLeaveACommentOrAConditionOpen) {
  folder.write("a.cl", "#include \"a.h\"\n/* */\n");
  for (const char* header : {"\n/* open", "\n#if A", "\n#endif", "\n#else"}) {
    folder.write("a.h", header);
    EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"a.h:2:"}, [] { text_of("a.cl"); }));
  }
}

TEST_F(SourceFiles, ACycleIsAnError) {
  folder.write("a.h", "#include \"sub/b.h\"\n");
  folder.write("sub/b.h", "#include \"../a.h\"\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"cycle", "a.h -> sub/b.h -> a.h"},
                         [] { text_of("a.h"); }));
}

TEST_F(SourceFiles, HeadersThatAFlagLeadsToAreInlinedSoThatTheCacheSeesThem) {
  folder.write("own/a.h", "from the header");
  folder.write("a.cu", "#include <a.h>\n");
  for (const std::vector<std::string>& flags : std::vector<std::vector<std::string>>{
           {"-Iown"}, {"-I", "own"}, {"--include-path=own"}, {"--include-path", "own"}}) {
    EXPECT_TRUE(mentions(text_of("a.cu", {.options = flags}), {"from the header"})) << flags[0];
  }
}

TEST_F(SourceFiles, IncludesNest64Deep) {
  for (int i = 0; i < 65; ++i) {
    folder.write(std::to_string(i), "#include \"" + std::to_string(i + 1) + "\"\n");
  }
  folder.write("65", "bottom");
  EXPECT_TRUE(mentions(text_of("1"), {"bottom"}));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"64"}, [] { text_of("0"); }));
}

TEST_F(SourceFiles, ALatticeOfHeadersIsInlinedOnceIfGuardedAndRefusedIfNot) {
  const auto write_lattice = [&](const std::string& style) {
    for (int level = 0; level < 40; ++level) {
      for (const char* side : {"a", "b"}) {
        const std::string name = side + std::to_string(level);
        std::ostringstream text;
        if (style == "guard") {
          text << "// notice\n#if !defined(" << name << ")\n#define " << name << "\n";
        }
        text << (style == "once" ? "#pragma once\n" : "");
        text << "#include \"a" << level + 1 << "\"\n#include \"b" << level + 1 << "\"\nbody\n";
        folder.write(name, text.str() + (style == "guard" ? "#endif" : ""));
      }
    }
  };
  folder.write("a40", "");
  folder.write("b40", "");
  for (const char* style : {"guard", "once"}) {
    write_lattice(style);
    EXPECT_EQ(occurrences(text_of("a0"), "body"), 79U) << style;
  }
  write_lattice("bare");
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"guards"}, [] { text_of("a0"); }));
}

TEST(Declarations, OnlyCodeDeclaresAKernel) {
  const auto kernels = detail::cuda::find_declarations(R"cuda(
    #define OPEN { /* a comment that goes on
      __global__ void in_a_comment(int a); */
    const char* raw = R"(" {
      __global__ void in_a_raw_string(int b); )";
    const char* plain = "\" __global__ void in_a_string(int c);";
    namespace outer {
    const char brace = '}';
    extern "C" __global__ void __launch_bounds__(1'024) re\
al(float* größe, char mark = ',', int /* unnamed */ = 1'000) {}
    }
  )cuda");
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(kernels[0].scope + kernels[0].name, "outer::real");
  EXPECT_EQ(kernels[0].parameters, (std::vector<std::string>{"größe", "mark", ""}));
}

TEST(Defines, TheirLinesDoNotDependOnTheirOrder) {
  EXPECT_EQ(detail::define_lines({{"B", 1}, {"A"}, {"F(x, y)", "x + y"}, {"B", -2}, {"E", ""}}),
            "#define A 1\n#define B (-2)\n#define E \n#define F(x, y) x + y\n");
}

TEST(Defines, EachStaysOneDefine) {
  for (const Define& define : std::vector<Define>{{""},
                                                  {"1A"},
                                                  {"A B"},
                                                  {"A=1"},
                                                  {"A\u200b"},
                                                  {"F(x"},
                                                  {"A", "1\n#define B"},
                                                  {"A", "1\r"},
                                                  {"A", "1 \\ "},
                                                  {"A", "1 /* "}}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"cannot define"},
                           [&] { detail::define_lines({define}); }))
        << define.name << " " << define.value;
  }
  EXPECT_EQ(detail::define_lines({{"A", "\"/* -D\""}}), "#define A \"/* -D\"\n");
}

}  // namespace
}  // namespace ceria::test
