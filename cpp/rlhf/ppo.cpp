#include "rlhf/ppo.hpp"

#include <set>

#include "rl/ops.hpp"

namespace throng::rlhf {
namespace {

Gpt2Weights with_value_head(Gpt2Weights weights) {
  const int width = weights.config.width;
  weights.file.put_floats(Gpt2::kScalarHead, {1, width}, std::vector<float>(width));
  return weights;
}

template <class T>
void fit(Buffer<T>& buffer, Backend& backend, size_t size) {
  if (buffer.size() < size) buffer = Buffer<T>(backend, size);
}

}  // namespace

ReplyBatch Rollouts::batch() const {
  std::vector<Exchange> exchanges;
  for (size_t i = 0; i < prompts.size(); ++i) exchanges.push_back({prompts[i], replies[i]});
  return ReplyBatch(exchanges);
}

double Rollouts::diversity() const {
  return static_cast<double>(std::set(replies.begin(), replies.end()).size()) /
         static_cast<double>(replies.size());
}

PpoLearner::PpoLearner(Backend& backend, DType dtype, Generator& generator, const Gpt2Weights& start,
                       const Gpt2Weights& reward_model, const PpoSettings& settings)
    : settings_(settings),
      generator_(generator),
      policy_(backend, dtype, with_value_head(without_dropout(start))),
      reference_(backend, dtype, start),
      reward_model_(backend, dtype, reward_model),
      optimizer_(policy_.parameters(), settings.adam, 0.0F),
      tape_(backend, dtype, start.config),
      summary_(backend, 1),
      figures_(backend, 1) {
  const Gpt2Config& judge = reward_model.config;
  require(reward_model.file.tensors.contains(Gpt2::kScalarHead), "the reward model has no {}",
          Gpt2::kScalarHead);
  require(judge.vocabulary == start.config.vocabulary && judge.positions >= start.config.positions,
          "the reward model has {} tokens and {} positions, and the policy has {} and {}", judge.vocabulary,
          judge.positions, start.config.vocabulary, start.config.positions);
}

Generator& PpoLearner::generator() {
  generator_.set_weights(policy_);
  return generator_;
}

Rollouts PpoLearner::sample(std::vector<TokenSpan> prompts, RandomKey key) {
  const Phase phase(tape_.backend(), "sample");
  std::vector<HostRequest> requests;
  for (const TokenSpan prompt : prompts) {
    GenerationRequest request{.sampling = {.temperature = 1}, .key = key.at(requests.size())};
    request.stages[0].max_new = settings_.max_new;
    request.stages[0].stops[0] = settings_.stop_token;
    requests.push_back({{prompt.begin(), prompt.end()}, request});
  }
  Rollouts rollouts{std::move(prompts), {}};
  for (const HostResult& result : generator().generate(requests)) {
    const auto first = std::ssize(rollouts.prompts[rollouts.replies.size()]);
    rollouts.replies.emplace_back(result.tokens.begin() + first, result.tokens.end());
    rollouts.log_probs.insert(rollouts.log_probs.end(), result.log_probs.begin() + first,
                              result.log_probs.end());
  }
  return rollouts;
}

void PpoLearner::begin(const Rollouts& rollouts) {
  const Phase phase(tape_.backend(), "reference and reward");
  const ReplyBatch batch = rollouts.batch();
  replies_ = batch.replies();
  tokens_ = static_cast<int>(batch.tokens());
  credited_ = false;
  tape_.load(batch);
  fit(decisions_, tape_.backend(), tape_.room().tokens);
  fit(divergences_, tape_.backend(), tape_.room().replies);
  reference_surprisals_ = tape_.surprisals_under(reference_);
  outputs_ = tape_.rewards_under(reward_model_);
}

// The first pass over a batch is still the policy that drew it, so it also supplies the old log-probabilities
// and values.
void PpoLearner::pass(Mode mode) {
  tape_.run(mode, [&](Tape& tape, const Replies& replies) {
    const Var hidden = policy_.hidden(tape, replies.inputs);
    const Var now = surprisals(tape, policy_, hidden, replies.inputs);
    const Var values = policy_.scalars(tape, hidden, replies.inputs.sources, replies.inputs.predictions);
    const TokenLoss loss{settings_.objective,
                         tokens_,
                         decisions_.data(),
                         summary_.data(),
                         column(now.value()),
                         column(values.value()),
                         column(tape.running_gradient(now)),
                         column(tape.running_gradient(values)),
                         figures_.data()};
    tape.submit([&](NnOps& /*ops*/) {
      Ops& ops = tape.backend().rl().rlhf();
      if (!credited_) {
        ops.token_credit({settings_.objective, settings_.kl_weight, scale, replies.count, replies.starts,
                          loss.surprisals, reference_surprisals_, loss.values, outputs_, decisions_.data(),
                          divergences_.data(), summary_.data()});
      }
      if (tape.training()) ops.token_loss(loss);
    });
  });
  credited_ = true;
}

void PpoLearner::accumulate() {
  const Phase phase(tape_.backend(), "forward and backward");
  pass(Mode::kTrain);
}

Appraisal PpoLearner::appraisal() const {
  Appraisal result{std::vector<float>(replies_), divergences_.download(0, replies_)};
  tape_.backend().download(result.outputs.data(), outputs_, replies_ * sizeof(float));
  return result;
}

Appraisal PpoLearner::appraise(const Rollouts& rollouts) {
  begin(rollouts);
  pass(Mode::kEvaluate);
  return appraisal();
}

Appraisal PpoLearner::learn(const Rollouts& rollouts, float learning_rate) {
  begin(rollouts);
  optimizer_.set_learning_rate(learning_rate);
  for (int done = 0; done < settings_.passes; ++done) {
    accumulate();
    optimizer_.step();
  }
  return appraisal();
}

}  // namespace throng::rlhf
