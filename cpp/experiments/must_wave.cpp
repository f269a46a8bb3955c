#include "experiments/must_wave.hpp"

#include <nlohmann/json.hpp>

namespace throng {

std::vector<RunSpec> specs_of(const MustConfig& config, Range runs) {
  std::vector<RunSpec> specs;
  specs.reserve(runs.count);
  for (int run = runs.first; run < runs.first + runs.count; ++run)
    specs.push_back({config.strategy_of(run), config.bandit, config.seed_of(run),
                     config.learner.shaped_reward, true, config.learner});
  return specs;
}

MustWave::MustWave(Environment& environment, const MustConfig& config, const Cast& cast, Range runs)
    : MustWave(environment, config, cast, specs_of(config, runs)) {}

MustWave::MustWave(Environment& environment, const MustConfig& config, const Cast& cast,
                   std::vector<RunSpec> specs)
    : Wave(environment, cast, config, std::move(specs)), config_(config) {}

Json MustWave::identity(int run) const {
  return {{"strategy", spec(run).strategy.name}, {"seed", spec(run).seed}};
}

Json MustWave::scores(std::span<const Tally> tallies) const {
  Json scores;
  for (size_t user = 0; user < config_.users.size(); ++user) {
    const Score score = Score::of(tallies[user]);
    scores["success"][config_.users[user]] = score.success;
    scores["strict_success"][config_.users[user]] = score.strict_success;
    scores["turns"][config_.users[user]] = score.turns;
  }
  return scores;
}

Json MustWave::metrics(const TestRecord& record) const {
  Json line = identity(record.run);
  line["dialogues"] = dialogues_played();
  line.update(scores(record.tested));
  for (size_t user = 0; user < config_.users.size(); ++user) {
    line["trained_with"][config_.users[user]] = record.trained[user].dialogues;
    line["probabilities"][config_.users[user]] = curriculum(record.run).probabilities()[user];
  }
  line.update({{"updates", record.optimizer.adam.steps},
               {"loss", record.optimizer.loss},
               {"gradient_norm", record.optimizer.adam.gradient_norm}});
  return line;
}

Json MustWave::final_test() {
  const auto kept =
      population().test(Population::Weights::kKept, Stream::kFinalTest, 0, config_.final_dialogues);
  const auto last =
      population().test(Population::Weights::kLatest, Stream::kFinalTest, 0, config_.final_dialogues);
  Json entries = Json::array();
  for (int run = 0; run < size(); ++run) {
    const size_t first = run * config_.users.size();
    Json& entry = entries.emplace_back(identity(run));
    entry.update({{"best_at", curriculum(run).best_at()},
                  {"best", scores(std::span(kept).subspan(first))},
                  {"last", scores(std::span(last).subspan(first))}});
    for (size_t user = 0; user < config_.users.size(); ++user) {
      const Score score = Score::of(kept[first + user]);
      for (int ending = index_of(Ending::kUnsatisfied); ending < kEndings; ++ending)
        entry["best"]["failures"][config_.users[user]][kEndingNames[ending]] = score.failures[ending];
    }
  }
  return entries;
}

}  // namespace throng
