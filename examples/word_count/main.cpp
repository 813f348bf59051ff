// The command line and the output of wc, around a Counter.

#include "examples/common/command_line.hpp"
#include "examples/common/report.hpp"
#include "examples/word_count/counter.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace {

using word_count::Counts;

/// Columns are as wide as the sum of the files' sizes, and at least 7 if one has no size.
int column_width(const std::vector<std::string>& names) {
  std::uint64_t bytes = 0;
  int least = 1;
  for (const std::string& name : names) {
    struct stat status {};
    if ((name == "-" ? fstat(STDIN_FILENO, &status) : stat(name.c_str(), &status)) == 0) {
      bytes += S_ISREG(status.st_mode) ? status.st_size : 0;
      least = S_ISREG(status.st_mode) ? least : 7;
    }
  }
  return std::max(least, static_cast<int>(std::to_string(bytes).size()));
}

/// A name with a newline in it is quoted for the shell, so that each file keeps to one line.
std::string on_one_line(const std::string& name) {
  if (name.find('\n') == std::string::npos) {
    return name;
  }
  std::string text = "'";
  bool escaping = false;
  for (const unsigned char c : name) {
    const bool printable = c >= ' ' && c <= '~';
    if (escaping == printable && c != '\'') {
      text += printable ? "''" : "'$'";
    }
    escaping = !printable;
    if (printable) {
      text += c == '\'' ? "'\\''" : std::string(1, c);
    } else if (c >= '\a' && c <= '\r') {
      text += {'\\', std::string_view("abtnvfr")[c - '\a']};
    } else {
      text += '\\' + std::to_string(c / 64) + std::to_string(c / 8 % 8) + std::to_string(c % 8);
    }
  }
  return text + '\'';
}

void print(const Counts& counts, int width, const std::string& label) {
  std::cout << std::setw(width) << counts.lines << ' ' << std::setw(width) << counts.words << ' '
            << std::setw(width) << counts.bytes << (label.empty() ? "" : " ") << label << std::endl;
}

Counts count_file(word_count::Counter& counter, const std::string& name, ceria::Target target) {
  const auto input = std::make_shared<word_count::Input>(name);
  examples::Progress progress("counting bytes", input->size());
  return counter.count(input, progress, target);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> names;
  bool posix = false;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("word_count",
                                "Prints lines, words and bytes, as LC_ALL=C wc does.");
  command.option("FILE", names, "Files to count; - or none is standard input");
  command.flag("--posix", posix, "Count words that have no printable ASCII in them too");
  command.target_option(target);

  return command.run(argc, argv, [&](const ceria::Config& config) {
    const bool named = !names.empty();
    if (!named) {
      names.emplace_back("-");
    }
    const int width = column_width(names);
    ceria::TaskManager manager{config};
    word_count::Counter counter(manager, posix);
    Counts total;
    for (const std::string& name : names) {
      try {
        const Counts counts = count_file(counter, name, target);
        if (counts.error) {
          command.complain(on_one_line(name) + ": " + counts.error.message());
        }
        print(counts, width, named ? on_one_line(name) : "");
        total = {total.lines + counts.lines, total.words + counts.words,
                 total.bytes + counts.bytes};
      } catch (const std::system_error& error) {
        command.complain(on_one_line(name) + ": " + error.code().message());
      }
    }
    if (names.size() > 1) {
      print(total, width, "total");
    }
    examples::report_processors(manager.stats());
  });
}
