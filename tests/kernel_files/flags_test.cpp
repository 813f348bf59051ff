#include "TaskManager/kernel/flags.hpp"
#include "tests/kernel_files/checks.hpp"

#include <ceria/ceria.h>

namespace ceria::test {
namespace {

using Elements = std::vector<std::string>;

/// As in "D[A=1]I[dir][-w]".
std::string flags_in(const Elements& options) {
  const detail::CompilerFlags flags = detail::parse_flags(options);
  std::string text;
  for (const Define& define : flags.defines) {
    text += "D[" + define.name + "=" + define.value + "]";
  }
  for (const std::filesystem::path& folder : flags.include_dirs) {
    text += "I[" + folder.string() + "]";
  }
  for (const std::string& other : flags.others) {
    text += "[" + other + "]";
  }
  return text;
}

void expect_flags(const std::vector<std::pair<Elements, std::string>>& cases) {
  for (const auto& [options, expected] : cases) {
    EXPECT_EQ(flags_in(options), expected) << options.front();
  }
}

TEST(Flags, AnElementMayHoldSeveral) {
  expect_flags({
      {{"-DA=1 -DB=2"}, "D[A=1]D[B=2]"},
      {{" -D A\t-D B=2\n-I dir ", "", " "}, "D[A=1]D[B=2]I[dir]"},
      {{"-DA= -DB"}, "D[A=]D[B=1]"},
      {{"-w -D", "A=1 -Ia b -Ic -cl-std=CL1.2 -g"}, "D[A=1]I[a b]I[c][-w][-cl-std=CL1.2][-g]"},
      {{"-DA=x y -ftz=true -DB -lineinfo"}, "D[A=x y]D[B=1][-ftz=true][-lineinfo]"},
      {{"-DA=1'000 -DB=2'000 -Ibob's -Ial's"}, "D[A=1'000]D[B=2'000]I[bob's]I[al's]"},
      {{"--define-macro A -D=B=2 --include-path", "c"}, "D[A=1]D[B=2]I[c]"},
      {{"-arch sm_80 -Xptxas -v"}, "[-arch][sm_80][-Xptxas][-v]"},
  });
}

TEST(Flags, AValueKeepsItsSpaces) {
  expect_flags({
      {{"-DMSG=a b", "-Imy dir"}, "D[MSG=a b]I[my dir]"},
      {{"-D", "T=unsigned int", "-I", "my - dir"}, "D[T=unsigned int]I[my - dir]"},
      {{"-DA=x - y -1 -z -n==1"}, "D[A=x - y -1 -z -n==1]"},
      {{"-DF(a, b)=(a -Delta) * b[1 -I] -DG"}, "D[F(a, b)=(a -Delta) * b[1 -I]]D[G=1]"},
      {{"-include", "a b.h"}, "[-include][a b.h]"},
      {{"--pre-include=a b.h -w"}, "[--pre-include=a b.h][-w]"},
  });
}

TEST(Flags, QuotesAreRemovedUnlessTheyAreCs) {
  expect_flags({
      {{R"(-I"my dir" -I 'a -Ib' -I/x/"y z"/w -Imy\ dir)"},
       "I[my dir]I[a -Ib]I[/x/y z/w]I[my dir]"},
      {{"-I", R"("my dir")", R"("-Ia b" "-DA=1 + 2" '-DB')"}, "D[A=1 + 2]D[B=1]I[my dir]I[a b]"},
      {{R"(-DA "-DB=x y" -D"C=1 -w" -D 'E="e"')"}, R"(D[A=1]D[B=x y]D[C=1 -w]D[E="e"])"},
      {{R"(-DS="a -DB \" c" -DC=' ' -DQ='"' -DZ)"}, R"(D[S="a -DB \" c"]D[C=' ']D[Q='"']D[Z=1])"},
      {{R"(-DS=\"a b\" -DT='"c d"' -DU='1 + 2')"}, R"(D[S="a b"]D[T="c d"]D[U=1 + 2])"},
  });
}

TEST(Flags, WhatIsIncompleteIsRefused) {
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"names no macro"}, [] { flags_in({"-w -D"}); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"my dir", "never close"},
                         [] { flags_in({"-I\"my dir"}); }));
}

class KernelFlags : public OnDevice {
 protected:
  KernelFlags() {
    folder.write("my dir/sum.h", "#define SUM (10 * (A) + (B))\n");
    folder.write("a.cl", "#include <sum.h>\n" + answering("SUM"));
  }
};

TEST_F(KernelFlags, ReachAnOpenClKernel) {
  TaskManager manager(config());
  for (const Elements& flags : {Elements{"-DA=1 -DB=2", "-I\"my dir\""},
                                Elements{"-cl-mad-enable -D A -I my dir -D B=5 - 3 -w"}}) {
    const KernelOptions options{.options = flags, .needs = {"B"}};
    EXPECT_EQ(answer_of(manager, manager.register_task("a.cl", "answer", options)), 12);
  }
}

TEST_F(KernelFlags, MayStandAmongTheDefinesOfC) {
  folder.write("b.cl",
               "#include <sum.h>\ntypedef char ok[SUM == 12 && sizeof(S) == 4 ? 1 : -1];\n" +
                   answering("0"));
  ceria_config settings{};
  settings.devices = "opencl:0";
  ceria_manager* manager = nullptr;
  ASSERT_EQ(ceria_manager_create(&settings, &manager), CERIA_OK);
  for (const char* defines : {R"(-DA=1 -DB=2 -I"my dir" -DS="a b")",
                              R"(-D A B=(5 - 3) -I 'my dir' S="a b" -cl-mad-enable)"}) {
    ceria_kernel* kernel = nullptr;
    EXPECT_EQ(ceria_register_task(manager, "b.cl", "answer", defines, &kernel), CERIA_OK)
        << ceria_last_error();
    ceria_kernel_destroy(kernel);
  }
  ceria_manager_destroy(manager);
}

}  // namespace
}  // namespace ceria::test
