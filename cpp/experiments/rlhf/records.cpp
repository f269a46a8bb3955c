#include "experiments/rlhf/records.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "data/json_fields.hpp"
#include "experiments/stored_run.hpp"

namespace throng::multiwoz {

THRONG_JSON_FIELDS(BleuCounts, matched, total, reference_length)
THRONG_JSON_FIELDS(Tally, dialogues, informed, succeeded, bleu)

}  // namespace throng::multiwoz

namespace throng::rlhf::exam {

THRONG_JSON_FIELDS(GoalTally, dialogues, successes, strict_successes, complete, turns, asking, f1)
THRONG_JSON_FIELDS(Records, dialogues, ubar, standard, inputs, turns, well_formed, goals)

namespace {

constexpr int kFormat = 1;

std::array<double, 5> goal_figures(const GoalTally& sum) {
  const double dialogues = sum.dialogues;
  return {100 * sum.successes / dialogues, 100 * sum.strict_successes / dialogues,
          100 * sum.complete / dialogues, sum.turns / dialogues, sum.asking > 0 ? sum.f1 / sum.asking : NAN};
}

}  // namespace

GoalTally GoalTally::of(const multidomain::Verdict& verdict) {
  const double f1 = multidomain::Scores::of({&verdict, 1}).f1;
  const bool asks = !std::isnan(f1);
  return {.dialogues = 1,
          .successes = verdict.success ? 1 : 0,
          .strict_successes = verdict.strict_success ? 1 : 0,
          .complete = verdict.complete ? 1 : 0,
          .turns = verdict.exchanges,
          .asking = asks ? 1 : 0,
          .f1 = asks ? f1 : 0};
}

GoalTally& GoalTally::operator+=(const GoalTally& other) {
  dialogues += other.dialogues;
  successes += other.successes;
  strict_successes += other.strict_successes;
  complete += other.complete;
  turns += other.turns;
  asking += other.asking;
  f1 += other.f1;
  return *this;
}

void Records::add(const multiwoz::Scores& scores) {
  std::vector<multiwoz::Tally>& tallies = scores.scorer == "ubar" ? ubar : standard;
  dialogues.clear();
  for (const multiwoz::DialogueVerdict& verdict : scores.verdicts) {
    dialogues.push_back(verdict.id);
    tallies.push_back({1, verdict.informs() ? 1 : 0, verdict.succeeds() ? 1 : 0, verdict.bleu});
  }
  Words sources;
  for (const auto& [input, source] : scores.inputs) sources.push_back(fmt::format("{}: {}", input, source));
  inputs[scores.scorer] = join(sources, "; ");
}

std::map<std::string, Resampled> Records::figures() const {
  std::map<std::string, Resampled> named;
  const auto add = [&](const std::string& prefix, const Words& names, const auto& tallies, auto figures_of) {
    if (tallies.empty()) return;
    for (size_t k = 0; Resampled & figure : bootstrap(tallies, figures_of)) {
      if (!std::isnan(figure.whole)) named[prefix + names[k]] = std::move(figure);
      ++k;
    }
  };
  using multiwoz::BleuCounts;
  using multiwoz::Tally;
  const Words scores = {"match", "success", "bleu", "combined"};
  add("", scores, ubar, [](const Tally& sum) { return sum.figures(&BleuCounts::damd); });
  add("standard_", scores, standard, [](const Tally& sum) { return sum.figures(&BleuCounts::sacrebleu); });
  add("", {"success", "strict_success", "complete", "turns", "inform_f1"}, goals, goal_figures);
  return named;
}

void Records::save(const Path& file) const {
  Json json = {{"format", kFormat}};
  to_json(json, *this);
  write_atomically(file, json.dump() + '\n');
}

Records Records::load(const Path& file) {
  Records records;
  blame_damage_on(file.string(), [&] {
    const Json json = read_json(file);
    require(json.at("format") == kFormat, "{} has format {}, and this version reads format {}", file.string(),
            json.at("format").dump(), kFormat);
    from_json(json, records);
  });
  require(records.units() > 0, "{} is damaged: it has no dialogues", file.string());
  return records;
}

}  // namespace throng::rlhf::exam
