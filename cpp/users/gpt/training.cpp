#include "users/gpt/training.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/progress.hpp"
#include "nn/gpt2_trainer.hpp"

namespace throng::gpt {
namespace {

enum Purpose : uint8_t { kOrder, kValidationOrder, kDropout };

/// Packs examples into batches, epoch after epoch, each in an order of its own.
class Batches {
 public:
  Batches(const std::vector<Example>& examples, int64_t rows, float given_weight, RandomKey key)
      : examples_(examples), rows_(rows), given_weight_(given_weight), key_(key) {}

  /// A batch does not run on into the next epoch.
  PackedBatch next() {
    const int64_t count = std::ssize(examples_);
    PackedBatch batch;
    do {
      const Example& example = examples_[permuted_index(key_.at(taken_ / count), taken_ % count, count)];
      if (batch.size() + example.size() > rows_) break;
      example.add_to(batch, given_weight_);
    } while (++taken_ % count != 0);
    return batch;
  }

  [[nodiscard]] double epochs() const {
    return static_cast<double>(taken_) / static_cast<double>(examples_.size());
  }

 private:
  const std::vector<Example>& examples_;
  int64_t rows_;
  float given_weight_;
  RandomKey key_;
  int64_t taken_ = 0;
};

double total_weight(const PackedBatch& batch) {
  return std::accumulate(batch.target_weights.begin(), batch.target_weights.end(), 0.0);
}

/// A copy of a model's weights on its device.
class KeptWeights {
 public:
  KeptWeights(Backend& backend, Parameters& parameters) : backend_(backend) {
    for (const ParameterSpec& spec : parameters.specs()) {
      const Tensor tensor = parameters.master(spec.name).value();
      copies_.emplace_back(tensor.data, Buffer<float>(backend, tensor.size()));
    }
  }

  void keep() {
    for (const auto& [original, copy] : copies_) backend_.copy(copy.data(), original, copy.bytes());
  }
  void restore() {
    for (const auto& [original, copy] : copies_) backend_.copy(original, copy.data(), copy.bytes());
  }

 private:
  Backend& backend_;
  std::vector<std::pair<void*, Buffer<float>>> copies_;
};

int64_t batch_rows(const Lessons& lessons, const Training& training) {
  int64_t rows = training.batch_tokens;
  for (const auto* examples : {&lessons.train, &lessons.validation}) {
    for (const Example& example : *examples) rows = std::max(rows, example.size());
  }
  return rows;
}

/// Validation costs a few percent of a stage, however short that is.
std::vector<PackedBatch> validation_batches(const Lessons& lessons, int64_t rows, int64_t steps,
                                            RandomKey key) {
  constexpr int kStepsPerBatch = 30;
  Batches source(lessons.validation, rows, 0, key);
  std::vector<PackedBatch> batches;
  while (source.epochs() < 1 && std::ssize(batches) <= steps / kStepsPerBatch)
    batches.push_back(source.next());
  return batches;
}

double mean_loss(Gpt2Trainer& trainer, const std::vector<PackedBatch>& batches) {
  double weight = 0;
  for (const PackedBatch& batch : batches) {
    trainer.evaluate(batch);
    weight += total_weight(batch);
  }
  require(weight > 0, "no validation turn fits the model's {} positions", trainer.model().config().positions);
  return trainer.take_loss() / weight;
}

}  // namespace

TrainedStage train_stage(Backend& backend, const Gpt2Weights& start, const Lessons& lessons,
                         const Training& training, RandomKey key, const std::string& label) {
  constexpr int64_t kLeastRounds = 3;
  const Stopwatch stopwatch;
  const int64_t rows = batch_rows(lessons, training);
  int64_t epoch_tokens = 0;
  for (const Example& example : lessons.train) epoch_tokens += example.size();
  const int64_t most_steps = ceil_div(std::min(training.tokens, training.epochs * epoch_tokens), rows);
  // A round ends with a validation, and is an epoch at most.
  const int64_t rounds = std::max(kLeastRounds, most_steps / ceil_div(epoch_tokens, rows));
  const int64_t round_steps = ceil_div(most_steps, rounds);
  const auto validation = validation_batches(lessons, rows, most_steps, key.at(kValidationOrder));

  Gpt2Trainer trainer(backend, choose_dtype(training.precision, backend.device()), start, training.adam,
                      rows);
  KeptWeights best(backend, trainer.model().parameters());
  double best_loss = std::numeric_limits<double>::infinity();
  Batches batches(lessons.train, rows, training.given_weight, key.at(kOrder));
  int64_t step = 0;
  int64_t tokens = 0;
  for (int64_t rounds_left = rounds; rounds_left > 0; --rounds_left) {
    for (int64_t left = round_steps; left > 0; --left) {
      PackedBatch batch = batches.next();
      // A short batch at the end of an epoch counts for less.
      const double scale =
          static_cast<double>(batch.size()) / static_cast<double>(rows) / total_weight(batch);
      for (float& weight : batch.target_weights) weight *= static_cast<float>(scale);
      trainer.accumulate(batch, key.at(kDropout).at(step++));
      tokens += batch.size();
      const double warming = static_cast<double>(step) / std::max(training.warmup_steps, 1);
      const double cooling =
          rounds_left > 1 ? 1 : static_cast<double>(left) / static_cast<double>(round_steps);
      trainer.update(static_cast<float>(training.learning_rate * std::min(warming, cooling)));
    }
    static_cast<void>(trainer.optimizer().checked_state());
    const double training_loss =
        trainer.take_loss() * static_cast<double>(rows) / static_cast<double>(std::exchange(tokens, 0));
    const double loss = mean_loss(trainer, validation);
    require(std::isfinite(loss), "{}: training diverged; lower its learning_rate", label);
    fmt::print(stderr, "{}: epoch {:.2f}, loss {:.3f}, validation {:.3f}, {:.1f} s\n", label,
               batches.epochs(), training_loss, loss, stopwatch.seconds());
    if (best_loss - loss < training.least_gain) rounds_left = std::min<int64_t>(rounds_left, 2);
    if (loss < best_loss) best.keep();
    best_loss = std::min(best_loss, loss);
  }
  best.restore();
  return {trainer.model().weights(), best_loss, batches.epochs()};
}

}  // namespace throng::gpt
