#include <algorithm>
#include <cmath>

#include "nn/classifier.hpp"
#include "nn/classifier_weights.hpp"
#include "nn/gru.hpp"
#include "nn/layers.hpp"
#include "nn/parameters.hpp"

namespace throng {
namespace {

enum class Draw : uint8_t { kWeights, kOrder, kDropout };

/// Calls `visit(name, columns, values)` for each parameter. A GRU's two directions are one parameter.
template <class Visit>
void for_each_parameter(ClassifierWeights& weights, const Visit& visit) {
  const auto visit_affine = [&](const std::string& name, Affine& map) {
    visit(name + ".weight", map.weight.size() / map.bias.size(), map.weight);
    visit(name + ".bias", map.bias.size(), map.bias);
  };
  visit("embedding", weights.shape.embedding, weights.embedding);
  for (int layer = 0; layer < 2; ++layer) {
    visit_affine(fmt::format("input{}", layer), weights.layers[layer].input);
    visit_affine(fmt::format("recurrent{}", layer), weights.layers[layer].recurrent);
  }
  visit_affine("head", weights.head);
}

std::vector<ParameterSpec> specs_of(ClassifierWeights& weights) {
  std::vector<ParameterSpec> specs;
  for_each_parameter(weights, [&](const std::string& name, int64_t cols, const std::vector<float>& values) {
    specs.push_back({name, {std::ssize(values) / cols, cols}});
  });
  return specs;
}

void check_training(const ClassifierTraining& training) {
  require(training.epochs > 0 && training.batch > 0,
          "a classifier's epochs ({}) and batch ({}) must be positive", training.epochs, training.batch);
  require(training.learning_rate > 0 && std::isfinite(training.learning_rate),
          "a classifier's learning rate must be positive, not {}", training.learning_rate);
  require(training.l2 >= 0 && training.max_gradient_norm >= 0,
          "a classifier's L2 weight ({}) and gradient norm ({}) cannot be negative", training.l2,
          training.max_gradient_norm);
}

class Trainer {
 public:
  Trainer(Backend& backend, const ClassifierShape& shape, const ClassifierTraining& training,
          std::span<const LabelledSentence> sentences, int longest)
      : backend_(backend),
        training_(training),
        sentences_(sentences),
        batch_(std::min<size_t>(training.batch, sentences.size())),
        key_(RandomKey::from_seed(training.seed)),
        weights_(ClassifierWeights::random(shape, key_.at(Draw::kWeights).bits)),
        parameters_(backend, DType::kF32, specs_of(weights_)),
        adam_(parameters_,
              {.weight_decay = training.l2,
               .decoupled = false,
               .max_gradient_norm = training.max_gradient_norm},
              training.learning_rate),
        tape_(backend, DType::kF32),
        tokens_(backend, batch_ * longest),
        offsets_(backend, batch_ + 1),
        labels_(backend, batch_),
        shares_(backend, std::vector(batch_, 1.0F / static_cast<float>(batch_))),
        loss_(backend, 1) {
    for_each_parameter(weights_, [&](const std::string& name, int64_t, const std::vector<float>& values) {
      parameters_.set(name, values);
    });
    tape_.plan(Mode::kTrain, [&](Tape& tape) { forward(tape, most_tokens(), batch_); });
  }

  /// Returns the mean loss. A short last batch weighs a sentence as the others do.
  double run_epoch(int epoch) {
    const size_t count = sentences_.size();
    loss_.zero();
    for (size_t first = 0; first < count; first += batch_) {
      const size_t rows = std::min(batch_, count - first);
      const int64_t tokens = upload_batch(epoch, first, rows);
      const double progress = (epoch + static_cast<double>(first) / count) / training_.epochs;
      adam_.set_learning_rate(training_.learning_rate *
                              static_cast<float>(training_.anneal ? 1 - progress : 1));
      tape_.set_key(key_.at(Draw::kDropout).at(epoch).at(first));
      tape_.run(Mode::kTrain, [&](Tape& tape) { forward(tape, tokens, rows); });
      adam_.step();
    }
    std::ignore = adam_.checked_state();
    return double{loss_.download()[0]} * batch_ / count;
  }

