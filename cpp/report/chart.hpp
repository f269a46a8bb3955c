#pragma once

#include <string>
#include <vector>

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

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
};

/// A `figure` element with the title, an inline SVG and the legend.
std::string chart_html(const Chart& chart);
/// The rules that `chart_html` relies on. They use the page's `--muted` and `--rule` colours.
std::string chart_css();

}  // namespace throng
