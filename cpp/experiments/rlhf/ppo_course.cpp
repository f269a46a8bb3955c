#include "experiments/rlhf/ppo_course.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace throng::rlhf {
namespace {

enum Purpose : uint8_t { kTraining, kValidation };

double mean(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

RewardScale scale_of(const std::vector<float>& outputs) {
  const double centre = mean(outputs);
  double squares = 0;
  for (const float output : outputs) squares += (output - centre) * (output - centre);
  const double deviation = std::sqrt(squares / static_cast<double>(outputs.size()));
  return {static_cast<float>(centre), deviation > 1e-6 ? static_cast<float>(deviation) : 1.0F};
}

}  // namespace

PpoCourse::PpoCourse(PpoLearner& learner, const Gpt2Config& config, PromptSupply& supply,
                     std::vector<std::vector<TokenSpan>> validation, const CollapseLimits& limits,
                     RandomKey key)
    : learner_(learner),
      config_(config),
      supply_(supply),
      validation_(std::move(validation)),
      limits_(limits),
      key_(key) {
  require(!validation_.empty() && supply.steps_an_epoch() > 0,
          "PPO needs prompts to train and to validate on");
}

void PpoCourse::step(int64_t step, float learning_rate) {
  const Rollouts rollouts = learner_.sample(supply_.prompts(step, learner_), key_.at(kTraining).at(step));
  const Appraisal appraisal = learner_.learn(rollouts, learning_rate);
  const TokenFigures figures = learner_.figures();
  const double kl = mean(appraisal.divergences);
  const double diversity = 100 * rollouts.diversity();
  sums_["loss"] += figures.loss;
  sums_["value_loss"] += figures.value_loss;
  sums_["clipped"] += figures.clipped;
  sums_["reward"] += learner_.scale.of(static_cast<float>(mean(appraisal.outputs)));
  sums_["kl"] += kl;
  sums_["length"] +=
      static_cast<double>(rollouts.log_probs.size()) / static_cast<double>(rollouts.replies.size());
  sums_["diversity"] += diversity;
  watch(kl, diversity);
}

void PpoCourse::watch(double kl, double diversity) {
  const bool strayed = kl > limits_.most_kl;
  strikes_ = strayed || diversity < limits_.least_diversity ? strikes_ + 1 : 0;
  if (strikes_ < limits_.patience) return;
  trouble_ = fmt::format(
      "the policy has collapsed, with {}; raise ppo.kl_weight or lower ppo.learning_rate",
      strayed ? fmt::format("a KL divergence of {:.1f} nats a reply, past ppo.most_kl", kl)
              : fmt::format("{:.0f}% of its replies distinct, under ppo.least_diversity", diversity));
}

Json PpoCourse::take_figures(int64_t steps) {
  Json figures;
  for (const auto& [name, sum] : sums_) figures[name] = sum / static_cast<double>(steps);
  sums_.clear();
  return figures;
}

Json PpoCourse::validate() {
  Appraisal all;
  for (size_t batch = 0; batch < validation_.size(); ++batch) {
    const Appraisal part =
        learner_.appraise(learner_.sample(validation_[batch], key_.at(kValidation).at(batch)));
    all.outputs.insert(all.outputs.end(), part.outputs.begin(), part.outputs.end());
    all.divergences.insert(all.divergences.end(), part.divergences.begin(), part.divergences.end());
  }
  if (!std::exchange(scaled_, true)) learner_.scale = scale_of(all.outputs);
  const double reward = learner_.scale.of(static_cast<float>(mean(all.outputs)));
  const double kl = mean(all.divergences);
  return {{"validation_loss", learner_.settings().kl_weight * kl - reward},
          {"validation_reward", reward},
          {"validation_kl", kl}};
}

Json PpoCourse::state() const {
  return {{"reward_mean", learner_.scale.mean},
          {"reward_deviation", learner_.scale.deviation},
          {"sums", sums_},
          {"strikes", strikes_},
          {"trouble", trouble_},
          {"supply", supply_.state()}};
}

void PpoCourse::restore(const Json& state) {
  learner_.scale = {state.at("reward_mean"), state.at("reward_deviation")};
  scaled_ = true;
  state.at("sums").get_to(sums_);
  state.at("strikes").get_to(strikes_);
  state.at("trouble").get_to(trouble_);
  supply_.restore(state.at("supply"));
}

}  // namespace throng::rlhf
