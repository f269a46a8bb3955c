#include "experiments/paper/report_scores.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"

namespace throng::paper {
namespace {

using Labels = std::map<std::string, std::string>;

const Labels kUserLabels = {{"agen_t", "AgenT"},      {"agen_r", "AgenR"},       {"agen_g", "AgenG"},
                            {"rnn_t", "RNNT"},        {"rnn_r", "RNNR"},         {"rnn", "RNN"},
                            {"gpt", "GPT"},           {"gpt_il", "GPT_IL"},      {"gpt_rnn", "GPT-RNN"},
                            {"gpt_at", "GPT_AT"},     {"gpt_ar", "GPT_AR"},      {"gpt_ag", "GPT_AG"},
                            {"gpt_rand", "GPT_rand"}, {"gpt_paper", "GPT_paper"}};

const Labels kSystemLabels = {
    {"rule", "rule system"},     {"random", "random policy"},  {"gpt_il", "merging"},
    {"uniform_4", "uniform"},    {"adaptive_4", "adaptive"},   {"no_exploration", "no exploration"},
    {"variant_1", "adaptive-I"}, {"variant_2", "adaptive-II"}, {"variant_3", "adaptive-III"}};

const Labels kLearnerLabels = {{"default", "Default learner"},
                               {"authors_plain", "Authors' learner, plain reward"},
                               {"authors_shaped", "Authors' learner, shaped reward"}};

std::string label_in(const Labels& labels, const std::string& name) {
  return labels.contains(name) ? labels.at(name) : name;
}

}  // namespace

std::string user_label(const std::string& role) { return label_in(kUserLabels, role); }
std::string learner_label(const std::string& learner) { return label_in(kLearnerLabels, learner); }

Words user_labels(const Words& roles) {
  Words labels;
  for (const std::string& role : roles) labels.push_back(user_label(role));
  return labels;
}

std::string system_label(const std::string& name) {
  if (kSystemLabels.contains(name)) return kSystemLabels.at(name);
  if (kUserLabels.contains(name)) return "Sys-" + user_label(name);
  const size_t split = name.rfind('_');
  if (split == std::string::npos) return name;
  const std::string start = name.substr(0, split);
  const std::string end = name.substr(split + 1);
  if (end == "short") return system_label(start) + ", short warm-up";
  if (start.starts_with("crl_")) return fmt::format("CRL case {}, stage {}", start.substr(4), end);
  return fmt::format("{}, {} users", start, end);
}

Words tested(const Results& results, const Words& roles) {
  Words present = roles;
  std::erase_if(present, [&](const std::string& role) { return results.user_index(role) < 0; });
  return present;
}

Words all_users(const Results& results) {
  Words roles;
  for (const User& user : results.users) roles.push_back(user.role);
  return roles;
}

bool asks_for(const Results& results, const std::string& item) {
  return std::ranges::count(results.items, item) > 0;
}

BySeed final_rate(const Results& results, const System& system, const Words& users, int Counts::*count) {
  require(!users.empty() && tested(results, users) == users,
          "the results lack tests of {} with the users that it needs", system.name);
  BySeed rates;
  for (const Run& run : system.runs) {
    std::vector<double> percents;
    rates.trials = 0;
    for (const std::string& user : users) {
      const Counts& counts = run.final[results.user_index(user)];
      percents.push_back(100.0 * counts.*count / counts.dialogues);
      rates.trials += counts.dialogues;
    }
    rates.add(run.seed, mean_of(percents));
  }
  return rates;
}

BySeed dialogues_to_converge(const System& system) {
  BySeed times;
  for (const Run& run : system.runs)
    times.add(run.seed, run.converged_at > 0 ? run.converged_at : system.tests_at.back());
  return times;
}

int runs_never_converged(const System& system) {
  return static_cast<int>(std::ranges::count(system.runs, 0, &Run::converged_at));
}

}  // namespace throng::paper