  TensorFile weights() {
    for_each_parameter(weights_, [&](const std::string& name, int64_t, std::vector<float>& values) {
      values = download_floats(backend_, parameters_[name].value());
    });
    return weights_.write();
  }

 private:
  [[nodiscard]] const LabelledSentence& sentence_at(int epoch, size_t rank) const {
    return sentences_[permuted_index(key_.at(Draw::kOrder).at(epoch), rank, sentences_.size())];
  }

  /// In any batch of any epoch.
  [[nodiscard]] int64_t most_tokens() const {
    int64_t most = 0;
    int64_t tokens = 0;
    for (int epoch = 0; epoch < training_.epochs; ++epoch) {
      for (size_t rank = 0; rank < sentences_.size(); ++rank) {
        tokens = (rank % batch_ == 0 ? 0 : tokens) + std::ssize(sentence_at(epoch, rank).tokens);
        most = std::max(most, tokens);
      }
    }
    return most;
  }

  /// Returns the number of tokens.
  int64_t upload_batch(int epoch, size_t first, size_t rows) {
    std::vector<int32_t> tokens;
    std::vector<int32_t> offsets = {0};
    std::vector<int32_t> labels;
    for (size_t rank = first; rank < first + rows; ++rank) {
      const LabelledSentence& sentence = sentence_at(epoch, rank);
      tokens.insert(tokens.end(), sentence.tokens.begin(), sentence.tokens.end());
      offsets.push_back(static_cast<int32_t>(tokens.size()));
      labels.push_back(sentence.label);
    }
    tokens_.upload(tokens);
    offsets_.upload(offsets);
    labels_.upload(labels);
    return offsets.back();
  }

  void forward(Tape& tape, int64_t tokens, size_t rows) {
    const auto affine = [&](const std::string& name, const Var& x) {
      return linear(tape, x, parameters_[name + ".weight"], parameters_[name + ".bias"]);
    };
    const auto gru = [&](const std::string& layer, const Var& x) {
      return bidirectional_gru(tape, affine("input" + layer, x), parameters_["recurrent" + layer + ".weight"],
                               parameters_["recurrent" + layer + ".bias"],
                               {offsets_.data(), static_cast<int>(rows)});
    };
    const Var lower = gru("0", embedding(tape, parameters_["embedding"], tokens_.data(), tokens)).states;
    const Var finals = gru("1", dropout(tape, lower, training_.dropout)).finals;
    cross_entropy(tape, affine("head", finals), {labels_.data(), shares_.data(), loss_.data()});
  }

  Backend& backend_;
  ClassifierTraining training_;
  std::span<const LabelledSentence> sentences_;
  size_t batch_;
  RandomKey key_;
  ClassifierWeights weights_;
  Parameters parameters_;
  Adam adam_;
  Tape tape_;
  Buffer<int32_t> tokens_;
  Buffer<int32_t> offsets_;
  Buffer<int32_t> labels_;
  Buffer<float> shares_;
  Buffer<float> loss_;
};

}  // namespace

TensorFile train_classifier(Backend& backend, const ClassifierShape& shape,
                            const ClassifierTraining& training, std::span<const LabelledSentence> train,
                            std::span<const LabelledSentence> valid, const EpochReport& report) {
  check_training(training);
  require(!train.empty() && !valid.empty(),
          "a classifier needs sentences to train on and to validate on, and has {} and {}", train.size(),
          valid.size());
  const int longest_valid = check_sentences(shape, valid);
  const Phase phase(backend, "train classifier");
  Trainer trainer(backend, shape, training, train, check_sentences(shape, train));
  TensorFile best;
  double best_accuracy = 0;
  for (int epoch = 0; epoch < training.epochs; ++epoch) {
    const double loss = trainer.run_epoch(epoch);
    TensorFile weights = trainer.weights();
    const double accuracy = Classifier(backend, shape, weights, longest_valid).accuracy(valid);
    if (report) report(epoch + 1, loss, accuracy);
    if (accuracy < best_accuracy) continue;
    best_accuracy = accuracy;
    best = std::move(weights);
  }
  return best;
}

}  // namespace throng
