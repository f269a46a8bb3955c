#include "experiments/rlhf/report_training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace throng::rlhf::exam {
namespace {

using Pointer = Json::json_pointer;

/// JSON has null for a figure that was not finite.
double number_or_nan(const Json& value) { return value.is_null() ? NAN : value.get<double>(); }

/// One stage's results for each seed.
struct StageRuns {
  std::string name;
  std::vector<const Json*> runs = {};

  [[nodiscard]] bool has(const std::string& place) const {
    return runs.front()->at("results").contains(Pointer(place));
  }

  [[nodiscard]] BySeed figure(const std::string& place) const {
    BySeed by_seed;
    for (const Json* run : runs)
      by_seed.add(run->at("seed"), number_or_nan(run->at("results").at(Pointer(place))));
    return by_seed;
  }

  [[nodiscard]] Cell count(const std::string& place) const {
    return mean_cell({{0}, {mean_of(figure(place).values)}}, 0);
  }

  /// A rate in percent of as many trials as `trials` names.
  [[nodiscard]] BySeed rate(const std::string& place, const std::string& trials) const {
    BySeed rates = figure(place);
    rates.trials = static_cast<int64_t>(std::ranges::min(figure(trials).values));
    return rates;
  }

  [[nodiscard]] BySeed accuracy(const std::string& model) const {
    return rate(model + "/validation_accuracy", "/validation_pairs");
  }
};

enum class Kind : uint8_t { kData, kTuning, kReward, kDirect, kPpo, kCrowd };

Kind kind_of(const StageRuns& stage) {
  if (!stage.has("/best")) return Kind::kData;
  if (stage.has("/best/validation_reward"))
    return stage.name.starts_with("crowd_") ? Kind::kCrowd : Kind::kPpo;
  if (!stage.has("/best/validation_accuracy")) return Kind::kTuning;
  return stage.name.starts_with("reward_") ? Kind::kReward : Kind::kDirect;
}

/// Those of these kinds, or all, in the order in which they ran.
std::vector<StageRuns> stages_of(const Json& results, const std::vector<Kind>& kinds = {}) {
  std::vector<StageRuns> stages;
  for (const Json& run : results.at("stages")) {
    const std::string name = run.at("name");
    auto stage = std::ranges::find(stages, name, &StageRuns::name);
    if (stage == stages.end()) stage = stages.insert(stage, {name});
    stage->runs.push_back(&run);
  }
  std::erase_if(stages, [&](const StageRuns& stage) {
    return !kinds.empty() && std::ranges::count(kinds, kind_of(stage)) == 0;
  });
  return stages;
}

/// A figure of one stage, by seed and then by step.
using Trace = std::map<int64_t, std::map<int64_t, double>>;

/// Means over windows of steps, since a single batch is noisy.
std::map<int64_t, double> smoothed(const std::map<int64_t, double>& steps) {
  constexpr size_t kWindows = 60;
  const size_t width = (steps.size() + kWindows - 1) / kWindows;
  std::map<int64_t, double> means;
  std::vector<double> window;
  for (const auto& [step, value] : steps) {
    window.push_back(value);
    if (window.size() < width && step != steps.rbegin()->first) continue;
    means[step] = mean_of(window);
    window.clear();
  }
  return means;
}

/// Seeds have epochs of different lengths, so each is interpolated at the steps of the one that ran longest.
Series series_of(const std::string& name, const Trace& trace) {
  const auto last_step = [](const auto& seed) { return seed.second.rbegin()->first; };
  const std::map<int64_t, double> longest = smoothed(std::ranges::max_element(trace, {}, last_step)->second);
  std::map<int64_t, BySeed> points;
  for (const auto& [seed, steps] : trace) {
    const std::map<int64_t, double> own = smoothed(steps);
    for (const auto& [step, unused] : longest) {
      const auto after = own.lower_bound(step);
      if (after == own.end()) break;
      if (after == own.begin() || after->first == step) {
        points[step].add(seed, after->second);
        continue;
      }
      const auto before = std::prev(after);
      const double share =
          static_cast<double>(step - before->first) / static_cast<double>(after->first - before->first);
      points[step].add(seed, std::lerp(before->second, after->second, share));
    }
  }
  return mean_series(name, points);
}

struct Curve {
  Kind kind;
  const char* key;
  const char* title;
  const char* unit;
};

constexpr Curve kCurves[] = {
    {Kind::kTuning, "loss", "Tuning: training loss", "nats a token"},
    {Kind::kTuning, "validation_loss", "Tuning: validation loss", "nats a token"},
    {Kind::kReward, "validation_accuracy", "Reward models: held-out accuracy", "% of pairs"},
    {Kind::kDirect, "validation_accuracy", "DPO and IPO: held-out accuracy", "% of pairs"},
    {Kind::kPpo, "reward", "PPO: reward", "standard deviations"},
    {Kind::kPpo, "kl", "PPO: KL from M_0", "nats a reply"},
    {Kind::kPpo, "length", "PPO: length of replies", "tokens"},
    {Kind::kPpo, "diversity", "PPO: diversity", "% distinct in a batch"},
    {Kind::kCrowd, "reward", "Crowds: reward", "standard deviations"},
    {Kind::kCrowd, "kl", "Crowds: KL from M_0", "nats a reply"},
    {Kind::kCrowd, "length", "Crowds: length of replies", "tokens"},
    {Kind::kCrowd, "diversity", "Crowds: diversity", "% distinct in a batch"}};

}  // namespace

