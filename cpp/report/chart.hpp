#pragma once

#include <string>
#include <vector>

#include "report/drawing.hpp"

namespace throng {

/// One line. A point that is not finite leaves a gap in it.
struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
  /// The interval around `y`, drawn as a band: both as long as `x`, or both empty.
  std::vector<double> low = {};
  std::vector<double> high = {};
};

/// An upright line with a label, such as the end of a warm-up.
struct Mark {
  std::string label;
  double x = 0;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  std::vector<Mark> marks = {};  ///< Those beyond the axis are left out.
};

Drawing draw_curves(const Chart& chart);
/// Stacks the series as percentages of their sum. They must have the same `x`.
Drawing draw_shares(const Chart& chart);

}  // namespace throng
