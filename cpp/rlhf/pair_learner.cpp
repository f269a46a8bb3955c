#include "rlhf/pair_learner.hpp"

#include "rl/ops.hpp"

namespace throng::rlhf {

ReplyBatch pack_pairs(std::span<const PairGroup* const> groups) {
  std::vector<Exchange> exchanges;
  for (const PairGroup* group : groups) {
    for (const Pair& pair : *group)
      exchanges.insert(exchanges.end(), {{pair.prompt, pair.chosen}, {pair.prompt, pair.rejected}});
  }
  return ReplyBatch(exchanges);
}

PairLearner::PairLearner(Backend& backend, DType dtype, const Gpt2Weights& start,
                         const PairSettings& settings, const AdamSettings& adam)
    : settings_(settings),
      model_(backend, dtype, without_dropout(start)),
      optimizer_(model_.parameters(), adam, 0.0F),
      tape_(backend, dtype, start.config),
      totals_(backend, 1) {
  if (settings.objective != PairObjective::kReward) reference_.emplace(backend, dtype, start);
}

void PairLearner::pass(Mode mode, const ReplyBatch& pairs, RandomKey key) {
  const Phase phase(tape_.backend(), mode == Mode::kTrain ? "forward and backward" : "evaluate");
  tape_.load(pairs);
  const float* reference = reference_ ? tape_.surprisals_under(*reference_) : nullptr;
  tape_.run(mode, [&](Tape& tape, const Replies& replies) {
    const Var hidden = model_.hidden(tape, replies.inputs);
    const Var outputs = reference_ ? surprisals(tape, model_, hidden, replies.inputs)
                                   : model_.scalars(tape, hidden, replies.last_rows, replies.count);
    const PairLoss loss{settings_.objective,
                        settings_.beta,
                        tape.training() ? settings_.noise : Noise::kNone,
                        settings_.noise_scale,
                        key,
                        replies.count / 2,
                        replies.starts,
                        column(outputs.value()),
                        reference,
                        column(tape.running_gradient(outputs)),
                        totals_.data()};
    tape.submit([&](NnOps& /*ops*/) { tape.backend().rl().rlhf().pair_loss(loss); });
  });
}

void PairLearner::update(float learning_rate) {
  const Phase phase(tape_.backend(), "update");
  optimizer_.set_learning_rate(learning_rate);
  optimizer_.step();
}

}  // namespace throng::rlhf
