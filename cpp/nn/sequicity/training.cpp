#include "nn/sequicity/training.hpp"

#include <algorithm>
#include <tuple>

#include "nn/sequicity/network.hpp"

namespace throng::sequicity {
namespace {

Example longest_example() {
  Example example;
  example.before.count = example.input.count = example.span.count = example.sentence.count = kLongestSentence;
  example.goal.count = kLongestSpan;
  return example;
}

TensorFile rounded_weights(const Parameters& parameters) {
  TensorFile file = parameters.weights();
  for (const ParameterSpec& spec : parameters.specs()) {
    std::vector<float> values = file.floats(spec.name, spec.shape);
    for (float& value : values) value = from_bf16(to_bf16(value));
    file.put_floats(spec.name, spec.shape, values);
  }
  return file;
}

class Trainer {
 public:
  Trainer(Backend& backend, const NetworkShape& shape, const Training& training)
      : batch_(training.batch),
        network_(backend, shape),
        adam_(network_.parameters(),
              {.weight_decay = training.weight_decay,
               .decoupled = false,
               .max_gradient_norm = training.max_gradient_norm},
              training.learning_rate),
        tape_(backend, DType::kF32),
        loss_(backend, 1) {
    network_.parameters().initialize(RandomKey::from_seed(training.seed).at(0));
    network_.set_batch(std::vector(batch_, longest_example()));
    tape_.plan(Mode::kTrain, [&](Tape& tape) { network_.add_loss(tape, loss_.data()); });
  }

  /// The mean loss of the batches of one pass over the examples.
  double pass(Mode mode, std::span<const Example> examples, RandomKey order) {
    loss_.zero();
    std::vector<Example> batch;
    for (size_t first = 0; first < examples.size(); first += batch_) {
      batch.clear();
      for (size_t rank = first; rank < std::min(first + batch_, examples.size()); ++rank)
        batch.push_back(examples[permuted_index(order, rank, examples.size())]);
      network_.set_batch(batch);
      tape_.run(mode, [&](Tape& tape) { network_.add_loss(tape, loss_.data()); });
      if (mode == Mode::kTrain) adam_.step();
    }
    std::ignore = adam_.checked_state();
    return double{loss_.download()[0]} / static_cast<double>(ceil_div(examples.size(), batch_));
  }

  void set_learning_rate(float rate) { adam_.set_learning_rate(rate); }
  TensorFile weights() { return rounded_weights(network_.parameters()); }

 private:
  size_t batch_;
  Network network_;
  Adam adam_;
  Tape tape_;
  Buffer<float> loss_;
};

}  // namespace

Trained train(Backend& backend, const NetworkShape& shape, const Training& training,
              std::span<const Example> examples, std::span<const Example> validation,
              const std::function<void(const EpochResult&)>& report) {
  require(!examples.empty() && !validation.empty(),
          "a Sequicity network needs examples to train on and to validate with, and has {} and {}",
          examples.size(), validation.size());
  require(training.epochs > 0 && training.patience > 0 && training.batch > 0 && training.learning_rate > 0,
          "the epochs ({}), patience ({}), batch ({}) and learning rate ({}) of a training must be positive",
          training.epochs, training.patience, training.batch, training.learning_rate);
  const Phase phase(backend, "train sequicity");
  const RandomKey orders = RandomKey::from_seed(training.seed).at(1);
  Trainer trainer(backend, shape, training);
  Trained trained;
  float rate = training.learning_rate;
  while (trained.epochs < std::min(training.epochs, trained.best.epoch + training.patience)) {
    EpochResult result{++trained.epochs, rate};
    result.training_loss = trainer.pass(Mode::kTrain, examples, orders.at(result.epoch));
    result.validation_loss = trainer.pass(Mode::kEvaluate, validation, orders.at(0));
    if (result.epoch == 1 || result.validation_loss < trained.best.validation_loss) {
      trained.best = result;
      trained.weights = trainer.weights();
    } else {
      trainer.set_learning_rate(rate /= 2);
    }
    if (report) report(result);
  }
  return trained;
}

}  // namespace throng::sequicity
