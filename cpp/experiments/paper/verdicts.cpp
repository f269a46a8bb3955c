#include "experiments/paper/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "experiments/paper/published.hpp"
#include "experiments/paper/report_scores.hpp"
#include "experiments/views.hpp"

namespace throng::paper {
namespace {

/// Below this, a gain is the rounding of a mean.
constexpr double kNothing = 1e-9;

constexpr const char* kFindings[] = {"holds",     "reversed",      "undecided",
                                     "identical", "too few seeds", "too few converged"};

std::string published_gain(std::optional<double> better, std::optional<double> worse) {
  return better && worse ? signed_number(*better - *worse, 2) : "";
}

Verdict in_points(const std::string& claim, const BySeed& gains, const std::string& paper,
                  const std::string& remark) {
  return {claim, gains, false, judge(gains), paper, remark};
}

std::string against(const BySeed& first, const BySeed& second) {
  return fmt::format("{:.1f} against {:.1f}", mean_of(first.values), mean_of(second.values));
}

/// Gathers one learner's verdicts.
class Jury {
 public:
  Jury(const Results& results, std::string learner) : results_(results), learner_(std::move(learner)) {}

  void more_successful(const std::string& claim, const std::string& better, const std::string& worse,
                       const std::string& paper = "") {
    const Words users = tested(results_, kSevenUsers);
    if (find(better) == nullptr || find(worse) == nullptr) return;
    const BySeed first = final_rate(results_, *find(better), users);
    const BySeed second = final_rate(results_, *find(worse), users);
    const std::string gain =
        published_gain(published_success(better, users), published_success(worse, users));
    verdicts_.push_back(in_points(claim, paired_differences(first, second), gain.empty() ? paper : gain,
                                  against(first, second)));
  }

  /// The rival is whichever of the four single-user systems does best on this same measure.
  void beats_single_users(const std::string& claim, const std::string& must, const Words& wanted,
                          int Counts::*count = &Counts::successes) {
    const Words users = tested(results_, wanted);
    const auto was_run = [&](const std::string& name) { return find(name) != nullptr; };
    if (users.empty() || !was_run(must) || !std::ranges::all_of(kFourUsers, was_run)) return;
    const auto rate = [&](const std::string& name) {
      return final_rate(results_, *find(name), users, count);
    };
    const auto published = [&](const std::string& name) { return published_success(name, users); };
    const std::string rival =
        std::ranges::max(kFourUsers, {}, [&](const std::string& name) { return mean_of(rate(name).values); });
    const std::string paper =
        published_gain(published(must), published(std::ranges::max(kFourUsers, {}, published)));
    verdicts_.push_back(in_points(claim, paired_differences(rate(must), rate(rival)),
                                  count == &Counts::successes ? paper : "",
                                  against(rate(must), rate(rival)) + " for " + system_label(rival)));
  }

  void converges_sooner(const std::string& claim, const std::string& faster, const std::string& slower,
                        const std::string& paper = "") {
    const System* first = find(faster);
    const System* second = find(slower);
    if (first == nullptr || second == nullptr || first->tests_at.empty() || second->tests_at.empty()) return;
    const BySeed own = dialogues_to_converge(*first);
    const BySeed other = dialogues_to_converge(*second);
    const BySeed gains = paired_differences(other, own);
    Verdict verdict{claim, gains,
                    true,  judge(gains),
                    paper, fmt::format("{:.0f} against {:.0f}", mean_of(own.values), mean_of(other.values))};
    const int own_never = runs_never_converged(*first);
    const int other_never = runs_never_converged(*second);
    if (own_never + other_never > 0)
      verdict.remark += fmt::format("; runs that never converged: {} and {}", own_never, other_never);
    if (2 * own_never > std::ssize(first->runs) || 2 * other_never > std::ssize(second->runs))
      verdict.finding = Finding::kTooFewConverged;
    const auto early = std::ranges::count_if(first->runs, [&](const Run& run) {
      return run.converged_at > 0 && run.converged_at <= first->warm_up;
    });
    if (early > 0)
      verdict.remark += fmt::format("; {} converged within the warm-up of {}", early, first->warm_up);
    verdicts_.push_back(verdict);
  }

