#pragma once

#include <string>
#include <vector>

namespace throng {

/// A linear scale that starts and ends on a tick, with ticks at 1, 2 or 5 times a power of ten.
class Axis {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// The tightest such scale around the finite numbers among `values`.
  explicit Axis(const std::vector<double>& values);

  /// 0 at the first tick and 1 at the last.
  [[nodiscard]] double fraction(double value) const;
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  std::vector<Tick> ticks_;
};

}  // namespace throng
