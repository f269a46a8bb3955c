#include "rl/bandit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <valarray>

#include "core/error.hpp"

namespace throng {
namespace {

using Kind = Strategy::Kind;
using Values = std::valarray<double>;

constexpr std::array<std::string_view, 8> kKindNames = {
    "single", "uniform", "adaptive", "no_exploration", "variant_1", "variant_2", "variant_3", "sequential"};

Values inverse(const Values& values) {
  return values.apply([](double value) { return 1 / std::max(value, 1e-6); });
}

Values normalised(const Values& values) { return values / values.sum(); }

/// Equations 2 to 4 of the paper, and the variants of its table 10.
Values preferences(Kind kind, double tau, const Values& rate, const Values& bonus) {
  switch (kind) {
    case Kind::kNoExploration:
      return inverse(rate);
    case Kind::kVariant1:
      return inverse(rate) + bonus - tau * inverse(rate).min();
    case Kind::kVariant2:
      return normalised(inverse(rate)) + bonus - tau * normalised(inverse(rate)).min();
    case Kind::kVariant3:
      return normalised(inverse(rate - tau * rate.min())) + bonus;
    default:
      return inverse(rate + bonus - tau * rate.min());
  }
}

}  // namespace

Strategy Strategy::parse(const std::string& name, const std::vector<std::string>& users) {
  const size_t colon = name.find(':');
  const auto* const kind = std::find(kKindNames.begin(), kKindNames.end(), name.substr(0, colon));
  require(kind != kKindNames.end(), "\"{}\" is not a strategy; the strategies are {}", name,
          fmt::join(kKindNames, ", "));
  Strategy strategy{name, static_cast<Kind>(kind - kKindNames.begin()), {}};
  std::istringstream listed(colon == std::string::npos ? fmt::format("{}", fmt::join(users, "+"))
                                                       : name.substr(colon + 1));
  for (std::string user; std::getline(listed, user, '+');) {
    const auto position = static_cast<int>(std::find(users.begin(), users.end(), user) - users.begin());
    require(position < std::ssize(users), "the strategy \"{}\" names \"{}\", and the users are {}", name,
            user, fmt::join(users, ", "));
    require(std::count(strategy.users.begin(), strategy.users.end(), position) == 0,
            "the strategy \"{}\" names \"{}\" twice", name, user);
    strategy.users.push_back(position);
  }
  require(!strategy.users.empty(), "the strategy \"{}\" names no user", name);
  require(strategy.kind != Kind::kSingle || strategy.users.size() == 1,
          "the strategy \"{}\" needs one user, as in single:{}", name, users.front());
  return strategy;
}

std::vector<Strategy> read_strategies(const Settings& settings, const std::vector<std::string>& users,
                                      const char* fallback) {
  const Settings::Texts names = settings.texts("strategies", Settings::Texts{fallback});
  if (names.empty()) settings.reject("strategies", "must not be empty");
  std::vector<Strategy> strategies;
  for (const std::string& name : names) {
    if (std::count(names.begin(), names.end(), name) > 1)
      settings.reject("strategies", "has \"" + name + "\" twice");
    strategies.push_back(Strategy::parse(name, users));
  }
  return strategies;
}

BanditSettings BanditSettings::read(const Settings& settings, int64_t test_every, int64_t stage_length) {
  const auto on_a_test = [&](const char* key, int64_t fallback) {
    const int64_t dialogues = settings.integer(key, fallback, {0, 2000000000});
    if (dialogues % test_every != 0)
      settings.reject(key, fmt::format("must be a multiple of test.every, which is {}", test_every));
    return dialogues;
  };
  return {on_a_test("warm_up", test_every),
          settings.number("tau", 0.75, {0, 1}),
          settings.number("exploration", 2, {0, 1000}),
          on_a_test("reset_every", 0),
          stage_length > 0 ? 0 : settings.small_integer("patience", 3, {1, 1000000}),
          stage_length};
}

std::vector<double> bandit_distribution(Kind kind, const BanditSettings& settings,
                                        std::span<const double> success, std::span<const int64_t> played) {
  const Values rate =
      Values(success.data(), success.size()).apply([](double value) { return std::max(value, 1e-3); });
  Values counts(played.size());
  for (size_t i = 0; i < played.size(); ++i) counts[i] = static_cast<double>(std::max<int64_t>(played[i], 1));
  const Values bonus = std::sqrt(settings.exploration * std::log(counts.sum()) / counts);
  const Values weights =
      preferences(kind, settings.tau, rate, bonus).apply([](double value) { return std::max(value, 1e-12); });
  const Values distribution = normalised(weights);
  return {std::begin(distribution), std::end(distribution)};
}

Curriculum::Curriculum(Strategy strategy, const BanditSettings& settings, size_t users)
    : strategy_(std::move(strategy)), settings_(settings), probabilities_(users), played_(users) {
  spread_evenly();
}

std::vector<int> Curriculum::current_users() const {
  return strategy_.kind == Kind::kSequential ? std::vector{strategy_.users[stage_]} : strategy_.users;
}

bool Curriculum::stage_is_over(int64_t dialogues) const {
  if (strategy_.kind != Kind::kSequential || stage_ + 1 == std::ssize(strategy_.users)) return false;
  return settings_.stage_length > 0 ? dialogues >= (stage_ + 1) * settings_.stage_length
                                    : tests_without_gain_ >= settings_.patience;
}

void Curriculum::spread_evenly() {
  const std::vector<int> users = current_users();
  std::fill(probabilities_.begin(), probabilities_.end(), 0);
  for (const int user : users) probabilities_[user] = 1.0 / static_cast<double>(users.size());
}

void Curriculum::adapt(std::span<const double> success) {
  std::vector<double> rates;
  std::vector<int64_t> counts;
  for (const int user : strategy_.users) {
    rates.push_back(success[user]);
    counts.push_back(played_[user]);
  }
  const std::vector<double> distribution = bandit_distribution(strategy_.kind, settings_, rates, counts);
  for (size_t i = 0; i < distribution.size(); ++i) probabilities_[strategy_.users[i]] = distribution[i];
}

Curriculum::Verdict Curriculum::observe(int64_t dialogues, std::span<const double> success,
                                        std::span<const int64_t> played) {
  // Sums of equal counts can differ in their last bits, and must still tie.
  constexpr double kTie = 1e-12;
  for (size_t user = 0; user < played_.size(); ++user) played_[user] += played[user];
  double score = 0;
  for (const int user : current_users()) score += success[user];
  Verdict verdict{.is_best = score > best_score_ - kTie};
  tests_without_gain_ = score > best_score_ + kTie ? 0 : tests_without_gain_ + 1;
  if (verdict.is_best) {
    best_score_ = score;
    best_at_ = dialogues;
  }

  if (strategy_.is_bandit() && dialogues >= settings_.warm_up) {
    adapt(success);
    verdict.reset = settings_.reset_every > 0 && dialogues % settings_.reset_every == 0;
  }
  if (stage_is_over(dialogues)) {
    ++stage_;
    best_score_ = -1;
    verdict.reset = verdict.moved_on = true;
    spread_evenly();
  }
  if (verdict.reset) {
    reset_at_ = dialogues;
    std::fill(played_.begin(), played_.end(), 0);
  }
  return verdict;
}

Json Curriculum::state() const {
  return {{"probabilities", probabilities_},
          {"played", played_},
          {"best_score", best_score_},
          {"best_at", best_at_},
          {"reset_at", reset_at_},
          {"stage", stage_},
          {"tests_without_gain", tests_without_gain_}};
}

void Curriculum::restore(const Json& state) {
  state.at("probabilities").get_to(probabilities_);
  state.at("played").get_to(played_);
  state.at("best_score").get_to(best_score_);
  state.at("best_at").get_to(best_at_);
  state.at("reset_at").get_to(reset_at_);
  state.at("stage").get_to(stage_);
  state.at("tests_without_gain").get_to(tests_without_gain_);
}

}  // namespace throng
