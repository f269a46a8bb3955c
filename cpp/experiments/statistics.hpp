#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace throng {

/// A mean, such as a rate in percent, with its 95% confidence interval.
struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

double mean_of(std::span<const double> values);

/// Such as "97.8 ± 0.4", with the wider side of the interval.
std::string plus_minus(const Interval& interval, int decimals = 1);

/// Wilson's interval for a rate observed over independent trials.
Interval rate_interval(double percent, int64_t trials);

/// Student's interval for the mean of independent runs, each measured over `trials`. It is never narrower
/// than Wilson's for all the trials together, which is all that a single run has.
Interval mean_interval(std::span<const double> percents, int64_t trials);

/// One quantity, measured once for each seed.
struct BySeed {
  std::vector<int64_t> seeds = {};
  std::vector<double> values = {};
  /// The dialogues behind each value if it is a rate in percent, and otherwise zero.
  int64_t trials = 0;

  void add(int64_t seed, double value);
  /// `mean_interval` for a rate, and otherwise Student's, which for one seed has no ends: they are NaN.
  [[nodiscard]] Interval interval() const;
};

/// `first` less `second`, for the seeds that both have.
BySeed paired_differences(const BySeed& first, const BySeed& second);

/// The mean of `first` less that of `second`: paired if they have the same seeds, and otherwise with Welch's
/// interval. Its ends are NaN if either has one seed.
Interval difference(const BySeed& first, const BySeed& second);

}  // namespace throng
