#pragma once

#include "experiments/must_config.hpp"

namespace throng {

/// Consecutive runs of a `must` experiment, and what they report.
class MustWave : public Wave {
 public:
  MustWave(Environment& environment, const MustConfig& config, const Cast& cast, Range runs);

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
