#include "tests/devices/loops.hpp"
#include "tests/support/run_program.hpp"

namespace ceria::test {
namespace {

using Exit = WithDevice;

TEST_F(Exit, AStaticManagerInAPluginFinishesItsWork) {
  const std::filesystem::path host = find_program("plugin_host");
  for (const char* ending : {"return", "exit", "close"}) {
    const RunResult result = run_program({host, host.parent_path() / "static_manager.so", ending});
    EXPECT_EQ(result.status, 0) << ending << ": " << result;
    EXPECT_EQ(result.out, "200\n") << ending;
  }
}

}  // namespace
}  // namespace ceria::test
