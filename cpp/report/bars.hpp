#pragma once

#include <string>
#include <vector>

#include "report/drawing.hpp"

namespace throng {

/// One bar in each group. A value that is not finite has none.
struct BarSeries {
  std::string name;
  std::vector<double> values = {};
  /// The intervals around the values, drawn as whiskers: both as long as `values`, or both empty.
  std::vector<double> low = {};
  std::vector<double> high = {};
};

struct Bars {
  std::string title;
  std::string value_label;
  std::vector<std::string> groups;
  std::vector<BarSeries> series = {};
};

/// The bars lie on their sides, so that long names and many groups still fit a narrow screen.
Drawing draw_bars(const Bars& bars);

}  // namespace throng
