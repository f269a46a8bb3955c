#include "report/chart.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "report/axis.hpp"
#include "report/printable.hpp"

namespace throng {
namespace {

using Anchor = Drawing::Anchor;

constexpr double kHeight = 280;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 48;
constexpr double kRight = kFigureWidth - 22;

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
      : chart_(chart),
        x_(axis_over(chart, {&Series::x})),
        y_(axis_over(chart, {&Series::y, &Series::low, &Series::high})),
        drawing_{chart.title, kFigureWidth, kHeight} {
    for (const Axis::Tick& tick : y_.ticks()) left_ = std::max(left_, 30 + text_width(tick.label));
    for (const Axis::Tick& tick : y_.ticks()) {
      drawing_.rule(fmt::format("M{:.1f},{:.1f}H{}", left_, down(tick.value), kRight));
      drawing_.text(left_ - 6, down(tick.value) + 4, tick.label, Anchor::kEnd, left_);
    }
    for (const Axis::Tick& tick : x_.ticks()) {
      drawing_.rule(fmt::format("M{:.1f},{}v5", across(tick.value), kBottom));
      drawing_.text(across(tick.value), kBottom + 19, tick.label, Anchor::kMiddle, kFigureWidth);
    }
    drawing_.text((left_ + kRight) / 2, kHeight - 10, chart.x_label, Anchor::kMiddle, kRight - left_);
    drawing_.text(-(kTop + kBottom) / 2, 13, chart.y_label, Anchor::kMiddle, kBottom,
                  R"svg(transform="rotate(-90)")svg");
  }

  void bands(double opacity) {
    for (size_t index = 0; index < chart_.series.size(); ++index) {
      const Series& series = chart_.series[index];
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
      add(fmt::format("{} opacity=\"{}\"", area_style(index), opacity), path, series.name);
    }
  }

  void lines() {
    for (size_t index = 0; index < chart_.series.size(); ++index) {
      const Series& series = chart_.series[index];
      std::string path;
      for (const auto [begin, end] : finite_stretches(series, {&Series::x, &Series::y})) {
        path += 'M';
        for (size_t i = begin; i < end; ++i) path += point(series.x[i], series.y[i]);
        // A lone point has no length, so it becomes a small ring.
        if (end == begin + 1) path += "m-2,0a2,2 0 1 0 4,0a2,2 0 1 0 -4,0";
      }
      add(line_style(index), path, series.name);
    }
  }

  Drawing finish(Drawing::Swatch swatch) {
    double y = kBottom - 6;
    for (const Mark& mark : chart_.marks) {
      if (!(mark.x >= x_.ticks().front().value && mark.x <= x_.ticks().back().value)) continue;
      const double x = across(mark.x);
      add(R"(stroke="currentColor" stroke-dasharray="3 3" opacity=".6")",
          fmt::format("M{:.1f},{}V{}", x, kTop, kBottom), mark.label);
      const bool to_the_left = x > (left_ + kRight) / 2;
      drawing_.text(to_the_left ? x - 4 : x + 4, y, mark.label, to_the_left ? Anchor::kEnd : Anchor::kStart,
                    (kRight - left_) / 2, R"(font-size="11")");
      y -= 14;
    }
    std::vector<std::string> names;
    for (const Series& series : chart_.series) names.push_back(series.name);
    drawing_.legend(names, swatch);
    return drawing_;
  }

 private:
  [[nodiscard]] double across(double x) const { return std::lerp(left_, kRight, x_.fraction(x)); }
  [[nodiscard]] double down(double y) const { return std::lerp(kBottom, kTop, y_.fraction(y)); }
  [[nodiscard]] std::string point(double x, double y) const {
    return fmt::format("{:.1f},{:.1f} ", across(x), down(y));
  }
  void add(const std::string& style, const std::string& path, const std::string& name) {
    if (path.empty()) return;
    drawing_.elements +=
        fmt::format("<path {} d=\"{}\"><title>{}</title></path>\n", style, path, escape_html(name));
  }

  const Chart& chart_;
  Axis x_;
  Axis y_;
  Drawing drawing_;
  double left_ = 0;
};

}  // namespace

Drawing draw_curves(const Chart& chart) {
  check_lengths(chart);
  Plot plot(chart);
  plot.bands(0.15);
  plot.lines();
  return plot.finish(Drawing::Swatch::kLine);
}

Drawing draw_shares(const Chart& chart) {
  check_lengths(chart);
  Chart stacked = chart;
  std::vector<double> sums(chart.series.empty() ? 0 : chart.series.front().x.size());
  for (Series& series : stacked.series) {
    require(series.x == chart.series.front().x, "the series of the chart \"{}\" have different x values",
            chart.title);
    series.low = sums;
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += series.y[i];
    series.high = sums;
  }
  for (Series& series : stacked.series) {
    for (size_t i = 0; i < sums.size(); ++i) {
      series.low[i] *= 100 / sums[i];
      series.high[i] *= 100 / sums[i];
    }
    series.y = series.high;
  }
  Plot plot(stacked);
  plot.bands(0.85);
  return plot.finish(Drawing::Swatch::kArea);
}

}  // namespace throng
