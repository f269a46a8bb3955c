#include "experiments/paper/report.hpp"

#include <fmt/core.h>

#include "experiments/paper/published.hpp"
#include "experiments/paper/report_figures.hpp"
#include "experiments/paper/report_scores.hpp"
#include "experiments/paper/report_tables.hpp"
#include "experiments/paper/verdicts.hpp"
#include "report/heat_map.hpp"

namespace throng {
namespace paper {
namespace {

constexpr const char* kTargetsTitle = "The default learner under adaptive MUST";
constexpr const char* kNoPeople =
    "Tables 3 and 13 of the paper are ratings by people. No person took part in this run, so they are not "
    "here.";

Results results_of(const StoredRun& run) { return parse_results(run.results(), run.results_file().string()); }

Failures failures_of(const Results& results, const System& system) {
  Failures failures{system_label(system.name), user_labels(all_users(results)), results.causes, {}};
  failures.policy = system.learner.empty()
                        ? "the " + failures.policy
                        : fmt::format("{} ({})", failures.policy, lower_case(learner_label(system.learner)));
  for (size_t user = 0; user < results.users.size(); ++user) {
    for (size_t cause = 0; BySeed & rates : failures.rates.emplace_back(results.causes.size())) {
      for (const Run& run : system.runs) {
        rates.trials = run.final[user].dialogues;
        rates.add(run.seed, 100.0 * run.final[user].failures[cause] / run.final[user].dialogues);
      }
      ++cause;
    }
  }
  return failures;
}

void add_failures_and_samples(ReportPage& page, const Results& results, const std::string& learner,
                              const std::string& name) {
  const System* system = results.find(learner, name);
  if (!system) return;
  page.subheading("Failures and sample dialogues: " + system_label(name));
  add_failures(page, "failures-" + (learner.empty() ? name : learner), failures_of(results, *system));
  std::vector<SampleDialogue> samples = system->samples;
  for (SampleDialogue& sample : samples) sample.user = user_label(sample.user);
  add_samples(page, samples);
}

void add_verdicts(ReportPage& page, const std::string& name, const ReportTable& table) {
  if (!table.rows.empty()) page.table(name, table);
}

void add_learner(ReportPage& page, const Results& results, const std::string& learner) {
  const std::string label = learner_label(learner);
  page.heading(label);
  add_verdicts(page, "verdicts-" + learner,
               verdict_table(results, "The paper's claims. " + label, main_verdicts(results, learner)));
  page.subheading("Tables");
  add_learner_tables(page, results, learner);
  page.subheading("Figures");
  page.paragraph("Runs with the same seed are alike until a warm-up ends, so one curve can hide another.");
  add_learner_figures(page, results, learner);
  page.subheading("All systems");
  add_verdicts(page, "verdicts-bandits-" + learner,
               verdict_table(results, "The bandit with other users, and against its variants. " + label,
                             bandit_verdicts(results, learner)));
  page.table("systems-" + learner, systems_table(results, learner));
  Words systems;
  for (const System& system : results.systems) {
    if (results.find(learner, system.name) == &system) systems.push_back(system.name);
  }
  const ReportTable cross =
      success_table(results, learner, "Success in % of every system with every user. " + label, systems,
                    all_users(results));
  page.figure("cross-" + learner, draw_heat_map(cross));
  page.export_table("cross-" + learner, cross);
  add_failures_and_samples(page, results, learner, "adaptive_4");
}

void add_users(ReportPage& page, const Results& results) {
  page.heading("The users");
  ReportTable cast{"", {"In the paper", "In the task", "Description"}};
  for (const User& user : results.users)
    cast.rows.push_back({user_label(user.role), user.name, user.description});
  page.table("users", cast);
  if (asks_for(results, "table_12")) page.table("table-12", language_table(results));
  if (asks_for(results, "figure_1")) page.figure("figure-1b", act_distributions(results));
  add_failures_and_samples(page, results, "", "rule");
}

ReportTable timing_table(const Timing& timing) {
  ReportTable table{"Time on " + timing.device, {"Phase", "Seconds", "Stages", "Found in the cache"}};
  for (const PhaseTime& phase : timing.phases)
    table.rows.push_back({phase.name, fmt::format("{:.1f}", phase.seconds), std::to_string(phase.stages),
                          std::to_string(phase.cached_stages)});
  if (timing.peak_bytes > 0)
    table.note = fmt::format("Peak device memory: {:.1f} GB.", static_cast<double>(timing.peak_bytes) / 1e9);
  return table;
}

ReportPage report(const Results& results) {
  ReportPage page("The MUST paper, run again");
  if (!results.note.empty()) page.caveat(results.note);
  page.paragraph(fmt::format(
      "Tables and figures are numbered as in {}. Values marked “paper” are its authors', from one run and "
      "200 dialogues a cell; their means, deviations and gains are worked out from those cells. All others "
      "were measured by Throng {} on the task “{}”. Their intervals and bands are 95%, over the seeds of "
      "the policies, and leave out how the users' own models would vary if trained again.",
      kCitation, results.version, results.task));
  page.paragraph(
      "Success is as each user's published judge has it. Strict success is one judge for all users, and "
      "requires that the goal was really met. A short warm-up is 40% of the dialogues that uniform "
      "sampling takes to converge.");
  page.paragraph(kNoPeople);
  page.heading("Verdicts");
  const ReportTable overview = verdict_overview(results);
  if (overview.rows.empty())
    page.paragraph("This run trained too few of the paper's systems to judge any claim.");
  add_verdicts(page, "verdicts", overview);
  ReportTable targets = verdict_table(results, kTargetsTitle, target_verdicts(results));
  targets.note +=
      " The paper's best is taken as exact, and was measured with its authors' own models of the users.";
  add_verdicts(page, "targets", targets);
  for (const std::string& learner : results.learners) add_learner(page, results, learner);
  add_users(page, results);
  page.heading("Time");
  page.table("timing", timing_table(results.timing));
  return page;
}

/// Table 2's last mean, for each learner.
ReportTable headline_table(const Results& results) {
  const Words users = tested(results, kSevenUsers);
  ReportTable table{"Mean success in % with " + join(user_labels(users), ", ") + ", ± 95% interval",
                    {"System", "Paper"}};
  for (const std::string& learner : results.learners) table.header.push_back(learner_label(learner));
  for (const char* name : {"agen_t", "agen_r", "rnn_t", "gpt", "gpt_il", "uniform_4", "adaptive_4",
                           "adaptive_4_short", "rule"}) {
    const std::optional<double> published = published_success(name, users);
    std::vector<Cell> row = {system_label(name), published ? fmt::format("{:.1f}", *published) : ""};
    for (const std::string& learner : results.learners) {
      if (const System* system = results.find(learner, name))
        row.push_back(success_cell(final_rate(results, *system, users),
                                   final_rate(results, *system, users, &Counts::strict_successes)));
    }
    if (row.size() == table.header.size()) table.rows.push_back(row);
  }
  return table;
}

}  // namespace
}  // namespace paper

ReportPage paper_report(const StoredRun& run) { return paper::report(paper::results_of(run)); }

std::string paper_summary(const Json& json) {
  const paper::Results results = paper::parse_results(json, "results.json");
  std::string text = results.note.empty() ? "" : results.note + "\n\n";
  for (const ReportTable& table : {paper::headline_table(results), verdict_overview(results),
                                   verdict_table(results, paper::kTargetsTitle, target_verdicts(results))}) {
    if (!table.rows.empty()) text += table.title + '\n' + table_text(table) + '\n';
  }
  return text + "Gains are points of success or dialogues saved, paired by seed, with 95% intervals.\n" +
         paper::kNoPeople;
}

std::vector<Measure> paper_measures(const Json& json) {
  const paper::Results results = paper::parse_results(json, "results.json");
  const Words users = tested(results, paper::kSevenUsers);
  const std::string scope = users == paper::kSevenUsers ? "" : " with " + join(users, ", ");
  std::vector<Measure> measures;
  for (const paper::System& system : results.systems) {
    const std::string name = (system.learner.empty() ? "" : system.learner + ", ") + system.name;
    measures.push_back({name + ": success" + scope, final_rate(results, system, users)});
    measures.push_back({name + ": strict success" + scope,
                        final_rate(results, system, users, &paper::Counts::strict_successes)});
  }
  return measures;
}

std::vector<Chart> paper_curves(const StoredRun& run) {
  const paper::Results results = paper::results_of(run);
  std::vector<Chart> charts;
  for (const std::string& learner : results.learners) {
    const Chart chart = learning_curves(results, learner,
                                        "Mean success with the four users. " + paper::learner_label(learner),
                                        {"uniform_4", "adaptive_4"});
    if (!chart.series.empty()) charts.push_back(chart);
  }
  return charts;
}

}  // namespace throng