ReportTable tuning_table(const Json& results) {
  ReportTable table{"Tuning: validation loss in nats a token",
                    {"Model", "Steps", "Best step", "First", "Best", "Last"}};
  table.note = "Tests use the last model.";
  for (const StageRuns& stage : stages_of(results, {Kind::kTuning})) {
    std::vector<Cell>& row = table.rows.emplace_back(1, stage.name);
    row.insert(row.end(), {stage.count("/steps"), stage.count("/best/step")});
    for (const std::string model : {"/first", "/best", "/last"})
      row.push_back(mean_cell(stage.figure(model + "/validation_loss"), 3));
  }
  return table;
}

ReportTable preferences_table(const Json& results) {
  ReportTable table{"Preference pairs",
                    {"Preferences", "Dialogues", "Pairs kept", "Dropped as equal", "Dropped (%)"}};
  table.note = "A pair whose two replies are the same is dropped.";
  for (const StageRuns& stage : stages_of(results, {Kind::kData})) {
    if (!stage.has("/pairs")) continue;
    BySeed dropped = stage.figure("/equal");
    const BySeed kept = stage.figure("/pairs");
    for (size_t seed = 0; seed < kept.values.size(); ++seed)
      dropped.values[seed] *= 100 / std::max(dropped.values[seed] + kept.values[seed], 1.0);
    table.rows.push_back({stage.name, stage.count("/dialogues"), stage.count("/pairs"), stage.count("/equal"),
                          mean_cell({{0}, {mean_of(dropped.values)}})});
  }
  return table;
}

ReportTable accuracy_table(const Json& results) {
  ReportTable table{"Accuracy in % on the pairs of held-out dialogues",
                    {"Model", "Held-out pairs", "Steps", "Best step", "Best", "Last"}};
  table.note =
      "Chance is 50. PPO uses the best reward model, and tests use the last DPO or IPO model. These pairs "
      "chose the best model, which flatters it; they did not choose the last. "
      "Intervals "
      "are 95%: Student's over seeds, and never narrower than Wilson's, which takes pairs to be independent.";
  for (const StageRuns& stage : stages_of(results, {Kind::kReward, Kind::kDirect}))
    table.rows.push_back({stage.name, stage.count("/validation_pairs"), stage.count("/steps"),
                          stage.count("/best/step"), mean_cell(stage.accuracy("/best")),
                          mean_cell(stage.accuracy("/last"))});
  return table;
}

ReportTable ppo_table(const Json& results) {
  ReportTable table{"PPO: validation reward and KL",
                    {"System", "Steps", "Best step", "First reward", "Best reward", "Last reward", "Best: KL",
                     "Last: KL", "Seeds stopped"}};
  table.note =
      "Tests use the last model. Rewards are in standard deviations above M_0's mean, each by its own reward "
      "model.";
  for (const StageRuns& stage : stages_of(results, {Kind::kPpo, Kind::kCrowd})) {
    std::vector<Cell>& row = table.rows.emplace_back(1, stage.name);
    row.insert(row.end(), {stage.count("/steps"), stage.count("/best/step")});
    for (const char* place : {"/first/validation_reward", "/best/validation_reward",
                              "/last/validation_reward", "/best/validation_kl", "/last/validation_kl"})
      row.push_back(mean_cell(stage.figure(place), 2));
    const auto stopped = std::ranges::count_if(
        stage.runs, [](const Json* run) { return run->at("results").contains("stopped"); });
    row.emplace_back(fmt::format("{} of {}", stopped, stage.runs.size()));
  }
  return table;
}

