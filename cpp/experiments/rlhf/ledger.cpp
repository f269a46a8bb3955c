#include "experiments/rlhf/ledger.hpp"

#include <algorithm>

#include "experiments/rlhf/verdicts.hpp"

namespace throng::rlhf::exam {
namespace {

using Figure = std::map<int64_t, Resampled>;

/// `first` and `weight` times `second`, for the seeds that both have.
Figure sum_of(Figure first, const Figure& second, double weight) {
  std::erase_if(first, [&](const auto& seed) { return !second.contains(seed.first); });
  for (auto& [seed, figure] : first) figure.add(second.at(seed), weight);
  return first;
}

/// `trials` is zero unless the figure is a rate.
Estimate estimate_of(const Figure& figure, int trials) {
  Estimate estimate{{.trials = trials}, {}};
  Resampled mean;
  for (const auto& [seed, own] : figure) {
    estimate.by_seed.add(seed, own.whole);
    mean.add(own, 1.0 / static_cast<double>(figure.size()));
  }
  estimate.bootstrap = mean.interval();
  estimate.bootstrap.mean = mean_of(estimate.by_seed.values);
  return estimate;
}

bool is_rate(const std::string& figure) {
  return figure.ends_with("match") || figure.ends_with("success") || figure == "complete";
}

}  // namespace

void Ledger::add(const std::string& system, const std::string& test, int64_t seed, const Records& records) {
  const int runs = records.goals.empty() ? 0 : records.goals.front().dialogues;
  Entry& entry = entries_[{system, test}];
  entry.score = {system, test, records.units(), runs, 0, records.inputs};
  for (auto& [name, figure] : records.figures()) entry.figures[name][seed] = std::move(figure);
  if (records.turns > 0) entry.well_formed.push_back(records.well_formed_percent());
}

Ledger::Entry Ledger::group(const std::string& system, const std::string& test, const Words& users) const {
  Entry mean;
  Figure success;
  for (const std::string& user : users) {
    const auto found = entries_.find({system, user_test(user)});
    if (found == entries_.end()) return {};
    const Figure& own = found->second.figures.at("success");
    if (&user == &users.front()) {
      for (const auto& [seed, figure] : own) success[seed] = {};
    }
    success = sum_of(success, own, 1.0 / static_cast<double>(users.size()));
    mean.score = found->second.score;
  }
  mean.score.test = test;
  if (!success.empty()) mean.figures["success"] = success;
  return mean;
}

Scores Ledger::scores() const {
  std::map<Key, Entry> entries = entries_;
  for (const auto& [key, entry] : entries_) {
    for (const auto& [test, users] : {std::pair(kCrowd, heading_.users), {kHeldOut, heading_.held_out}}) {
      if (!users.empty() && key.second == user_test(users.front()))
        entries[{key.first, test}] = group(key.first, test, users);
    }
  }
  Scores scores = heading_;
  for (const auto& [key, entry] : entries) {
    if (entry.figures.empty()) continue;
    Score& score = scores.scores.emplace_back(entry.score);
    if (!entry.well_formed.empty()) score.well_formed = mean_of(entry.well_formed);
    for (const auto& [name, figure] : entry.figures)
      score.figures[name] = estimate_of(figure, is_rate(name) ? score.units : 0);
  }
  for (const Claim& claim : claims(scores)) {
    Entry& better = entries[{claim.better, claim.test}];
    Entry& worse = entries[{claim.worse, claim.test}];
    for (const std::string& name : judged_figures(claim)) {
      const Figure gains = sum_of(better.figures[name], worse.figures[name], -1);
      if (!gains.empty())
        scores.gains.push_back(
            {claim.better, claim.worse, claim.test, name, better.score.units, estimate_of(gains, 0)});
    }
  }
  return scores;
}

}  // namespace throng::rlhf::exam
