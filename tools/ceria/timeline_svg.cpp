#include "TaskManager/support/text.hpp"
#include "tools/ceria/trace_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace ceria::tool {
namespace {

constexpr int left_margin = 110;
constexpr int plot_width = 860;
constexpr int picture_width = left_margin + plot_width + 30;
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

class TimelinePicture {
 public:
  explicit TimelinePicture(const TraceFile& trace)
      : trace_(trace),
        scale_(plot_width / std::max(static_cast<double>(trace.length), 1.0)),
        ranked_(trace.names.size()),
        colours_(trace.names.size()) {
    std::vector<double> times(trace.names.size());
    trace.for_each([&](const auto&, const TraceFile::Slice& slice) {
      times[slice.name] += static_cast<double>(slice.end - slice.begin);
    });
    std::iota(ranked_.begin(), ranked_.end(), 0);
    std::stable_sort(ranked_.begin(), ranked_.end(),
                     [&](std::size_t a, std::size_t b) { return times[a] > times[b]; });
    for (std::size_t rank = 0; rank < ranked_.size(); ++rank) {
      colours_[ranked_[rank]] = palette.at(std::min(rank, palette.size() - 1));
    }
  }

  std::string draw() {
    for (const auto& [group, processor] : trace_.processors) {
      label(8, processor.name, R"( font-weight="bold")");
      top_ += line_height;
      for (const auto& [index, row] : processor.rows) {
        label(16, row.name);
        box(left_margin, plot_width, "#f3f3f3");
        draw_row(row);
        top_ += line_height;
      }
    }
    draw_axis();
    draw_legend();
    const std::int64_t height = top_ + 8;
    return detail::text(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", picture_width,
                        R"(" height=")", height, R"(" viewBox="0 0 )", picture_width, " ", height,
                        R"(" font-family="sans-serif" font-size="12">)", "\n",
                        R"(<rect width="100%" height="100%" fill="white"/>)", "\n", body_,
                        "</svg>\n");
  }

 private:
  static std::string pixels(double value) {
    return detail::trace::decimal(std::llround(10 * value), 1);
  }

  void label(double x, const std::string& words, const char* style = "") {
    body_ += detail::text(R"(<text x=")", pixels(x), R"(" y=")", top_ + 12, "\"", style, ">",
                          xml_text(words), "</text>\n");
  }

  void box(double x, double width, const char* colour, const std::string& rest = "/>") {
    body_ += detail::text(R"(<rect x=")", pixels(x), R"(" y=")", top_, R"(" width=")",
                          pixels(width), R"(" height="15" fill=")", colour, "\"", rest, "\n");
  }

  /// Slices too thin to see shade the pixels that they lie in, so that the picture stays small.
  void draw_row(const TraceFile::Row& row) {
    constexpr double thinnest = 3;
    std::vector<std::map<const char*, double>> shares(plot_width + 1);
    for (const TraceFile::Slice& slice : row.slices) {
      const double begin = static_cast<double>(slice.begin) * scale_;
      const double end = static_cast<double>(slice.end) * scale_;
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
      return std::pair(most.second, std::clamp(std::lround(10 * used), 2L, 10L));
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

  void draw_axis() {
    std::int64_t step = 1;
    for (int turn = 0; trace_.length / step > 10; ++turn) {
      step = turn % 3 == 1 ? step / 2 * 5 : step * 2;  // 1, 2, 5, 10, ...
    }
    for (std::int64_t time = 0; time <= trace_.length; time += step) {
      const double x = left_margin + static_cast<double>(time) * scale_;
      body_ += detail::text(R"(<path stroke="black" d="M)", pixels(x), " ", top_ - 3, "v4\"/>\n");
      label(x, readable_time(static_cast<double>(time)), R"( text-anchor="middle")");
    }
    top_ += line_height + 6;
  }

  void draw_legend() {
    for (std::size_t rank = 0; rank < std::min(ranked_.size(), palette.size()); ++rank) {
      const bool others = rank + 1 == palette.size() && ranked_.size() > palette.size();
      box(left_margin, 15, palette.at(rank));
      label(left_margin + 22, others ? "others" : trace_.names[ranked_[rank]]);
      top_ += line_height;
    }
    if (trace_.dropped != 0) {
      label(left_margin, "The trace was full here, and the run went on.");
      top_ += line_height;
    }
  }

  const TraceFile& trace_;
  const double scale_;                ///< pixels for a nanosecond
  std::vector<std::size_t> ranked_;   ///< the names, costliest first
  std::vector<const char*> colours_;  ///< for each name
  std::int64_t top_ = 8;              ///< of the line being drawn
  std::string body_;
};

}  // namespace

std::string draw_timeline(const TraceFile& trace) { return TimelinePicture(trace).draw(); }

}  // namespace ceria::tool
