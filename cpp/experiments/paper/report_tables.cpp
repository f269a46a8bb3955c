#include "experiments/paper/report_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "experiments/paper/published.hpp"
#include "experiments/paper/report_scores.hpp"
#include "experiments/views.hpp"

namespace throng::paper {
namespace {

/// A column for the mean over some users, and perhaps another for their spread.
struct Summary {
  std::string name;
  Words users;
  bool with_spread = true;
};

struct Layout {
  std::string number;
  std::string subject;
  Words systems;
  Words users;
  std::vector<Summary> summaries;
};

std::vector<Layout> layouts() {
  const Words table_11_users = {"agen_t", "agen_r", "agen_g", "rnn_t", "rnn_r", "rnn", "gpt", "gpt_il"};
  return {{"2",
           "MUST with AgenT, AgenR, RNNT and GPT",
           {"agen_t", "agen_r", "rnn_t", "gpt", "gpt_il", "uniform_4", "adaptive_4", "adaptive_4_short",
            "rule", "random"},
           kSevenUsers,
           {{"Unseen", kUnseenUsers}, {"All", kSevenUsers}}},
          {"7",
           "continual RL, one user after another",
           {"crl_1_1", "crl_1_2", "crl_1_3", "crl_1_4", "crl_2_1", "crl_2_2", "crl_2_3", "crl_2_4"},
           kFourUsers,
           {{"All", kFourUsers, false}}},
          {"8",
           "MUST with AgenT, AgenR, RNNT, RNNR and GPT",
           {"agen_t", "agen_r", "rnn_t", "rnn_r", "gpt", "uniform_5", "adaptive_5", "adaptive_5_short"},
           {"agen_t", "agen_r", "rnn_t", "rnn_r", "gpt", "agen_g", "rnn"},
           {{"Unseen", {"agen_g", "rnn"}}, {"All", kSevenUsers}}},
          {"9",
           "MUST with AgenT, RNNT and GPT",
           {"agen_t", "rnn_t", "gpt", "uniform_3", "adaptive_3", "adaptive_3_short"},
           {"agen_t", "rnn_t", "gpt", "agen_r", "agen_g", "rnn_r", "rnn"},
           {{"Unseen", {"agen_r", "agen_g", "rnn_r", "rnn"}}, {"All", kSevenUsers}}},
          {"11",
           "systems trained with the RNN users and with GPT-RNN",
           {"rnn_t", "rnn_r", "rnn", "gpt_rnn"},
           table_11_users,
           {{"All", table_11_users}}}};
}

/// As in the paper, the mean square is over all the values, not one fewer.
double standard_deviation(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size()));
}

Cell rate_cell(const Results& results, const System& system, const Words& users) {
  return beside_paper(success_cell(final_rate(results, system, users),
                                   final_rate(results, system, users, &Counts::strict_successes)),
                      published_success(system.name, users));
}

Cell spread_cell(const Results& results, const System& system, const Words& users) {
  std::vector<std::vector<double>> rates(system.runs.size());
  for (const std::string& user : users) {
    const BySeed own = final_rate(results, system, {user});
    for (size_t seed = 0; seed < rates.size(); ++seed) rates[seed].push_back(own.values[seed]);
  }
  BySeed spreads;
  for (size_t seed = 0; seed < rates.size(); ++seed)
    spreads.add(system.runs[seed].seed, standard_deviation(rates[seed]));
  const std::vector<double> published = published_successes(system.name, users);
  return beside_paper(mean_cell(spreads, 1),
                      published.empty() ? std::nullopt : std::optional(standard_deviation(published)));
}

