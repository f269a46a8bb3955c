#pragma once

#include "experiments/must_config.hpp"

namespace throng {

std::vector<RunSpec> specs_of(const MustConfig& config, Range runs);

/// Runs of `must` experiments, and what they report.
class MustWave : public Wave {
 public:
  MustWave(Environment& environment, const MustConfig& config, const Cast& cast, Range runs);
  /// The runs may be those of any configs that have the same `population_key` as this one.
  MustWave(Environment& environment, const MustConfig& config, const Cast& cast, std::vector<RunSpec> specs);

  /// A line of `metrics.jsonl`.
  [[nodiscard]] Json metrics(const TestRecord& record) const;
  /// One entry for each run: its kept and its last weights on dialogues that no earlier test has used.
  Json final_test();

 private:
  [[nodiscard]] Json identity(int run) const;
  [[nodiscard]] Json scores(std::span<const Tally> tallies) const;

  const MustConfig& config_;
};

}  // namespace throng
