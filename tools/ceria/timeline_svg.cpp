#include "TaskManager/base/text.hpp"
#include "tools/ceria/trace_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace ceria::tool {
namespace {

constexpr int left_margin = 110;
constexpr int plot_width = 860;
constexpr int picture_width = left_margin + plot_width + 34;
constexpr int line_height = 18;

/// Okabe and Ito's colours, which suit the colour-blind, and a grey for all other names.
constexpr std::array palette{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                             "#56b4e9", "#d55e00", "#f0e442", "#888888"};

std::string xml_text(const std::string& printable) {
  std::string result;
  for (const char letter : printable) {
    result += letter == '&'   ? "&amp;"
              : letter == '<' ? "&lt;"
              : letter == '>' ? "&gt;"
                              : std::string(1, letter);
  }
  return result;
}

/// About as wide as a letter of the picture's font is on average.
constexpr double letter_width = 7;

bool starts_letter(char byte) { return (byte & 0xc0) != 0x80; }

double width_of(const std::string& words) {
  return letter_width * static_cast<double>(std::ranges::count_if(words, starts_letter));
}

std::string shortened(const std::string& words, std::size_t letters) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (starts_letter(words[index]) && letters-- == 0) {
      return words.substr(0, index) + "...";
    }
  }
  return words;
}

/// "0", "50 ms", "1.025 s": exact, and in the unit that suits the end of the axis.
std::string tick_name(std::int64_t time, std::int64_t end) {
  constexpr std::array units{" ns", " us", " ms", " s"};
  std::size_t unit = 0;
  for (; end >= 2000 && unit + 1 < units.size(); end /= 1000) {
    ++unit;
  }
  std::string number = detail::trace::decimal(time, 3 * unit);
  if (unit != 0) {
    number.erase(number.find_last_not_of('0') + 1);
    number.erase(number.find_last_not_of('.') + 1);
  }
  return time == 0 ? number : number + units.at(unit);
}

class TimelinePicture {
 public:
  TimelinePicture(const TraceFile& trace, std::int64_t begin, std::int64_t end)
      : trace_(trace),
        begin_(begin),
        end_(end),
        scale_(plot_width / std::max(static_cast<double>(end - begin), 1.0)),
        colours_(trace.names.size()) {
    std::map<std::size_t, double> times;
    trace.for_each([&](const auto&, const TraceFile::Slice& slice) {
      if (shows(slice)) {
        times[slice.name] += x_of(slice.end) - x_of(slice.begin);
      }
    });
    for (const auto& [name, time] : times) {
      ranked_.push_back(name);
    }
    std::stable_sort(ranked_.begin(), ranked_.end(),
                     [&](std::size_t a, std::size_t b) { return times[a] > times[b]; });
    for (std::size_t rank = 0; rank < ranked_.size(); ++rank) {
      colours_[ranked_[rank]] = palette.at(std::min(rank, palette.size() - 1));
    }
  }

