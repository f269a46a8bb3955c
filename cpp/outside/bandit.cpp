#include "outside/bandit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"

namespace throng::outside {
namespace {

constexpr int kFormat = 1;
constexpr int64_t kMostPlayed = int64_t{1} << 40;

Curriculum curriculum_of(const std::vector<std::string>& users, const std::string& strategy,
                         const std::vector<std::string>& assignments) {
  require(!users.empty(), "a bandit needs at least one user");
  Settings settings = Settings::parse("", "the bandit's settings");
  for (const std::string& assignment : assignments) settings.assign(assignment);
  const BanditSettings read = BanditSettings::read(settings, 1);
  settings.reject_unknown_keys();
  return {Strategy::parse(strategy, users), read, users.size()};
}

}  // namespace

Bandit::Bandit(const std::vector<std::string>& users, const std::string& strategy,
               const std::vector<std::string>& settings)
    : users_(users), strategy_(strategy), curriculum_(curriculum_of(users, strategy, settings)) {}

Curriculum::Verdict Bandit::observe(std::vector<double> success, const std::vector<int64_t>& played) {
  require(success.size() == users_.size() && played.size() == users_.size(),
          "there are {} users, {} success rates and {} counts", users_.size(), success.size(), played.size());
  require(std::ranges::all_of(success, [](double rate) { return rate >= 0 && rate <= 100; }),
          "success rates are percentages, not {}", fmt::join(success, ", "));
  require(std::ranges::min(played) >= 0 && std::ranges::max(played) <= kMostPlayed,
          "counts of dialogues must be from 0 to {}, not {}", kMostPlayed, fmt::join(played, ", "));
  for (double& rate : success) rate /= 100;
  dialogues_ += std::reduce(played.begin(), played.end());
  return curriculum_.observe(dialogues_, success, played);
}

std::string Bandit::state() const {
  return Json{{"format", kFormat},
              {"users", users_},
              {"strategy", strategy_},
              {"dialogues", dialogues_},
              {"curriculum", curriculum_.state()}}
      .dump();
}

void Bandit::restore(const std::string& state) {
  const Json stored = parse_json(state, "the bandit's state");
  try {
    require(
        stored.at("format") == kFormat && stored.at("users") == users_ && stored.at("strategy") == strategy_,
        "the state is that of another bandit: format {}, users {}, strategy {}", stored.at("format").dump(),
        stored.at("users").dump(), stored.at("strategy").dump());
    const Json& inner = stored.at("curriculum");
    require(inner.at("probabilities").size() == users_.size() && inner.at("played").size() == users_.size() &&
                inner.at("stage").get<size_t>() < Strategy::parse(strategy_, users_).users.size(),
            "the bandit's state is damaged: it does not fit its users");
    Curriculum restored = curriculum_;
    restored.restore(inner);
    stored.at("dialogues").get_to(dialogues_);
    curriculum_ = restored;
  } catch (const Json::exception& error) {
    fail("the bandit's state is damaged: {}", error.what());
  }
}

}  // namespace throng::outside
