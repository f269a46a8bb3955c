#include "report/bars.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "report/axis.hpp"
#include "report/printable.hpp"

namespace throng {
namespace {

using Anchor = Drawing::Anchor;

constexpr double kTop = 6;
constexpr double kGap = 10;
constexpr double kRight = kFigureWidth - 22;

Axis axis_from_zero(const Bars& bars) {
  std::vector<double> values = {0};
  for (const BarSeries& series : bars.series) {
    require(series.values.size() == bars.groups.size() && series.low.size() == series.high.size() &&
                (series.low.empty() || series.low.size() == bars.groups.size()),
            "the series \"{}\" of the chart \"{}\" does not fit its {} groups", series.name, bars.title,
            bars.groups.size());
    for (const auto* part : {&series.values, &series.low, &series.high})
      values.insert(values.end(), part->begin(), part->end());
  }
  return Axis(values);
}

}  // namespace

Drawing draw_bars(const Bars& bars) {
  const Axis axis = axis_from_zero(bars);
  const auto count = static_cast<double>(std::max<size_t>(bars.series.size(), 1));
  const double thickness = std::clamp(36 / count, 6.0, 16.0);
  const double pitch = count * thickness + kGap;
  const double bottom = kTop + pitch * static_cast<double>(bars.groups.size());
  const double room = widest(bars.groups, 210);
  const double left = room + 14;
  const auto across = [&](double value) { return std::lerp(left, kRight, axis.fraction(value)); };

  Drawing drawing{bars.title, kFigureWidth, bottom + 46};
  for (const Axis::Tick& tick : axis.ticks()) {
    drawing.rule(fmt::format("M{:.1f},{}V{:.1f}", across(tick.value), kTop, bottom + 4));
    drawing.text(across(tick.value), bottom + 18, tick.label, Anchor::kMiddle, kFigureWidth);
  }
  drawing.text((left + kRight) / 2, bottom + 36, bars.value_label, Anchor::kMiddle, kRight - left);
  for (size_t group = 0; group < bars.groups.size(); ++group) {
    const double top = kTop + pitch * static_cast<double>(group);
    drawing.text(left - 8, top + pitch / 2 + 4, bars.groups[group], Anchor::kEnd, room);
    for (size_t index = 0; index < bars.series.size(); ++index) {
      const BarSeries& series = bars.series[index];
      if (!std::isfinite(series.values[group])) continue;
      const double y = top + kGap / 2 + thickness * static_cast<double>(index);
      drawing.elements += fmt::format(
          "<path {} d=\"M{:.1f},{:.1f}H{:.1f}v{:.1f}H{:.1f}Z\"><title>{}: {:.4g}</title></path>\n",
          area_style(index), across(0), y, across(series.values[group]), thickness - 1, across(0),
          escape_html(series.name.empty() ? bars.groups[group] : series.name), series.values[group]);
      if (series.low.empty() || !std::isfinite(series.low[group] + series.high[group])) continue;
      drawing.elements +=
          fmt::format("<path stroke=\"currentColor\" d=\"M{:.1f},{:.1f}m0,-2v4m0,-2H{:.1f}m0,-2v4\"/>\n",
                      across(series.low[group]), y + (thickness - 1) / 2, across(series.high[group]));
    }
  }
  std::vector<std::string> names;
  for (const BarSeries& series : bars.series) names.push_back(series.name);
  drawing.legend(names, Drawing::Swatch::kArea);
  return drawing;
}

}  // namespace throng
