// The bootstrap over dialogues. Its resamples depend only on how many units there are, so figures that were
// measured on the same units, in the same order, can be subtracted resample by resample.
#pragma once

#include <vector>

#include "core/random.hpp"
#include "experiments/statistics.hpp"

namespace throng {

constexpr int kResamples = 1000;

/// A figure, and what it comes to in each resample.
struct Resampled {
  double whole = 0;
  std::vector<double> samples = std::vector<double>(kResamples);

  void add(const Resampled& other, double weight);
  /// The middle 95% of the resamples in which the figure is not NaN.
  [[nodiscard]] Interval interval() const;
};

/// `figures` turns a sum of tallies into an array of figures. There must be a tally for each unit.
template <class Tally, class Figures>
std::vector<Resampled> bootstrap(const std::vector<Tally>& tallies, const Figures& figures) {
  const int size = static_cast<int>(tallies.size());
  const auto figures_of = [&](auto pick) {
    Tally sum;
    for (int i = 0; i < size; ++i) sum += tallies[pick(i)];
    return figures(sum);
  };
  std::vector<Resampled> resampled;
  for (const double whole : figures_of([](int i) { return i; })) resampled.push_back({whole});
  for (int resample = 0; resample < kResamples; ++resample) {
    const RandomKey key = RandomKey::from_seed(0).at(resample);
    const auto sample = figures_of([&](int i) { return key.at(i).below(size); });
    for (size_t k = 0; k < sample.size(); ++k) resampled[k].samples[resample] = sample[k];
  }
  return resampled;
}

}  // namespace throng
