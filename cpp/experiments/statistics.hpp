#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace throng {

/// A rate in percent with its 95% confidence interval.
struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

/// Such as "97.8 ± 0.4", with the wider side of the interval.
std::string plus_minus(const Interval& interval);

/// Wilson's interval for a rate observed over independent trials.
Interval rate_interval(double percent, int64_t trials);

/// Student's interval for the mean of independent runs, each measured over `trials`. It is never narrower
/// than Wilson's for all the trials together, which is all that a single run has.
Interval mean_interval(std::span<const double> percents, int64_t trials);

}  // namespace throng
