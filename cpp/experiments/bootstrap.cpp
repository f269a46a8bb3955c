#include "experiments/bootstrap.hpp"

#include <algorithm>
#include <cmath>

namespace throng {

void Resampled::add(const Resampled& other, double weight) {
  whole += weight * other.whole;
  for (size_t i = 0; i < samples.size(); ++i) samples[i] += weight * other.samples[i];
}

Interval Resampled::interval() const {
  std::vector<double> sorted = samples;
  std::erase_if(sorted, [](double sample) { return std::isnan(sample); });
  if (sorted.empty()) return {whole, whole, whole};
  std::ranges::sort(sorted);
  const size_t tail = sorted.size() / 40;
  return {whole, sorted[tail], sorted[sorted.size() - 1 - tail]};
}

}  // namespace throng
