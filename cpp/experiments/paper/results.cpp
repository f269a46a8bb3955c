#include "experiments/paper/results.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"
#include "data/json_fields.hpp"

namespace throng::paper {

THRONG_JSON_FIELDS(Counts, dialogues, successes, strict_successes, turns, failures)
THRONG_JSON_FIELDS(Run, seed, final, best_at, converged_at, successes, trained)
THRONG_JSON_FIELDS(System, name, learner, users, warm_up, test_dialogues, tests_at, runs, samples)
THRONG_JSON_FIELDS(Language, utterances, length, vocabulary, dist_1, dist_2, ent_4)
THRONG_JSON_FIELDS(User, role, name, description, acts, language)
THRONG_JSON_FIELDS(PhaseTime, name, seconds, stages, cached_stages, requests)
THRONG_JSON_FIELDS(Timing, device, phases, peak_bytes)
THRONG_JSON_FIELDS(Results, version, simulator_version, task, task_description, classifier, note, items,
                   learners, causes, acts, language_dialogues, users, systems, timing)

namespace {

constexpr int kFormat = 1;

bool has_shape(const std::vector<std::vector<int>>& curves, const System& system) {
  return curves.size() == (system.tests_at.empty() ? 0 : system.users.size()) &&
         std::ranges::all_of(curves,
                             [&](const auto& curve) { return curve.size() == system.tests_at.size(); });
}

bool fits(const Run& run, const System& system, const Results& results) {
  const auto sound = [&](const Counts& counts) {
    return counts.dialogues > 0 && counts.failures.size() == results.causes.size();
  };
  return run.final.size() == results.users.size() && std::ranges::all_of(run.final, sound) &&
         has_shape(run.successes, system) && has_shape(run.trained, system);
}

}  // namespace

const System* Results::find(const std::string& learner, const std::string& name) const {
  const auto found = std::ranges::find_if(systems, [&](const System& system) {
    return system.name == name && (system.learner == learner || system.learner.empty());
  });
  return found == systems.end() ? nullptr : &*found;
}

int Results::user_index(const std::string& role) const {
  const auto found = std::ranges::find(users, role, &User::role);
  return found == users.end() ? -1 : static_cast<int>(found - users.begin());
}

int time_to_converge(const std::vector<int>& tests_at, const std::vector<double>& success) {
  constexpr double kMargin = 1 + 1e-9;  // A test exactly one point below counts, however it was rounded.
  if (success.size() < kTestsInARow) return 0;
  const double last = std::accumulate(success.end() - kTestsInARow, success.end(), 0.0) / kTestsInARow;
  int in_a_row = 0;
  for (size_t test = 0; test < success.size(); ++test) {
    in_a_row = success[test] >= last - kMargin ? in_a_row + 1 : 0;
    if (in_a_row == kTestsInARow) return tests_at[test + 1 - kTestsInARow];
  }
  return 0;
}

std::vector<double> mean_curve(const System& system, const Run& run) {
  const double dialogues =
      static_cast<double>(system.test_dialogues) * static_cast<double>(system.users.size());
  std::vector<double> curve(system.tests_at.size());
  for (const std::vector<int>& successes : run.successes) {
    for (size_t test = 0; test < curve.size(); ++test) curve[test] += 100 * successes[test] / dialogues;
  }
  return curve;
}

int short_warm_up(const System& uniform) {
  constexpr double kShare = 0.4;
  std::vector<double> mean(uniform.tests_at.size());
  for (const Run& run : uniform.runs) {
    const std::vector<double> curve = mean_curve(uniform, run);
    for (size_t test = 0; test < mean.size(); ++test)
      mean[test] += curve[test] / static_cast<double>(uniform.runs.size());
  }
  const int converged_at = time_to_converge(uniform.tests_at, mean);
  const double wanted = kShare * (converged_at > 0 ? converged_at : uniform.tests_at.back());
  return std::ranges::min(uniform.tests_at, {}, [&](int at) { return std::abs(at - wanted); });
}

Json results_json(const Results& results) {
  Json json = {{"format", kFormat}, {"experiment", kExperiment}};
  to_json(json, results);
  return json;
}

Results parse_results(const Json& json, const std::string& origin) {
  Results results;
  try {
    require(json.at("experiment") == kExperiment, "{} is not from a {} experiment", origin, kExperiment);
    require(json.at("format") == kFormat, "{} has format {}, and this version reads format {}", origin,
            json.at("format").dump(), kFormat);
    from_json(json, results);
  } catch (const Json::exception& error) {
    fail("{} is damaged: {}", origin, error.what());
  }
  for (const System& system : results.systems) {
    require(!system.runs.empty() &&
                std::ranges::all_of(system.runs, [&](const Run& run) { return fits(run, system, results); }),
            "{} is damaged: the runs of {} do not match its users and tests", origin, system.name);
  }
  return results;
}

}  // namespace throng::paper
