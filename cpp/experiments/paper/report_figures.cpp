#include "experiments/paper/report_figures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "experiments/paper/published.hpp"
#include "experiments/paper/report_scores.hpp"
#include "experiments/paper/report_tables.hpp"
#include "experiments/views.hpp"
#include "report/bars.hpp"
#include "report/heat_map.hpp"

namespace throng::paper {
namespace {

const Words kUsersOfFigure1 = {"agen_t", "agen_r", "agen_g", "rnn_t", "rnn_r", "rnn"};

Series curve_of(const System& system, const std::string& name, const Words& users) {
  std::map<int64_t, BySeed> points;
  for (size_t test = 0; test < system.tests_at.size(); ++test) {
    BySeed& point = points[system.tests_at[test]];
    for (const Run& run : system.runs) {
      double successes = 0;
      point.trials = 0;
      for (size_t user = 0; user < system.users.size(); ++user) {
        if (!users.empty() && std::ranges::count(users, system.users[user]) == 0) continue;
        successes += run.successes[user][test];
        point.trials += system.test_dialogues;
      }
      point.add(run.seed, 100 * successes / static_cast<double>(point.trials));
    }
  }
  return mean_series(name, points);
}

/// For each seed, the user's share in percent of the training dialogues after the warm-up.
BySeed share_after_warm_up(const System& system, size_t user) {
  const auto skipped = std::ranges::upper_bound(system.tests_at, system.warm_up) - system.tests_at.begin();
  const auto sum = [&](const std::vector<int>& trained) {
    return std::accumulate(trained.begin() + skipped, trained.end(), 0.0);
  };
  BySeed shares;
  for (const Run& run : system.runs) {
    double all = 0;
    for (const std::vector<int>& trained : run.trained) all += sum(trained);
    shares.add(run.seed, 100 * sum(run.trained[user]) / all);
  }
  return shares;
}

/// Adds one learner's figures to a page.
class Gallery {
 public:
  Gallery(ReportPage& page, const Results& results, std::string learner)
      : page_(page), results_(results), learner_(std::move(learner)) {}

  void heat_map() {
    ReportTable table =
        success_table(results_, learner_, title("1a", "success in % of systems trained with one user"),
                      kUsersOfFigure1, kUsersOfFigure1);
    // A cell has room for one aside, which here is the paper's figure.
    for (std::vector<Cell>& row : table.rows) {
      for (Cell& cell : row)
        std::erase_if(cell.asides, [](const std::string& aside) { return aside.starts_with("strict"); });
    }
    add("1a", draw_heat_map(table));
  }

  void curves(const std::string& panel, const std::string& subject, const Words& systems,
              const Words& users = {}) {
    const Chart chart = learning_curves(results_, learner_, title(panel, subject), systems, users);
    if (!chart.series.empty()) add(panel, draw_curves(chart));
  }

  void group_curves(const std::string& panel, int size, const std::string& subject, const Words& users = {}) {
    curves(panel, subject,
           {fmt::format("uniform_{}", size), fmt::format("adaptive_{}", size),
            fmt::format("adaptive_{}_short", size)},
           users);
  }

  void mean_shares() {
    Bars bars{title("3a", "users drawn after the warm-up"), "% of training dialogues",
              user_labels(kFourUsers)};
    for (const char* name : {"adaptive_4", "adaptive_4_short"}) {
      const System* system = with_curves(name);
      if (!system) continue;
      bars.groups = user_labels(system->users);
      BarSeries& series = bars.series.emplace_back(BarSeries{system_label(name)});
      for (size_t user = 0; user < system->users.size(); ++user)
        add_bar(series, share_after_warm_up(*system, user));
    }
    if (with_curves("adaptive_4") == nullptr) return;
    BarSeries& paper = bars.series.emplace_back(BarSeries{"paper, where its text gives one"});
    for (const std::string& user : with_curves("adaptive_4")->users)
      paper.values.push_back(published_share(user).value_or(std::nan("")));
    add("3a", draw_bars(bars));
  }