  std::string draw() {
    for (const auto& [group, processor] : trace_.processors) {
      draw_processor(processor);
    }
    const std::string grid = draw_axis();
    draw_legend();
    const std::int64_t height = top_ + 8;
    // The picture brings its own background, so that it reads the same on a dark page.
    return detail::text(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", picture_width,
                        R"(" height=")", height, R"(" viewBox="0 0 )", picture_width, " ", height,
                        R"(" font-family="Helvetica, Arial, sans-serif" font-size="13")",
                        R"( fill="#1f2328">)", "\n",
                        R"(<rect width="100%" height="100%" rx="6" fill="white"/>)", "\n", grid,
                        body_, "</svg>\n");
  }

 private:
  static std::string pixels(double value) {
    return detail::trace::decimal(std::llround(10 * value), 1);
  }

  [[nodiscard]] bool shows(const TraceFile::Slice& slice) const {
    return slice.end >= begin_ && slice.begin <= end_;
  }

  /// From the left edge of the plot, and within it.
  [[nodiscard]] double x_of(std::int64_t time) const {
    return static_cast<double>(std::clamp(time, begin_, end_) - begin_) * scale_;
  }

  void label(double x, const std::string& words, const char* style = "") {
    body_ += detail::text(R"(<text x=")", pixels(x), R"(" y=")", top_ + 12, "\"", style, ">",
                          xml_text(words), "</text>\n");
  }

  void box(double x, double width, const char* colour, const std::string& rest = "/>") {
    body_ += detail::text(R"(<rect x=")", pixels(x), R"(" y=")", top_, R"(" width=")",
                          pixels(width), R"(" height="15" fill=")", colour, "\"", rest, "\n");
  }

  /// An idle worker says something about the run, but a spare queue does not.
  void draw_processor(const TraceFile::Processor& processor) {
    bool named = false;
    for (const auto& [index, row] : processor.rows) {
      if (processor.device && row.slices.empty()) {
        continue;
      }
      if (!std::exchange(named, true)) {
        top_ += 4;
        box(12, width_of(processor.name), "white");  // over the grid
        label(12, processor.name, R"( font-weight="bold")");
        top_ += line_height;
      }
      label(20, row.name);
      box(left_margin, plot_width, "black", R"( opacity="0.04"/>)");
      draw_row(row);
      top_ += line_height;
    }
  }

  /// Slices too thin to see shade the pixels that they lie in, so that the picture stays small.
  void draw_row(const TraceFile::Row& row) {
    constexpr double thinnest = 3;
    std::vector<std::map<const char*, double>> shares(plot_width + 1);
    for (const TraceFile::Slice& slice : row.slices) {
      if (!shows(slice)) {
        continue;
      }
      const double begin = x_of(slice.begin);
      const double end = x_of(slice.end);
      if (end - begin >= thinnest) {
        box(left_margin + begin, end - begin, colours_[slice.name],
            detail::text(R"( stroke="white" stroke-width="0.4"><title>)",
                         xml_text(trace_.names[slice.name]), ", ",
                         readable_time(static_cast<double>(slice.end - slice.begin)),
                         "</title></rect>"));
        continue;
      }
      for (auto x = static_cast<int>(begin); x <= std::min(static_cast<int>(end), plot_width);
           ++x) {
        shares[x][colours_[slice.name]] += std::min(end, x + 1.0) - std::max<double>(begin, x);
      }
    }
    // A pixel has the colour that takes most of it, and tenths for how much of it is used.
    const auto shade = [&](int x) {
      std::pair<double, const char*> most{-1, nullptr};
      double used = 0;
      for (const char* colour : palette) {
        if (const auto share = shares[x].find(colour); share != shares[x].end()) {
          most = share->second > most.first ? std::pair(share->second, colour) : most;
          used += share->second;
        }
      }
      return std::pair(most.second, std::clamp(std::lround(10 * used), 3L, 10L));
    };
    for (int begin = 0, end = 0; begin < plot_width; begin = end) {
      const auto first = shade(begin);
      while (end < plot_width && shade(end) == first) {
        ++end;
      }
      if (first.first != nullptr) {
        box(left_margin + begin, end - begin, first.first,
            R"( opacity=")" + detail::trace::decimal(first.second, 1) + "\"/>");
      }
    }
  }

  /// Returns the lines that lie behind the rows.
  std::string draw_axis() {
    std::int64_t step = 1;
    for (int turn = 0; (end_ - begin_) / step > 10; ++turn) {
      step = turn % 3 == 1 ? step / 2 * 5 : step * 2;  // 1, 2, 5, 10, ...
    }
    top_ += 4;
    std::string lines;
    for (std::int64_t time = (begin_ + step - 1) / step * step; time <= end_; time += step) {
      const double x = left_margin + x_of(time);
      lines += detail::text("M", pixels(x), " 28V", top_ - 2);
      label(x, tick_name(time, end_), R"( text-anchor="middle")");
    }
    top_ += line_height + 8;
    return R"(<path stroke="#d1d9e0" d=")" + lines + "\"/>\n";
  }

  void draw_legend() {
    double x = left_margin;
    for (std::size_t rank = 0; rank < std::min(ranked_.size(), palette.size()); ++rank) {
      const bool others = rank + 1 == palette.size() && ranked_.size() > palette.size();
      const std::string name = others ? "others" : shortened(trace_.names[ranked_[rank]], 60);
      const double width = 20 + width_of(name);
      if (x + width > left_margin + plot_width) {
        x = left_margin;
        top_ += line_height + 2;
      }
      box(x, 15, palette.at(rank));
      label(x + 20, name);
      x += width + 16;
    }
    top_ += line_height + 2;
    if (trace_.dropped != 0) {
      label(left_margin, "The run went on after the trace was full.");
      top_ += line_height;
    }
  }

  const TraceFile& trace_;
  const std::int64_t begin_;
  const std::int64_t end_;
  const double scale_;                ///< pixels for a nanosecond
  std::vector<std::size_t> ranked_;   ///< the names that show, costliest first
  std::vector<const char*> colours_;  ///< for each name
  std::int64_t top_ = 8;              ///< of the line being drawn
  std::string body_;
};

}  // namespace

std::string draw_timeline(const TraceFile& trace, std::int64_t begin, std::int64_t end) {
  return TimelinePicture(trace, begin, end).draw();
}

}  // namespace ceria::tool
