#include "experiments/must_wave.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace throng {
namespace {

std::vector<Curriculum> curricula_for(const MustConfig& config, Range runs) {
  std::vector<Curriculum> curricula;
  curricula.reserve(runs.count);
  for (int run = 0; run < runs.count; ++run)
    curricula.emplace_back(config.strategy_of(runs.first + run), config.bandit, config.users.size());
  return curricula;
}

template <class T>
Json by_user(const Words& users, const std::vector<T>& values) {
  Json object = Json::object();
  for (size_t user = 0; user < users.size(); ++user) object[users[user]] = values[user];
  return object;
}

}  // namespace

Regimen regimen_of(const MustConfig& config, const Task& task) {
  return {cast_of(task, config.users), config.learner, static_cast<uint32_t>(config.dialogues),
          static_cast<uint32_t>(config.rounds())};
}

MustWave::MustWave(Environment& environment, const MustConfig& config, const Regimen& regimen, Range runs)
    : config_(config),
      runs_(runs),
      curricula_(curricula_for(config, runs)),
      population_(environment, regimen, plans()) {}

std::vector<RunPlan> MustWave::plans() const {
  std::vector<RunPlan> plans(runs_.count);
  for (int run = 0; run < runs_.count; ++run) {
    const Curriculum& curriculum = curricula_[run];
    RunPlan& plan = plans[run];
    plan.seed = config_.seed_of(runs_.first + run);
    plan.epsilon_since = static_cast<uint32_t>(curriculum.reset_at());
    plan.shaped_reward = config_.learner.shaped_reward;
    plan.epsilon = plan.epsilon_since > 0 ? config_.learner.epsilon_after_reset : config_.learner.epsilon;
    // Summed from the end, so that users past the last one in use have no chance at all.
    double later = 0;
    for (int user = static_cast<int>(config_.users.size()) - 1; user >= 0; --user) {
      plan.cumulative[user] = static_cast<float>(1 - later);
      later += curriculum.probabilities()[user];
    }
    for (int user = 0; curriculum.probabilities()[user] == 0; ++user) plan.cumulative[user] = 0;
  }
  return plans;
}

Json MustWave::identity(int run) const {
  return {{"strategy", config_.strategy_of(runs_.first + run).name},
          {"seed", config_.seed_of(runs_.first + run)}};
}

Json MustWave::scores(const std::vector<Tally>& tallies, int run) const {
  Json scores;
  for (size_t user = 0; user < config_.users.size(); ++user) {
    const Score score = Score::of(tallies[run * config_.users.size() + user]);
    scores["success"][config_.users[user]] = score.success;
    scores["strict_success"][config_.users[user]] = score.strict_success;
    scores["turns"][config_.users[user]] = score.turns;
  }
  return scores;
}

void MustWave::advance(const Log& log) {
  const int until_test = std::min(config_.test_every - dialogues_played() % config_.test_every,
                                  config_.dialogues - dialogues_played());
  const int count = std::min(config_.learner.batch, until_test);
  population_.train_round(count);
  if (count == until_test) test(log);
}

void MustWave::test(const Log& log) {
  const std::vector<Tally> tested = population_.test(Population::Weights::kLatest, Stream::kTest,
                                                     dialogues_played(), config_.test_dialogues);
  const std::vector<Tally> trained = population_.take_training_tallies();
  const std::vector<OptimizerState> optimizers = population_.optimizer_states();
  const size_t users = config_.users.size();
  mean_success_ = 0;
  for (int run = 0; run < runs_.count; ++run) {
    if (optimizers[run].adam.refused != 0) {
      fail("the gradient of the run {} became NaN or infinite after {} updates; lower learner.learning_rate",
           identity(run).dump(), optimizers[run].adam.steps);
    }
    std::vector<double> success;
    std::vector<int64_t> played;
    for (size_t cell = run * users; cell < (run + 1) * users; ++cell) {
      success.push_back(Score::of(tested[cell]).success / 100);
      played.push_back(trained[cell].dialogues);
      training_turns_ += trained[cell].turns;
      mean_success_ += 100 * success.back() / static_cast<double>(tested.size());
    }
    const Curriculum::Verdict verdict = curricula_[run].observe(dialogues_played(), success, played);
    if (verdict.is_best) population_.keep(run);
    if (verdict.reset) population_.empty_replay(run);
    if (!log) continue;
    Json line = identity(run);
    line["dialogues"] = dialogues_played();
    line.update(scores(tested, run));
    line["trained_with"] = by_user(config_.users, played);
    line["probabilities"] = by_user(config_.users, curricula_[run].probabilities());
    line.update({{"updates", optimizers[run].adam.steps},
                 {"loss", optimizers[run].loss},
                 {"gradient_norm", optimizers[run].adam.gradient_norm}});
    log(line);
  }
  population_.set_plans(plans());
}

Json MustWave::final_test() {
  const auto kept =
      population_.test(Population::Weights::kKept, Stream::kFinalTest, 0, config_.final_dialogues);
  const auto last =
      population_.test(Population::Weights::kLatest, Stream::kFinalTest, 0, config_.final_dialogues);
  Json entries = Json::array();
  for (int run = 0; run < runs_.count; ++run) {
    Json& entry = entries.emplace_back(identity(run));
    entry.update(
        {{"best_at", curricula_[run].best_at()}, {"best", scores(kept, run)}, {"last", scores(last, run)}});
  }
  return entries;
}

void MustWave::save(TensorFile& file) const {
  Json state = {{"training_turns", training_turns_}, {"curricula", Json::array()}};
  for (const Curriculum& curriculum : curricula_) state["curricula"].push_back(curriculum.state());
  file.put_bytes("wave.json", state.dump());
  population_.save(file);
}

void MustWave::restore(const TensorFile& file) {
  const Json state = parse_json(file.at("wave.json").bytes, file.origin());
  state.at("training_turns").get_to(training_turns_);
  for (int run = 0; run < runs_.count; ++run) curricula_[run].restore(state.at("curricula").at(run));
  population_.restore(file);
  population_.set_plans(plans());
}

}  // namespace throng
