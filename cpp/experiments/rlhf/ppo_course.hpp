// PPO over a supply of prompts, watched for collapse.
#pragma once

#include <map>

#include "experiments/course.hpp"
#include "rlhf/ppo.hpp"

namespace throng::rlhf {

class PromptSupply {
 public:
  virtual ~PromptSupply() = default;

  [[nodiscard]] virtual int64_t steps_an_epoch() const = 0;
  /// They stay valid until the next call. A supply may have the learner's policy hold conversations for them.
  virtual std::vector<TokenSpan> prompts(int64_t step, PpoLearner& learner) = 0;
  [[nodiscard]] virtual Json state() const = 0;
  virtual void restore(const Json& state) = 0;
};

struct CollapseLimits {
  double most_kl;          ///< In nats a reply.
  double least_diversity;  ///< The percentage of a batch's replies that are distinct.
  int patience;            ///< The batches in a row that must be past a limit.
};

class PpoCourse final : public Course {
 public:
  /// The learner, the supply and the tokens of the prompts must outlive it. Rewards are scaled so that the
  /// starting policy's replies to the `validation` batches have mean 0 and deviation 1.
  PpoCourse(PpoLearner& learner, const Gpt2Config& config, PromptSupply& supply,
            std::vector<std::vector<TokenSpan>> validation, const CollapseLimits& limits, RandomKey key);

  Gpt2& model() override { return learner_.model(); }
  Adam& optimizer() override { return learner_.optimizer(); }
  Gpt2Config config() override { return config_; }
  [[nodiscard]] int64_t steps_an_epoch() const override { return supply_.steps_an_epoch(); }
  void step(int64_t step, float learning_rate) override;
  Json take_figures(int64_t steps) override;
  /// The loss is the KL penalty less the reward, of replies drawn with the same keys each time.
  Json validate() override;
  [[nodiscard]] std::string trouble() const override { return trouble_; }
  [[nodiscard]] Json state() const override;
  void restore(const Json& state) override;

 private:
  void watch(double kl, double diversity);

  PpoLearner& learner_;
  Gpt2Config config_;
  PromptSupply& supply_;
  std::vector<std::vector<TokenSpan>> validation_;
  CollapseLimits limits_;
  RandomKey key_;
  bool scaled_ = false;
  std::map<std::string, double> sums_;
  int strikes_ = 0;
  std::string trouble_;
};

}  // namespace throng::rlhf
