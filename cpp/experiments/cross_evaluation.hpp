// Strategies against users, over seeds: what the results of MUST share on every task.
#pragma once

#include <nlohmann/json.hpp>

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

/// Of a strategy's best and last checkpoints, by user: both successes with their intervals, and these means.
Json summarise_runs(const Json& runs, const std::string& strategy, const Words& users, int64_t trials,
                    const Words& means);

/// The stored results of the final tests.
struct FinalTests {
  /// `spent` is the key, in results and in metrics, that says how much training there has been.
  FinalTests(const Json& json, int format, std::string spent);

  [[nodiscard]] BySeed rate(const std::string& strategy, const Json::json_pointer& place) const;
  /// The same, for what is not a share of the dialogues.
  [[nodiscard]] BySeed figure(const std::string& strategy, const Json::json_pointer& place) const;
  [[nodiscard]] ReportTable cross_table(const std::string& checkpoint,
                                        const Words& measures = {"success", "strict_success"}) const;

  const Json& results;
  std::string unit;
  Words users;
  Words strategies;
  int64_t trials;
};

struct Charts {
  std::vector<Chart> success;  ///< One for each user.
  std::vector<Chart> shares;   ///< One for each strategy that changes its mix of users.
};

Charts charts_of(const StoredRun& run, const FinalTests& tests);
std::string training_speed(const Json& results);
/// The tables of success, and the learning curves.
void add_cross_evaluation(ReportPage& page, const StoredRun& run, const FinalTests& tests);
std::vector<Measure> success_measures(const FinalTests& tests);

}  // namespace throng
