#include "experiments/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace throng {
namespace {

/// The square of the mean's standard error, which is NaN for one value.
double squared_error(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / (count - 1) / count;
}

Interval around(double mean, double squared_error, double freedom) {
  const double half = squared_error > 0
                          ? quantile(boost::math::students_t(freedom), 0.975) * std::sqrt(squared_error)
                          : squared_error;
  return {mean, mean - half, mean + half};
}

Interval student_interval(std::span<const double> values) {
  return around(mean_of(values), squared_error(values), static_cast<double>(values.size()) - 1);
}

}  // namespace

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::string plus_minus(const Interval& interval, int decimals) {
  return fmt::format("{0:.{2}f} ± {1:.{2}f}", interval.mean,
                     std::max(interval.high - interval.mean, interval.mean - interval.low), decimals);
}

Interval rate_interval(double percent, int64_t trials) {
  constexpr double kZ = 1.959963984540054;
  const auto n = static_cast<double>(trials);
  const double p = std::clamp(percent / 100, 0.0, 1.0);
  const double centre = (n * p + kZ * kZ / 2) / (n + kZ * kZ);
  const double half = kZ * std::sqrt(n * p * (1 - p) + kZ * kZ / 4) / (n + kZ * kZ);
  return {percent, std::clamp(100 * (centre - half), 0.0, percent),
          std::max(std::min(100 * (centre + half), 100.0), percent)};
}

Interval mean_interval(std::span<const double> percents, int64_t trials) {
  const Interval student = student_interval(percents);
  const Interval pooled = rate_interval(student.mean, trials * std::ssize(percents));
  if (percents.size() < 2) return pooled;
  return {student.mean, std::clamp(student.low, 0.0, pooled.low),
          std::max(std::min(student.high, 100.0), pooled.high)};
}

void BySeed::add(int64_t seed, double value) {
  seeds.push_back(seed);
  values.push_back(value);
}

Interval BySeed::interval() const {
  return trials > 0 ? mean_interval(values, trials) : student_interval(values);
}

BySeed paired_differences(const BySeed& first, const BySeed& second) {
  BySeed differences;
  for (size_t i = 0; i < first.seeds.size(); ++i) {
    const auto match = std::ranges::find(second.seeds, first.seeds[i]);
    if (match != second.seeds.end())
      differences.add(first.seeds[i], first.values[i] - second.values[match - second.seeds.begin()]);
  }
  return differences;
}

Interval difference(const BySeed& first, const BySeed& second) {
  if (first.seeds == second.seeds) return paired_differences(first, second).interval();
  const double a = squared_error(first.values);
  const double b = squared_error(second.values);
  const double freedom = (a + b) * (a + b) /
                         (a * a / static_cast<double>(first.values.size() - 1) +
                          b * b / static_cast<double>(second.values.size() - 1));
  return around(mean_of(first.values) - mean_of(second.values), a + b, freedom);
}

}  // namespace throng
