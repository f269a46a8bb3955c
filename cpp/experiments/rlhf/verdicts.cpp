#include "experiments/rlhf/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "experiments/rlhf/published.hpp"
#include "experiments/rlhf/report_tables.hpp"
#include "experiments/rlhf/systems.hpp"
#include "experiments/views.hpp"

namespace throng::rlhf::exam {
namespace {

/// Below this, a gain is the rounding of a mean.
constexpr double kNothing = 1e-9;

constexpr const char* kFindings[] = {"holds", "does not hold", "not shown", "not shown: equal scores",
                                     "not shown: too few dialogues"};

enum Grounds : uint8_t { kCorpus = 1, kSimulator = 2, kBoth = 3, kOtherUsers = 4, kAll = 7 };

struct Rivalry {
  const char* words;
  const char* better;
  const char* worse;
  Grounds grounds = kBoth;
};

constexpr Rivalry kRivalries[] = {
    {"RLHF beats tuning, partial annotation", "ppo_human", "m0", kAll},
    {"RLHF with noise beats tuning, partial annotation", "ppo_human_noise", "m0"},
    {"RLHF beats tuning, full annotation", "ppo_dist", "m_full"},
    {"RLHF with noise beats tuning, full annotation", "ppo_dist_noise", "m_full"},
    {"Noise helps, partial annotation", "ppo_human_noise", "ppo_human"},
    {"Noise helps, full annotation", "ppo_dist_noise", "ppo_dist"},
    {"Gaussian noise beats Gumbel, partial annotation", "ppo_human_noise", "ppo_human_gumbel"},
    {"Gaussian noise beats Gumbel, full annotation", "ppo_dist_noise", "ppo_dist_gumbel"},
    {"Online tuning hurts, partial annotation", "m0", "m0_online", kCorpus},
    {"Online tuning hurts, full annotation", "m_full", "m_full_online", kCorpus},
    {"Online tuning helps, partial annotation", "m0_online", "m0", kSimulator},
    {"Online tuning helps, full annotation", "m_full_online", "m_full", kSimulator},
    {"Online tuning hurts, partial annotation", "m0", "m0_online", kOtherUsers},
    {"DPO beats PPO, partial annotation", "dpo_human", "ppo_human"},
    {"IPO beats PPO, partial annotation", "ipo_human", "ppo_human"},
    {"DPO beats PPO, full annotation", "dpo_dist", "ppo_dist"},
    {"IPO beats PPO, full annotation", "ipo_dist", "ppo_dist"},
    {"PPO with one user hurts", "m0", "crowd_single", kCorpus},
    {"PPO with one user hurts", "m0", "crowd_single", kOtherUsers},
    {"A uniform crowd beats one user", "crowd_uniform", "crowd_single", kAll},
    {"An adaptive crowd beats one user", "crowd_adaptive", "crowd_single", kAll},
    {"An adaptive crowd beats a uniform one", "crowd_adaptive", "crowd_uniform", kAll},
    {"RLHF on the given preferences beats tuning", "ppo_file", "m0"},
    {"Noise helps, given preferences", "ppo_file_noise", "ppo_file"},
    {"DPO beats PPO, given preferences", "dpo_file", "ppo_file"},
    {"IPO beats PPO, given preferences", "ipo_file", "ppo_file"}};

const Gain* find_gain(const Scores& scores, const Claim& claim, const std::string& figure) {
  const auto found = std::ranges::find_if(scores.gains, [&](const Gain& gain) {
    return gain.better == claim.better && gain.worse == claim.worse && gain.test == claim.test &&
           gain.figure == figure;
  });
  return found == scores.gains.end() ? nullptr : &*found;
}

std::string words_for(Finding finding) { return kFindings[static_cast<int>(finding)]; }

bool has_one_seed(const Gain& gain) { return gain.estimate.by_seed.seeds.size() == 1; }

/// With both ends of its interval, since a verdict can turn on the narrower side.
Cell gain_cell(const Gain& gain) {
  const Interval interval = gain.estimate.interval();
  Cell cell(signed_number(interval.mean, 1));
  cell.asides = {fmt::format("{} to {}", signed_number(interval.low, 1), signed_number(interval.high, 1))};
  add_numbers(cell, "", interval);
  return cell;
}

std::vector<Cell> verdict_cells(const Gain& gain) {
  const Finding finding = judge(gain);
  Cell verdict(words_for(finding));
  if (has_one_seed(gain) && finding <= Finding::kDoesNotHold) verdict.asides = {"one seed"};
  return {verdict, gain_cell(gain)};
}

Cell published_gain(const Scores& scores, const Gain& gain) {
  const auto better = published(scores, gain.better, gain.test, gain.figure);
  const auto worse = published(scores, gain.worse, gain.test, gain.figure);
  if (!better || !worse) return {};
  Cell cell(signed_number(*better - *worse, 1));
  cell.numbers = {{"", *better - *worse}};
  return cell;
}

ReportTable verdict_table(const Scores& scores, bool on_corpus, const std::string& title) {
  ReportTable table{title, {"Claim", "Systems", "Verdict", "Gain", "Paper"}};
  bool one_seed = false;
  for (const Claim& claim : claims(scores)) {
    const Words figures = judged_figures(claim);
    const Gain* gain = find_gain(scores, claim, figures.front());
    if (claim.on_corpus != on_corpus || gain == nullptr) continue;
    one_seed = one_seed || has_one_seed(*gain);
    std::vector<Cell>& row = table.rows.emplace_back(verdict_cells(*gain));
    row.insert(row.begin(), {claim.words, fmt::format("{} − {}", claim.better, claim.worse)});
    row.push_back(published_gain(scores, *gain));
    if (const Gain* standard = on_corpus ? find_gain(scores, claim, figures.back()) : nullptr) {
      std::ranges::copy(verdict_cells(*standard), std::back_inserter(row));
      if (row.size() > table.header.size())
        table.header.insert(table.header.end(), {"Standardised: verdict", "Standardised: gain"});
    }
  }
  for (std::vector<Cell>& row : table.rows) row.resize(table.header.size());
  table.note =
      "A gain favours the claim where it is positive. The claim holds if the gain's 95% interval is above "
      "zero, "
      "and does not hold if it is below. Intervals are paired, and not widened for the number of claims.";
  if (one_seed)
    table.note +=
        " With one seed an interval covers the test's dialogues alone. Training noise is unmeasured, and "
        "another seed could give another verdict.";
  return table;
}

}  // namespace

std::vector<Claim> claims(const Scores& scores) {
  std::vector<Claim> all;
  const auto add = [&](Grounds grounds, const std::string& test, const std::string& ending) {
    for (const Rivalry& rivalry : kRivalries) {
      if ((rivalry.grounds & grounds) != 0)
        all.push_back({rivalry.words + ending, rivalry.better, rivalry.worse, test, grounds == kCorpus});
    }
  };
  add(kCorpus, kPolicy, "");
  for (int fold = 1; fold < kFolds; ++fold)
    all.push_back({fmt::format("In-distribution beats out-of-distribution, fold {}", fold),
                   fmt::format("m{}", fold), "m0", fold_test(fold)});
  add(kSimulator, scores.main_test(), "");
  add(kOtherUsers, kHeldOut, ": held-out users");
  return all;
}

Words judged_figures(const Claim& claim) {
  return claim.on_corpus ? Words{"combined", "standard_combined"} : Words{"success"};
}

Finding judge(const Gain& gain) {
  if (gain.units < kLeastUnits) return Finding::kTooFewDialogues;
  const Interval interval = gain.estimate.interval();
  if (std::abs(interval.low) < kNothing && std::abs(interval.high) < kNothing) return Finding::kIdentical;
  if (interval.low > kNothing) return Finding::kHolds;
  return interval.high < -kNothing ? Finding::kDoesNotHold : Finding::kNotShown;
}

ReportTable corpus_verdicts(const Scores& scores) {
  return verdict_table(scores, true,
                       "Claims on the corpus, in points of combined score: gold beliefs, UBAR's scorer");
}

ReportTable main_verdicts(const Scores& scores) {
  ReportTable table{"The paper's claims on the corpus, in points of combined score",
                    {"Claim", "Verdict", "Gain", "Paper"}};
  for (const Claim& claim : claims(scores)) {
    const Gain* gain = find_gain(scores, claim, "combined");
    if (gain == nullptr || published_gain(scores, *gain).text.empty()) continue;
    table.rows.push_back(
        {claim.words, words_for(judge(*gain)), gain_cell(*gain), published_gain(scores, *gain)});
  }
  return table;
}

ReportTable simulator_verdicts(const Scores& scores) {
  return verdict_table(scores, false,
                       "Claims against the simulator, in points of success: " +
                           condition_words(scores, scores.goal_kinds.front(), scores.hearings.front()));
}

}  // namespace throng::rlhf::exam
