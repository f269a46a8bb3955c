#include "experiments/rlhf/scores.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "data/json_fields.hpp"

namespace throng::rlhf::exam {
namespace {

constexpr int kFormat = 1;

}  // namespace

void to_json(Json& json, const Estimate& value) {
  const Interval interval = value.interval();
  json = {{"mean", interval.mean},
          {"low", interval.low},
          {"high", interval.high},
          {"bootstrap_low", value.bootstrap.low},
          {"bootstrap_high", value.bootstrap.high},
          {"seeds", value.by_seed.seeds},
          {"values", value.by_seed.values},
          {"trials", value.by_seed.trials}};
}

void from_json(const Json& json, Estimate& value) {
  value = {{json.at("seeds"), json.at("values"), json.at("trials")},
           {json.at("mean"), json.at("bootstrap_low"), json.at("bootstrap_high")}};
  require(!value.by_seed.seeds.empty() && value.by_seed.seeds.size() == value.by_seed.values.size(),
          "the results are damaged: a figure lacks a value for each of its seeds");
}

THRONG_JSON_FIELDS(Score, system, test, units, runs, well_formed, inputs, figures)
THRONG_JSON_FIELDS(Gain, better, worse, test, figure, units, estimate)
THRONG_JSON_FIELDS(Scores, split, split_dialogues, split_goals, whole_folds, user, goal_kinds, hearings,
                   users, held_out, scores, gains)

Interval Estimate::interval() const {
  const double mean = bootstrap.mean;
  const double half =
      by_seed.seeds.size() < 2 ? 0 : BySeed{by_seed.seeds, by_seed.values}.interval().high - mean;
  const Interval both{mean, mean - std::hypot(mean - bootstrap.low, half),
                      mean + std::hypot(bootstrap.high - mean, half)};
  if (by_seed.trials == 0) return both;
  // Where all dialogues fail, or none, every resample agrees, and yet the rate is not certain.
  const Interval wilson = rate_interval(mean, by_seed.trials);
  if (bootstrap.low == bootstrap.high && half == 0) return wilson;
  return {mean, std::max(both.low, 0.0), std::min(both.high, 100.0)};
}

const Score* Scores::find(const std::string& system, const std::string& test) const {
  const auto found = std::ranges::find_if(
      scores, [&](const Score& score) { return score.system == system && score.test == test; });
  return found == scores.end() ? nullptr : &*found;
}

Json scores_json(const Scores& scores) {
  Json json = {{"format", kFormat}};
  to_json(json, scores);
  return json;
}

Scores parse_scores(const Json& json) {
  require(json.at("format") == kFormat, "the tests' results have format {}, and this version reads format {}",
          json.at("format").dump(), kFormat);
  Scores scores = json;
  require(!scores.goal_kinds.empty() && !scores.hearings.empty(),
          "the results are damaged: they name no test against the simulator");
  return scores;
}

}  // namespace throng::rlhf::exam
