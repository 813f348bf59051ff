#include "tools/ceria/commands.hpp"

#include <CLI/CLI.hpp>

#include <exception>
#include <iostream>

namespace {

int run(int argc, char** argv) {
  using namespace ceria::tool;
  CLI::App app("Shows Ceria's devices and cache, checks kernel files, and sums up traces.",
               "ceria");
  app.set_version_flag("--version", "ceria " CERIA_VERSION);
  app.require_subcommand(0, 1);
  int status = 0;

  bool json = false;
  CLI::App* devices = app.add_subcommand("devices", "List the OpenCL and CUDA devices");
  devices->add_flag("--json", json, "Print a JSON array");
  devices->callback([&] { status = list_devices(json); });

  std::string file;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::vector<std::string> flags;
  std::vector<std::string> symbols;
  std::string instance;
  CLI::App* check = app.add_subcommand(
      "check", "Compile a kernel file for each processor, and say what its kernels do");
  check->add_option("FILE", file, "A .cl, .cu, .ptx, .cubin or .fatbin file")->required();
  check->add_flag("--json", json, "Print a JSON array");
  check->add_option("-D", defines, "Define a macro")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  check->add_option("-I", include_dirs, "Look for headers in a folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
  check->add_option("--symbol", symbols, "Check for tasks that give this variable a buffer")
      ->type_name("NAME")
      ->allow_extra_args(false);
  check->add_option("--instance", instance, "Also compile this, as in scale<float>")
      ->type_name("NAME");
  check->add_option("FLAGS", flags, "After --, flags for the compiler");
  check->callback([&] {
    if (!flags.empty() && !flags.front().starts_with('-')) {
      throw CLI::ExtrasError(flags);
    }
    std::vector<std::string> all;
    for (const std::string& define : defines) {
      all.insert(all.end(), {"-D", define});
    }
    for (const std::string& folder : include_dirs) {
      all.insert(all.end(), {"-I", folder});
    }
    all.insert(all.end(), flags.begin(), flags.end());
    status = check_file(file, all, symbols, instance, json);
  });

  CLI::App* cache = app.add_subcommand("cache", "Show the cache of compiled programs");
  const CLI::App* clear = cache->add_subcommand("clear", "Empty it, cost model included");
  cache->callback([&] { status = clear->parsed() ? clear_cache() : show_cache(); });

  PictureOptions picture;
  CLI::App* report = app.add_subcommand("report", "Show where the time went in a trace");
  report->add_option("TRACE", file, "A file that CERIA_TRACE made")->required();
  CLI::Option* svg =
      report->add_option("--svg", picture.svg, "Also draw the timeline")->type_name("FILE");
  report->add_option("--from", picture.from, "Draw from this millisecond of the run")
      ->type_name("MS")
      ->needs(svg);
  report->add_option("--to", picture.to, "Draw up to this one")->type_name("MS")->needs(svg);
  report->callback([&] { status = report_trace(file, picture); });

  constexpr int usage_error = 2;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return usage_error;
  }
  if (!std::cout.flush()) {
    throw std::runtime_error("ceria: cannot write to standard output");
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    // No prefix: editors follow a message that starts with file:line.
    std::cerr << error.what() << '\n';
    return 1;
  }
}