ReportTable table_of(const Results& results, const std::string& learner, const std::string& title,
                     Layout layout) {
  const Words users = tested(results, layout.users);
  std::erase_if(layout.summaries,
                [&](const Summary& summary) { return tested(results, summary.users) != summary.users; });
  ReportTable table{title, {"System"}};
  for (const std::string& user : users) table.header.push_back(user_label(user));
  for (const Summary& summary : layout.summaries) {
    table.header.push_back(summary.name + ": mean");
    if (summary.with_spread) table.header.push_back(summary.name + ": SD");
  }
  for (const std::string& name : layout.systems) {
    const System* system = results.find(learner, name);
    if (!system) continue;
    std::vector<Cell>& row = table.rows.emplace_back(1, system_label(name));
    if (name.starts_with("crl_") && !system->users.empty())
      row.front().text += ": " + user_label(system->users.back());
    for (const std::string& user : users) row.push_back(rate_cell(results, *system, {user}));
    for (const Summary& summary : layout.summaries) {
      row.push_back(rate_cell(results, *system, summary.users));
      if (summary.with_spread) row.push_back(spread_cell(results, *system, summary.users));
    }
    if (table.note.empty()) table.note = "Success in %, " + interval_words(system->runs.size()) + '.';
  }
  for (const Summary& summary : layout.summaries) {
    if (summary.name == "Unseen")
      table.note += " Unseen by MUST: " + join(user_labels(summary.users), ", ") + '.';
  }
  if (std::ranges::any_of(layout.summaries, &Summary::with_spread))
    table.note += " SD is a run's standard deviation over users.";
  return table;
}

}  // namespace

ReportTable success_table(const Results& results, const std::string& learner, const std::string& title,
                          const Words& systems, const Words& users) {
  return table_of(results, learner, title, {"", "", systems, users, {}});
}

void add_learner_tables(ReportPage& page, const Results& results, const std::string& learner) {
  for (const Layout& layout : layouts()) {
    if (!asks_for(results, "table_" + layout.number)) continue;
    const std::string title =
        fmt::format("Table {}: {}. {}", layout.number, layout.subject, learner_label(learner));
    page.table(fmt::format("table-{}-{}", layout.number, learner), table_of(results, learner, title, layout));
  }
}

ReportTable systems_table(const Results& results, const std::string& learner) {
  const Words users = tested(results, kSevenUsers);
  ReportTable table{"Every system. " + learner_label(learner),
                    {"System", "Success", "Strict success", "Turns", "Warm-up", "Dialogues to converge",
                     "Never converged"}};
  table.note = fmt::format("Means over {}. A run that never converged counts as taking all its dialogues.",
                           join(user_labels(users), ", "));
  for (const System& system : results.systems) {
    if (results.find(learner, system.name) != &system) continue;
    BySeed turns = final_rate(results, system, users, &Counts::turns);
    turns.trials = 0;
    for (double& percent : turns.values) percent /= 100;
    const bool converges = !system.tests_at.empty() && !system.name.starts_with("crl_");
    table.rows.push_back(
        {system_label(system.name), mean_cell(final_rate(results, system, users)),
         mean_cell(final_rate(results, system, users, &Counts::strict_successes)), mean_cell(turns, 2),
         system.warm_up > 0 ? std::to_string(system.warm_up) : "",
         converges ? mean_cell(dialogues_to_converge(system), 0) : Cell(),
         converges ? fmt::format("{} of {}", runs_never_converged(system), system.runs.size()) : ""});
  }
  return table;
}

ReportTable language_table(const Results& results) {
  const auto figures = [](const Language& language) {
    return std::array{language.length, static_cast<double>(language.vocabulary), language.dist_1,
                      language.dist_2, language.ent_4};
  };
  constexpr std::array kDecimals = {2, 0, 2, 2, 2};
  ReportTable table{"Table 12: the users' language",
                    {"User", "Length", "Vocabulary", "DIST-1 (%)", "DIST-2 (%)", "ENT-4"}};
  for (const User& user : results.users) {
    if (user.language.empty()) continue;
    const std::optional<Language> published = published_language(user.role);
    std::vector<Cell>& row = table.rows.emplace_back(1, user_label(user.role));
    for (size_t column = 0; column < kDecimals.size(); ++column) {
      BySeed sets;
      for (const Language& language : user.language)
        sets.add(std::ssize(sets.seeds), figures(language)[column]);
      row.push_back(beside_paper(mean_cell(sets, kDecimals[column]),
                                 published ? std::optional(figures(*published)[column]) : std::nullopt,
                                 kDecimals[column]));
    }
    table.note = fmt::format(
        "The mean ± 95% interval over {} × {} dialogues with the rule system. All but length change with "
        "the number of dialogues, which the paper does not state for this table.",
        user.language.size(), results.language_dialogues);
  }
  return table;
}

}  // namespace throng::paper
