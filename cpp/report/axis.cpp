#include "report/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace throng {
namespace {

constexpr double kMostIntervals = 7;
/// Absorbs the error of dividing by a step such as 0.1.
constexpr double kSlack = 1e-6;
/// Spans and steps stay finite and above zero within these bounds.
constexpr double kLargest = 1e300;

/// A range that is never a single point, nor too narrow for doubles to divide.
std::pair<double, double> range_of(const std::vector<double>& values) {
  double low = kLargest;
  double high = -kLargest;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, std::max(value, -kLargest));
    high = std::max(high, std::min(value, kLargest));
  }
  if (low > high) return {0, 1};
  const double size = std::max(std::abs(low), std::abs(high));
  if (size < 1 / kLargest) return {0, 1};
  if (high - low < size * 1e-8) return {low - size / 10, high + size / 10};
  return {low, high};
}

double step_for(double span) {
  const double least = span / kMostIntervals;
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (multiple * power >= least) return multiple * power;
  }
  return 10 * power;
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + kSlack)); }

/// All labels of an axis share a unit and a number of decimals. `size` is its largest magnitude.
std::string label_for(double value, double step, double size) {
  if (value == 0) return "0";
  if (size >= 1e12 || size < 1e-3) {
    return fmt::format("{:.{}g}", value, exponent_of(size) - exponent_of(step) + 1);
  }
  constexpr const char* kUnits[] = {"", "k", "M", "G"};
  const int thousands = size < 1e4 ? 0 : exponent_of(size) / 3;
  const int decimals = std::max(0, 3 * thousands - exponent_of(step));
  return fmt::format("{:.{}f}{}", value / std::pow(1000.0, thousands), decimals, kUnits[thousands]);
}

}  // namespace

Axis::Axis(const std::vector<double>& values) {
  const auto [low, high] = range_of(values);
  const double step = step_for(high - low);
  const int64_t first = std::llround(std::floor(low / step + kSlack));
  const int64_t last = std::llround(std::ceil(high / step - kSlack));
  const double size = static_cast<double>(std::max(-first, last)) * step;
  for (int64_t index = first; index <= last; ++index) {
    const double value = static_cast<double>(index) * step;
    ticks_.push_back({value, label_for(value, step, size)});
  }
}

double Axis::fraction(double value) const {
  return std::clamp((value - ticks_.front().value) / (ticks_.back().value - ticks_.front().value), 0.0, 1.0);
}

}  // namespace throng