  /// What each of the first three users loses between the end of its own stage and the end of the last.
  void forgets(int order) {
    const auto stage = [&](size_t number) { return fmt::format("crl_{}_{}", order, number); };
    const System* last = find(stage(4));
    if (last == nullptr || last->users.size() != 4) return;
    const Words earlier(last->users.begin(), last->users.end() - 1);
    const BySeed at_the_end = final_rate(results_, *last, earlier);
    BySeed at_the_time = at_the_end;
    std::ranges::fill(at_the_time.values, 0);
    double published = 0;
    for (size_t i = 0; i < earlier.size(); ++i) {
      if (find(stage(i + 1)) == nullptr) return;
      const BySeed rate = final_rate(results_, *find(stage(i + 1)), {earlier[i]});
      if (rate.seeds != at_the_end.seeds) return;
      for (size_t seed = 0; seed < rate.seeds.size(); ++seed)
        at_the_time.values[seed] += rate.values[seed] / 3;
      published += published_success(stage(i + 1), {earlier[i]}).value_or(0) / 3;
    }
    verdicts_.push_back(in_points(fmt::format("CRL forgets earlier users (case {})", order),
                                  paired_differences(at_the_time, at_the_end),
                                  published_gain(published, published_success(stage(4), earlier)),
                                  fmt::format("{:.1f} after their own stages, {:.1f} at the end",
                                              mean_of(at_the_time.values), mean_of(at_the_end.values))));
  }

  /// With the paper's warm-up, for which `says` is what the paper reports, and then with the short one.
  void bandit_against(const std::string& bandit, const std::string& rival, const std::string& says_of_success,
                      const std::string& says_of_speed) {
    const std::string rival_label = system_label(rival.starts_with("uniform") ? "uniform_4" : rival);
    const std::string group = bandit == "adaptive_4" ? "" : fmt::format(", {} users", bandit.back());
    for (const bool is_short : {false, true}) {
      const std::string ending = rival_label + group + (is_short ? ", short warm-up" : "");
      const std::string first = is_short ? bandit + "_short" : bandit;
      const std::string second = is_short && !rival.starts_with("uniform") ? rival + "_short" : rival;
      more_successful("Adaptive beats " + ending, first, second, is_short ? "" : says_of_success);
      converges_sooner("Adaptive converges before " + ending, first, second, is_short ? "" : says_of_speed);
    }
  }

  [[nodiscard]] const std::vector<Verdict>& verdicts() const { return verdicts_; }

 private:
  [[nodiscard]] const System* find(const std::string& name) const { return results_.find(learner_, name); }