  void shares_over_time(const std::string& panel, const std::string& name) {
    const System* system = with_curves(name);
    if (!system) return;
    Chart chart{title(panel, "users drawn by " + system_label(name)),
                "training dialogues",
                "share (%)",
                {},
                {{"warm-up ends", static_cast<double>(system->warm_up)}}};
    for (size_t user = 0; user < system->users.size(); ++user) {
      std::map<int64_t, BySeed> trained;
      for (const Run& run : system->runs) {
        for (size_t test = 0; test < system->tests_at.size(); ++test)
          trained[system->tests_at[test]].add(run.seed, run.trained[user][test]);
      }
      chart.series.push_back(step_series(user_label(system->users[user]), trained));
    }
    add(panel, draw_shares(chart));
  }

 private:
  [[nodiscard]] const System* with_curves(const std::string& name) const {
    const System* system = results_.find(learner_, name);
    return system != nullptr && !system->tests_at.empty() ? system : nullptr;
  }
  [[nodiscard]] std::string title(const std::string& panel, const std::string& subject) const {
    return fmt::format("Figure {}: {}. {}", panel, subject, learner_label(learner_));
  }
  void add(const std::string& panel, const Drawing& drawing) {
    page_.figure(fmt::format("figure-{}-{}", panel, learner_), drawing);
  }

  ReportPage& page_;
  const Results& results_;
  std::string learner_;
};

}  // namespace

Chart learning_curves(const Results& results, const std::string& learner, const std::string& title,
                      const Words& systems, const Words& users) {
  Chart chart{title, "training dialogues", "success (%)", {}};
  for (const std::string& name : systems) {
    const System* system = results.find(learner, name);
    if (system == nullptr || system->tests_at.empty()) continue;
    chart.series.push_back(curve_of(*system, system_label(name), users));
    const Mark mark{name.ends_with("_short") ? "short warm-up ends" : "warm-up ends",
                    static_cast<double>(system->warm_up)};
    if (mark.x > 0 && std::ranges::count(chart.marks, mark.x, &Mark::x) == 0) chart.marks.push_back(mark);
  }
  return chart;
}

void add_learner_figures(ReportPage& page, const Results& results, const std::string& learner) {
  Gallery gallery(page, results, learner);
  if (asks_for(results, "figure_1")) gallery.heat_map();
  if (asks_for(results, "figure_2")) {
    gallery.group_curves("2a", 4, "mean success with the four users");
    char letter = 'b';
    for (const std::string& user : kFourUsers)
      gallery.group_curves(fmt::format("2{}", letter++), 4, "success with " + user_label(user), {user});
  }
  if (asks_for(results, "figure_3")) {
    gallery.mean_shares();
    gallery.shares_over_time("3b", "adaptive_4");
    gallery.shares_over_time("3c", "adaptive_4_short");
  }
  if (asks_for(results, "figure_4")) {
    gallery.group_curves("4a", 3, "mean success with three users");
    gallery.group_curves("4b", 5, "mean success with five users");
  }
  if (asks_for(results, "figure_5")) {
    gallery.curves("5a", "the exploration term", {"uniform_4", "adaptive_4", "no_exploration"});
    gallery.curves("5b", "the bandit's variants",
                   {"uniform_4", "adaptive_4", "variant_1", "variant_2", "variant_3"});
    gallery.curves("5c", "the exploration term, short warm-up",
                   {"uniform_4", "adaptive_4_short", "no_exploration_short"});
    gallery.curves(
        "5d", "the bandit's variants, short warm-up",
        {"uniform_4", "adaptive_4_short", "variant_1_short", "variant_2_short", "variant_3_short"});
  }
  if (asks_for(results, "figure_6")) {
    const Words groups = {"uniform_4", "adaptive_4", "uniform_5", "adaptive_5", "uniform_8", "adaptive_8"};
    gallery.group_curves("6a", 8, "mean success with eight users");
    gallery.curves("6b", "four, five and eight users, each system tested with its own", groups);
    gallery.curves("6c", "the same systems, all tested with the four users that they share", groups,
                   kFourUsers);
  }
}

Drawing act_distributions(const Results& results) {
  Bars bars{"Figure 1b: the users' acts with the rule system; RNN's are those that the system heard",
            "% of the user's turns", results.acts};
  for (const std::string& role : tested(results, kUsersOfFigure1)) {
    const std::vector<int>& acts = results.users[results.user_index(role)].acts;
    const double turns = std::accumulate(acts.begin(), acts.end(), 0.0);
    if (turns == 0) continue;
    BarSeries& series = bars.series.emplace_back(BarSeries{user_label(role)});
    for (const int count : acts) series.values.push_back(100 * count / turns);
  }
  return draw_bars(bars);
}

}  // namespace throng::paper
