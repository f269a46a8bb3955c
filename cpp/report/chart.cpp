#include "report/chart.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "report/axis.hpp"
#include "report/printable.hpp"

namespace throng {
namespace {

// In the units of the SVG's view box.
constexpr double kWidth = 760;
constexpr double kHeight = 360;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 50;
constexpr double kRight = kWidth - 28;
constexpr double kDigitWidth = 8;

/// Mid-tones that stand out from both backgrounds. Series past these repeat them with dashes.
constexpr const char* kColours[] = {"#2b83d6", "#e07b14", "#16a07a", "#cc5fa8",
                                    "#d9453c", "#8a6fe0", "#a39217", "#7d8793"};
constexpr const char* kDashes[] = {"none", "7 4", "2 3", "9 3 2 3"};

std::string line_style(size_t series) {
  return fmt::format(R"(class="line" stroke="{}" stroke-dasharray="{}")",
                     kColours[series % std::size(kColours)],
                     kDashes[series / std::size(kColours) % std::size(kDashes)]);
}

void check_lengths(const Chart& chart) {
  for (const Series& series : chart.series) {
    const size_t points = series.x.size();
    require(series.y.size() == points && series.low.size() == series.high.size() &&
                (series.low.empty() || series.low.size() == points),
            "the series \"{}\" of the chart \"{}\" has {} x, {} y, {} low and {} high values", series.name,
            chart.title, points, series.y.size(), series.low.size(), series.high.size());
  }
}

using Column = std::vector<double> Series::*;

Axis axis_over(const Chart& chart, std::initializer_list<Column> columns) {
  std::vector<double> values;
  for (const Series& series : chart.series) {
    for (const Column column : columns)
      values.insert(values.end(), (series.*column).begin(), (series.*column).end());
  }
  return Axis(values);
}

struct Stretch {
  size_t begin;
  size_t end;
};

/// The longest runs of points that are finite in all of `columns`.
std::vector<Stretch> finite_stretches(const Series& series, std::initializer_list<Column> columns) {
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < series.x.size(); ++i) {
    const auto is_finite = [&](Column column) {
      return i < (series.*column).size() && std::isfinite((series.*column)[i]);
    };
    if (!std::all_of(columns.begin(), columns.end(), is_finite)) continue;
    if (stretches.empty() || stretches.back().end != i) stretches.push_back({i, i});
    ++stretches.back().end;
  }
  return stretches;
}

class Plot {
 public:
  explicit Plot(const Chart& chart)
      : x_(axis_over(chart, {&Series::x})), y_(axis_over(chart, {&Series::y, &Series::low, &Series::high})) {
    size_t digits = 0;
    for (const Axis::Tick& tick : y_.ticks()) digits = std::max(digits, tick.label.size());
    left_ = 36 + kDigitWidth * static_cast<double>(digits);
  }

  [[nodiscard]] std::string frame(const Chart& chart) const {
    std::string svg;
    for (const Axis::Tick& tick : y_.ticks()) {
      svg += fmt::format(R"(<path class="grid" d="M{:.1f},{:.1f}H{}"/>)", left_, down(tick.value), kRight);
      svg += text(left_ - 8, down(tick.value) + 4, tick.label, R"( text-anchor="end")");
    }
    for (const Axis::Tick& tick : x_.ticks()) {
      svg += fmt::format(R"(<path class="grid" d="M{:.1f},{}v5"/>)", across(tick.value), kBottom);
      svg += text(across(tick.value), kBottom + 20, tick.label);
    }
    return svg + text((left_ + kRight) / 2, kHeight - 8, chart.x_label) +
           text(-(kTop + kBottom) / 2, 14, chart.y_label, R"svg( transform="rotate(-90)")svg");
  }

  [[nodiscard]] std::string band(const Series& series, size_t index) const {
    std::string path;
    for (const auto [begin, end] : finite_stretches(series, {&Series::x, &Series::low, &Series::high})) {
      path += 'M';
      for (size_t i = begin; i < end; ++i) path += point(series.x[i], series.high[i]);
      for (size_t i = end; i-- > begin;) path += point(series.x[i], series.low[i]);
      // A lone interval has no area, so it becomes a narrow bar.
      if (end == begin + 1)
        path += fmt::format("h-3V{0:.1f}h6V{1:.1f}h-3", down(series.high[begin]), down(series.low[begin]));
      path += 'Z';
    }
    if (path.empty()) return {};
    return fmt::format("<path class=\"band\" fill=\"{}\" d=\"{}\"/>\n", kColours[index % std::size(kColours)],
                       path);
  }

  [[nodiscard]] std::string line(const Series& series, size_t index) const {
    std::string path;
    for (const auto [begin, end] : finite_stretches(series, {&Series::x, &Series::y})) {
      path += 'M';
      for (size_t i = begin; i < end; ++i) path += point(series.x[i], series.y[i]);
      // A lone point has no length, so it becomes a small ring.
      if (end == begin + 1) path += "m-2,0a2,2 0 1 0 4,0a2,2 0 1 0 -4,0";
    }
    return fmt::format("<path {} d=\"{}\"><title>{}</title></path>\n", line_style(index), path,
                       escape_html(series.name));
  }

 private:
  [[nodiscard]] double across(double x) const { return std::lerp(left_, kRight, x_.fraction(x)); }
  [[nodiscard]] double down(double y) const { return std::lerp(kBottom, kTop, y_.fraction(y)); }
  [[nodiscard]] std::string point(double x, double y) const {
    return fmt::format("{:.1f},{:.1f} ", across(x), down(y));
  }
  static std::string text(double x, double y, const std::string& words, const char* attributes = "") {
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, attributes, escape_html(words));
  }

  Axis x_;
  Axis y_;
  double left_;
};

/// HTML rather than SVG, so that the browser wraps names of any length.
std::string legend(const Chart& chart) {
  std::string items;
  for (size_t i = 0; i < chart.series.size(); ++i) {
    if (chart.series[i].name.empty()) continue;
    items += fmt::format(
        R"(<li><svg width="26" height="10" aria-hidden="true"><path {} d="M0,5H26"/></svg> {}</li>)",
        line_style(i), escape_html(chart.series[i].name));
  }
  return "<ul class=\"legend\">" + items + "</ul>\n";
}

}  // namespace

std::string chart_html(const Chart& chart) {
  check_lengths(chart);
  const Plot plot(chart);
  std::string svg = plot.frame(chart);
  for (size_t i = 0; i < chart.series.size(); ++i) svg += plot.band(chart.series[i], i);
  for (size_t i = 0; i < chart.series.size(); ++i) svg += plot.line(chart.series[i], i);
  return fmt::format(
      "<figure>\n<figcaption>{0}</figcaption>\n"
      "<svg class=\"plot\" role=\"img\" aria-label=\"{0}\" viewBox=\"0 0 {1} {2}\" text-anchor=\"middle\">\n"
      "{3}</svg>\n{4}</figure>\n",
      escape_html(chart.title), kWidth, kHeight, svg, legend(chart));
}

std::string chart_css() {
  return R"(figure { margin: 1.5rem 0; }
figcaption { font-weight: 600; margin-bottom: .5rem; }
.plot { width: 100%; height: auto; }
.plot text { fill: var(--muted); font-size: 13px; }
.grid { stroke: var(--rule); fill: none; }
.band { opacity: .2; }
.line { fill: none; stroke-width: 2; stroke-linejoin: round; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: .2rem 1.4rem; margin: 0; padding: 0;
  list-style: none; font-size: .9rem; }
)";
}

}  // namespace throng
