// One stage of a GPT user's training.
#pragma once

#include "core/backend.hpp"
#include "nn/gpt2_weights.hpp"
#include "nn/rules.hpp"
#include "users/gpt/examples.hpp"

namespace throng::gpt {

struct Training {
  int epochs = 0;         ///< A stage ends after these, or
  int64_t tokens = 0;     ///< after these, or when a validation gains less than
  double least_gain = 0;  ///< this, in nats a token.
  int batch_tokens = 0;
  double learning_rate = 0;
  int warmup_steps = 0;
  float given_weight = 1;  ///< In the loss, of the tokens that the network is given in a dialogue.
  AdamSettings adam = {};
  std::string precision = "auto";
};

struct Lessons {
  std::vector<Example> train;
  std::vector<Example> validation;
};

struct TrainedStage {
  Gpt2Weights weights;  ///< Those with the least validation loss.
  double validation_loss = 0;
  double epochs = 0;  ///< That were run.
};

/// The rate is constant after its warm-up, and falls to zero between the last two validations. These count
/// only the tokens that the network writes, and each is logged under `label`.
TrainedStage train_stage(Backend& backend, const Gpt2Weights& start, const Lessons& lessons,
                         const Training& training, RandomKey key, const std::string& label);

}  // namespace throng::gpt