ReportTable dialogues_table(const Json& results) {
  ReportTable table{"Dialogues gathered with the simulator, on training goals",
                    {"Stage", "Dialogues", "Turns", "Success (%)"}};
  for (const StageRuns& stage : stages_of(results, {Kind::kData})) {
    if (stage.has("/success"))
      table.rows.push_back({stage.name, stage.count("/dialogues"), stage.count("/turns"),
                            mean_cell(stage.rate("/success", "/dialogues"))});
  }
  return table;
}

ReportTable time_table(const Json& results) {
  ReportTable table{"Time of the stages other than tests", {"Stage", "Seconds a seed", "Seeds reused"}};
  table.note =
      fmt::format("A reused stage has the time that it first took. This run took {:.0f} s with its tests.",
                  results.at("timing").at("seconds").get<double>());
  for (const StageRuns& stage : stages_of(results)) {
    const auto reused =
        std::ranges::count_if(stage.runs, [](const Json* run) { return run->at("reused") == true; });
    table.rows.push_back({stage.name, stage.has("/seconds") ? mean_cell(stage.figure("/seconds")) : Cell(),
                          fmt::format("{} of {}", reused, stage.runs.size())});
  }
  return table;
}

Words stoppages(const Json& results) {
  Words sentences;
  for (const Json& run : results.at("stages")) {
    if (run.at("results").contains("stopped"))
      sentences.push_back(fmt::format("{}, seed {}, was stopped early: {}", run.at("name").get<std::string>(),
                                      run.at("seed").dump(),
                                      run.at("results").at("stopped").get<std::string>()));
  }
  return sentences;
}

std::vector<Measure> training_measures(const Json& results) {
  std::vector<Measure> measures;
  for (const StageRuns& stage : stages_of(results, {Kind::kTuning}))
    measures.push_back(
        {stage.name + ": validation loss", stage.figure("/last/validation_loss"), 4, "Training"});
  for (const StageRuns& stage : stages_of(results, {Kind::kReward, Kind::kDirect}))
    measures.push_back({stage.name + ": held-out accuracy", stage.accuracy("/last"), 2, "Training"});
  return measures;
}

TrainingCharts training_charts(const StoredRun& run) {
  using Traces = std::map<std::string, std::map<std::string, Trace>>;
  Traces figures;  // By stage, then by key.
  Traces shares;   // By stage, then by user.
  run.for_each_metric([&](const Json& line) {
    const auto keep = [&](Traces& traces, const std::string& name, const Json& value) {
      traces[line.at("stage")][name][line.at("seed")][line.at("step")] = number_or_nan(value);
    };
    for (const Curve& curve : kCurves) {
      if (line.contains(curve.key)) keep(figures, curve.key, line.at(curve.key));
    }
    if (!line.contains("shares")) return;
    for (const auto& [user, share] : line.at("shares").items()) keep(shares, user, share);
  });
  TrainingCharts charts;
  for (const Curve& curve : kCurves) {
    Chart chart{curve.title, "step", curve.unit, {}};
    for (const StageRuns& stage : stages_of(run.results(), {curve.kind})) {
      const Trace& trace = figures[stage.name][curve.key];
      if (trace.empty()) continue;
      Series& series = chart.series.emplace_back(series_of(stage.name, trace));
      if (!chart.y_label.starts_with('%')) continue;
      for (double& low : series.low) low = std::max(low, 0.0);
      for (double& high : series.high) high = std::min(high, 100.0);
    }
    if (!chart.series.empty()) charts.curves.push_back(chart);
  }
  for (const auto& [stage, users] : shares) {
    Chart chart{"The users' shares in " + stage, "step", "% of dialogues", {}};
    for (const auto& [user, trace] : users) chart.series.push_back(series_of(user, trace));
    if (users.size() > 1) charts.shares.push_back(chart);
  }
  return charts;
}

}  // namespace throng::rlhf::exam
