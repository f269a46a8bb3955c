#include "nn/gpt2_trainer.hpp"

namespace throng {

Gpt2Trainer::Gpt2Trainer(Backend& backend, DType dtype, const Gpt2Weights& weights,
                         const AdamSettings& settings, int64_t max_rows)
    : model_(backend, dtype, weights),
      optimizer_(model_.parameters(), settings, 0.0F),
      tape_(backend, dtype),
      batch_(backend, weights.config, max_rows),
      loss_(backend, 1) {
  tape_.plan(Mode::kTrain, step_on(batch_.layout(max_rows, max_rows)));
}

Tape::Step Gpt2Trainer::step_on(Gpt2Inputs inputs) const {
  inputs.targets.total = loss_.data();
  return [this, inputs](Tape& tape) { model_.token_losses(tape, model_.hidden(tape, inputs), inputs); };
}

void Gpt2Trainer::submit(Mode mode, const PackedBatch& batch) {
  const Gpt2Inputs inputs = batch_.upload(batch);
  if (inputs.predictions == 0) return;
  Graph& graph = graphs_[{mode, inputs.rows, inputs.predictions}];
  if (!graph) graph = tape_.record(mode, step_on(inputs));
  const Phase phase(tape_.backend(), mode == Mode::kTrain ? "forward and backward" : "evaluate");
  graph();
}

void Gpt2Trainer::accumulate(const PackedBatch& batch, RandomKey key) {
  tape_.set_key(key);
  submit(Mode::kTrain, batch);
}

void Gpt2Trainer::update(float learning_rate) {
  const Phase phase(tape_.backend(), "update");
  optimizer_.set_learning_rate(learning_rate);
  optimizer_.step();
}

float Gpt2Trainer::take_loss() {
  const float total = loss();
  loss_.zero();
  return total;
}

}  // namespace throng
