#include "experiments/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace throng {

std::string plus_minus(const Interval& interval) {
  return fmt::format("{:.1f} ± {:.1f}", interval.mean,
                     std::max(interval.high - interval.mean, interval.mean - interval.low));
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
  const auto runs = static_cast<double>(percents.size());
  const double mean = std::accumulate(percents.begin(), percents.end(), 0.0) / runs;
  const Interval pooled = rate_interval(mean, trials * std::ssize(percents));
  if (percents.size() < 2) return pooled;
  double squares = 0;
  for (const double percent : percents) squares += (percent - mean) * (percent - mean);
  const double half =
      quantile(boost::math::students_t(runs - 1), 0.975) * std::sqrt(squares / (runs - 1) / runs);
  return {mean, std::clamp(mean - half, 0.0, pooled.low),
          std::max(std::min(mean + half, 100.0), pooled.high)};
}

}  // namespace throng