  const Results& results_;
  std::string learner_;
  std::vector<Verdict> verdicts_;
};

Cell gain_cell(const Verdict& verdict) {
  return difference_cell(verdict.gains.interval(), verdict.in_dialogues ? 0 : 2);
}

std::string words_for(Finding finding) { return kFindings[static_cast<int>(finding)]; }

std::string how_to_read(const Results& results, const std::vector<Verdict>& verdicts) {
  size_t seeds = verdicts.empty() ? 0 : verdicts.front().gains.seeds.size();
  for (const Verdict& verdict : verdicts) seeds = std::min(seeds, verdict.gains.seeds.size());
  std::string note = fmt::format(
      "A gain is positive where it favours the claim: points of mean success with {}, or training "
      "dialogues saved. It is the mean of {} paired by seed, ± its 95% interval, which is not widened for "
      "the number of claims. A claim holds, or is reversed, if that interval excludes zero and there are "
      "at least {} seeds.",
      join(user_labels(tested(results, kSevenUsers)), ", "),
      seeds == 1 ? "one difference" : fmt::format("{} differences", seeds), kLeastSeeds);
  if (std::ranges::any_of(verdicts, &Verdict::in_dialogues)) {
    note +=
        " A run converges on its own final success, however low. One that never does counts as taking all "
        "its dialogues, and if most never do there is no verdict. In the shipped configs, as in the "
        "released program, the authors' learner has its replay and exploration reset under a bandit, and "
        "not under uniform sampling.";
  }
  return note;
}

}  // namespace

Finding judge(const BySeed& gains) {
  if (gains.values.size() < kLeastSeeds) return Finding::kTooFewSeeds;
  if (std::ranges::all_of(gains.values, [](double gain) { return std::abs(gain) < kNothing; }))
    return Finding::kIdentical;
  const Interval interval = gains.interval();
  if (interval.low > 0) return Finding::kHolds;
  return interval.high < 0 ? Finding::kReversed : Finding::kUndecided;
}

std::vector<Verdict> main_verdicts(const Results& results, const std::string& learner) {
  Jury jury(results, learner);
  jury.beats_single_users("Adaptive beats the best single user", "adaptive_4", kSevenUsers);
  jury.beats_single_users("The same, on the unseen users", "adaptive_4", kUnseenUsers);
  jury.beats_single_users("The same, in strict success", "adaptive_4", kSevenUsers,
                          &Counts::strict_successes);
  jury.beats_single_users("Uniform beats the best single user", "uniform_4", kSevenUsers);
  jury.bandit_against("adaptive_4", "uniform_4", "", "sooner");
  jury.more_successful("Adaptive beats merging", "adaptive_4", "gpt_il");
  jury.forgets(1);
  jury.forgets(2);
  jury.more_successful("Four users beat three", "adaptive_4", "adaptive_3");
  jury.more_successful("Five users beat four", "adaptive_5", "adaptive_4");
  jury.more_successful("Eight users beat four", "adaptive_8", "adaptive_4", "better");
  return jury.verdicts();
}

std::vector<Verdict> bandit_verdicts(const Results& results, const std::string& learner) {
  Jury jury(results, learner);
  for (const char* size : {"3", "5", "8"})
    jury.bandit_against(fmt::format("adaptive_{}", size), fmt::format("uniform_{}", size), "", "sooner");
  jury.bandit_against("adaptive_4", "no_exploration", "better", "sooner");
  jury.bandit_against("adaptive_4", "variant_1", "", "sooner");
  jury.bandit_against("adaptive_4", "variant_2", "", "level");
  jury.bandit_against("adaptive_4", "variant_3", "", "level");
  return jury.verdicts();
}

std::vector<Verdict> target_verdicts(const Results& results) {
  const System* must = results.find("default", "adaptive_4");
  if (must == nullptr || tested(results, kSevenUsers) != kSevenUsers) return {};
  const BySeed success = final_rate(results, *must, kSevenUsers);
  BySeed published = success;
  std::ranges::fill(published.values, *published_success("adaptive_4", kSevenUsers));
  std::vector<Verdict> verdicts = {in_points("Its success is above the paper's best",
                                             paired_differences(success, published), "",
                                             against(success, published))};
  if (const System* rule = results.find("default", "rule")) {
    const BySeed own = final_rate(results, *must, kSevenUsers, &Counts::strict_successes);
    const BySeed rules = final_rate(results, *rule, kSevenUsers, &Counts::strict_successes);
    verdicts.push_back(in_points("Its strict success is no lower than the rule system's",
                                 paired_differences(own, rules), "", against(own, rules)));
  }
  return verdicts;
}

ReportTable verdict_table(const Results& results, const std::string& title,
                          const std::vector<Verdict>& verdicts) {
  ReportTable table{
      title, {"Claim", "Verdict", "Gain", "Paper", "Measured"}, {}, how_to_read(results, verdicts)};
  for (const Verdict& verdict : verdicts)
    table.rows.push_back(
        {verdict.claim, words_for(verdict.finding), gain_cell(verdict), verdict.paper, verdict.remark});
  if (std::ranges::all_of(verdicts, [](const Verdict& verdict) { return verdict.paper.empty(); })) {
    constexpr int kPaper = 3;
    table.header.erase(table.header.begin() + kPaper);
    for (std::vector<Cell>& row : table.rows) row.erase(row.begin() + kPaper);
  }
  return table;
}

ReportTable verdict_overview(const Results& results) {
  ReportTable table{"The paper's claims, for each learner", {"Claim", "Paper"}};
  std::vector<Verdict> all;
  for (const std::string& learner : results.learners) {
    const size_t column = table.header.size();
    table.header.push_back(learner_label(learner));
    for (const Verdict& verdict : main_verdicts(results, learner)) {
      auto row =
          std::ranges::find(table.rows, verdict.claim, [](const auto& cells) { return cells.front().text; });
      if (row == table.rows.end()) row = table.rows.insert(row, {verdict.claim, verdict.paper});
      row->resize(2 + results.learners.size());
      Cell& cell = (*row)[column] = words_for(verdict.finding);
      all.push_back(verdict);
      if (verdict.finding == Finding::kTooFewConverged) continue;
      cell.asides = {gain_cell(verdict).text};
      add_numbers(cell, "gain", verdict.gains.interval());
    }
  }
  table.note = how_to_read(results, all);
  return table;
}

}  // namespace throng::paper
