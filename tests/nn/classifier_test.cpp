#include "nn/classifier.hpp"

#include <omp.h>

#include <cmath>

#include "core/random.hpp"
#include "nn/classifier_weights.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Ge;
using ::testing::IsNan;
using ::testing::Pointwise;

constexpr int kVocabulary = 23;
constexpr int kClasses = 7;
using Vector = std::vector<double>;

ClassifierWeights weights_of(int hidden) {
  return ClassifierWeights::random({kVocabulary, kClasses, 10, hidden}, 3);
}

/// Sentences of 0 to `longest` tokens. The first has the greatest length and the second is empty.
std::vector<LabelledSentence> random_sentences(int count, int longest) {
  std::vector<LabelledSentence> sentences(count);
  for (int i = 0; i < count; ++i) {
    const RandomKey key = RandomKey::from_seed(7).at(i);
    const int length = i < 2 ? (1 - i) * longest : key.below(longest + 1);
    for (int position = 0; position < length; ++position) {
      sentences[i].tokens.push_back(key.at(position).below(kVocabulary));
    }
  }
  return sentences;
}

/// The label compares the first token with the last, so no count of words gives it.
std::vector<LabelledSentence> order_task(int count) {
  std::vector<LabelledSentence> sentences = random_sentences(count, 5);
  for (auto& [tokens, label] : sentences) {
    for (int32_t& token : tokens) token %= 4;
    if (!tokens.empty()) label = tokens.front() < tokens.back() ? 1 : 2;
  }
  return sentences;
}

Vector apply(const Affine& map, size_t first, size_t outputs, const Vector& x) {
  Vector y(outputs);
  for (size_t row = 0; row < outputs; ++row) {
    y[row] = map.bias[first + row];
    for (size_t i = 0; i < x.size(); ++i) y[row] += map.weight[(first + row) * x.size() + i] * x[i];
  }
  return y;
}

/// The network's definition, in double precision.
Vector reference_logits(const ClassifierWeights& weights, const std::vector<int32_t>& tokens) {
  const size_t hidden = weights.shape.hidden;
  std::vector<Vector> inputs;
  for (const int64_t token : tokens) {
    const float* row = &weights.embedding[token * weights.shape.embedding];
    inputs.emplace_back(row, row + weights.shape.embedding);
  }
  Vector finals;
  for (const ClassifierWeights::Layer& layer : weights.layers) {
    std::vector<Vector> outputs(inputs.size());
    finals.clear();
    for (const size_t first : {size_t{0}, 3 * hidden}) {
      Vector state(hidden);
      for (size_t step = 0; step < inputs.size(); ++step) {
        const size_t position = first == 0 ? step : inputs.size() - 1 - step;
        const Vector i = apply(layer.input, first, 3 * hidden, inputs[position]);
        const Vector p = apply(layer.recurrent, first, 3 * hidden, state);
        for (size_t u = 0; u < hidden; ++u) {
          const double r = 1 / (1 + std::exp(-i[u] - p[u]));
          const double z = 1 / (1 + std::exp(-i[hidden + u] - p[hidden + u]));
          state[u] = (1 - z) * std::tanh(i[2 * hidden + u] + r * p[2 * hidden + u]) + z * state[u];
        }
        outputs[position].insert(outputs[position].end(), state.begin(), state.end());
      }
      finals.insert(finals.end(), state.begin(), state.end());
    }
    inputs = outputs;
  }
  return apply(weights.head, 0, kClasses, finals);
}

class ClassifierOn : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (GetParam() == Device::kCuda) {
      SKIP_WITHOUT_CUDA();
    }
  }

  static Backend& backend() { return GetParam() == Device::kCuda ? *cuda_backend() : cpu_backend(); }

  /// Runs as a recorded graph, and checks that each label is the arg max of its logits.
  static std::vector<float> logits_of(Classifier& classifier, std::span<const LabelledSentence> sentences) {
    const SentenceBuffer rows(backend(), sentences);
    const Buffer<int32_t> labels(backend(), sentences.size());
    const Buffer<float> logits(backend(), sentences.size() * kClasses);
    backend().record([&] { classifier.classify(rows.batch(), labels.data(), logits.data()); })();
    const std::vector<float> values = logits.download();
    const float* row = values.data();
    for (const int32_t label : labels.download()) {
      EXPECT_EQ(label, std::max_element(row, row + kClasses) - row);
      row += kClasses;
    }
    return values;
  }
};

TEST_P(ClassifierOn, MatchesTheDefinition) {
  // Logits are about 0.1. fp16 rounds weights, gates and states by 5e-4 of their size, and so does the GPU's
  // tanh.
  const float tolerance = GetParam() == Device::kCuda ? 1e-3F : 2e-6F;
  struct Case {
    int hidden;
    int count;
    int longest;
  };
  for (const auto [hidden, count, longest] :
       {Case{1, 3, 4}, Case{17, 1, 1}, Case{32, 77, 33}, Case{50, 9, 0}, Case{200, 9, 6}, Case{256, 2, 3}}) {
    const ClassifierWeights weights = weights_of(hidden);
    Classifier classifier(backend(), weights.shape, weights.write(), longest);
    const std::vector<LabelledSentence> sentences = random_sentences(count, longest);
    std::vector<float> expected;
    for (const LabelledSentence& sentence : sentences) {
      for (const double logit : reference_logits(weights, sentence.tokens)) {
        expected.push_back(static_cast<float>(logit));
      }
    }
    EXPECT_THAT(logits_of(classifier, sentences), Pointwise(FloatNear(tolerance), expected)) << hidden;
  }
}

TEST_P(ClassifierOn, GivesARowAloneTheSameBitsAsAmongMany) {
  for (const auto& [hidden, count] : {std::pair{20, 4099}, std::pair{200, 70}}) {
    const ClassifierWeights weights = weights_of(hidden);
    Classifier classifier(backend(), weights.shape, weights.write(), 5);
    const std::vector<LabelledSentence> sentences = random_sentences(count, 5);
    const std::vector<float> together = logits_of(classifier, sentences);
    for (const auto& [first, size] : {std::pair{0, 1}, {1, 1}, {count - 1, 1}, {count / 2, 35}}) {
      const auto start = together.begin() + int64_t{first} * kClasses;
      EXPECT_EQ(logits_of(classifier, std::span(sentences).subspan(first, size)),
                std::vector(start, start + int64_t{size} * kClasses))
          << hidden << " units, row " << first;
    }
  }
}

TEST_P(ClassifierOn, GivesAnEmptySentenceTheBiasAndAnEmptyBatchNothing) {
  const ClassifierWeights weights = weights_of(8);
  Classifier classifier(backend(), weights.shape, weights.write(), 4);
  EXPECT_EQ(logits_of(classifier, std::vector<LabelledSentence>(1)), weights.head.bias);
  classifier.classify({}, nullptr);
}

TEST_P(ClassifierOn, MarksMalformedRowsAndClassifiesTheOthers) {
  const ClassifierWeights weights = weights_of(8);
  Classifier classifier(backend(), weights.shape, weights.write(), 2);
  const Buffer<int32_t> tokens(backend(), std::vector<int32_t>{1, -5, 1, 2, 1, 2, 1, kVocabulary, -1, 0});
  const Buffer<int32_t> lengths(backend(), std::vector<int32_t>{1, 3, -1, 2, 1});
  const Buffer<int32_t> labels(backend(), 5);
  const Buffer<float> logits(backend(), size_t{5} * kClasses);
  classifier.classify({tokens.data(), lengths.data(), 2, 5}, labels.data(), logits.data());
  EXPECT_THAT(labels.download(), ElementsAre(Ge(0), kMalformedSentence, kMalformedSentence,
                                             kMalformedSentence, kMalformedSentence));
  EXPECT_EQ(logits.download(0, kClasses), logits_of(classifier, std::vector<LabelledSentence>{{{1}, 0}}));
  EXPECT_THAT(logits.download(kClasses, size_t{4} * kClasses), Each(IsNan()));
}

TEST_P(ClassifierOn, LearnsWordOrderAndKeepsItsBestEpoch) {
  const std::vector<LabelledSentence> sentences = order_task(500);
  const auto valid = std::span(sentences).last(100);
  const ClassifierShape shape{4, 3, 6, 10};
  std::vector<double> losses;
  double best = 0;
  const TensorFile weights =
      train_classifier(backend(), shape, {.epochs = 10, .batch = 24, .learning_rate = 0.03F},
                       std::span(sentences).first(400), valid, [&](int epoch, double loss, double accuracy) {
                         losses.push_back(loss);
                         best = std::max(best, accuracy);
                         EXPECT_EQ(epoch, std::ssize(losses));
                       });
  ASSERT_EQ(losses.size(), 10);
  EXPECT_LT(losses.back(), losses.front() / 4);
  EXPECT_GE(best, 98);
  EXPECT_EQ(Classifier(backend(), shape, weights, 5).accuracy(valid), best);
}

TEST_P(ClassifierOn, TrainsToTheSameWeightsWhateverTheThreads) {
  // The last batch has one sentence.
  const std::vector<LabelledSentence> sentences = order_task(41);
  const auto train = [&](int threads, uint64_t seed) {
    const int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    const TensorFile weights = train_classifier(
        backend(), {4, 3, 6, 12}, {.epochs = 1, .batch = 40, .seed = seed}, sentences, sentences, {});
    omp_set_num_threads(before);
    std::string bytes;
    for (const auto& [name, tensor] : weights.tensors) bytes += tensor.bytes;
    return bytes;
  };
  const std::string expected = train(1, 0);
  EXPECT_TRUE(train(5, 0) == expected);
  EXPECT_FALSE(train(1, 1) == expected);
}

TEST_P(ClassifierOn, TrainsOnEmptySentences) {
  const std::vector<LabelledSentence> sentences(3, {{}, 2});
  const ClassifierShape shape{4, 3, 6, 10};
  const TensorFile weights =
      train_classifier(backend(), shape, {.learning_rate = 0.3F}, sentences, sentences, {});
  EXPECT_EQ(Classifier(backend(), shape, weights, 0).accuracy(sentences), 100);
}

INSTANTIATE_TEST_SUITE_P(Backends, ClassifierOn, ::testing::Values(Device::kCpu, Device::kCuda),
                         [](const auto& device) { return device.param == Device::kCuda ? "Cuda" : "Cpu"; });

TEST(Classifier, RefusesWhatDoesNotFit) {
  const ClassifierWeights weights = weights_of(8);
  const TensorFile file = weights.write();
  ClassifierShape other = weights.shape;
  other.hidden = 9;
  EXPECT_FAILS_WITH(Classifier(cpu_backend(), other, file, 4), "gru.weight_ih_l0");
  other.hidden = 257;
  EXPECT_FAILS_WITH(Classifier(cpu_backend(), other, file, 4), "from 1 to 256, not 257");
  EXPECT_FAILS_WITH(Classifier(cpu_backend(), weights.shape, file, 1024), "not 1024");

  Classifier classifier(cpu_backend(), weights.shape, file, 2);
  using Sentences = std::vector<LabelledSentence>;
  EXPECT_FAILS_WITH(classifier.accuracy(Sentences{{{1, 2, 3}, 0}}), "sized for 2");
  EXPECT_FAILS_WITH(classifier.accuracy(Sentences{{{kVocabulary}, 0}}), "has token 23");
  EXPECT_FAILS_WITH(classifier.accuracy(Sentences{{{1}, kClasses}}), "has label 7");
  EXPECT_FAILS_WITH(classifier.accuracy({}), "no sentences");
}

TEST(Classifier, RefusesBadTraining) {
  const std::vector<LabelledSentence> good = order_task(8);
  const auto train = [&](const ClassifierTraining& training, std::span<const LabelledSentence> sentences) {
    return train_classifier(cpu_backend(), {4, 3, 6, 10}, training, sentences, good, {});
  };
  EXPECT_FAILS_WITH(train({.epochs = 0}, good), "epochs (0)");
  EXPECT_FAILS_WITH(train({.learning_rate = NAN}, good), "learning rate");
  EXPECT_FAILS_WITH(train({.l2 = -1}, good), "L2 weight (-1)");
  EXPECT_FAILS_WITH(train({.dropout = 1}, good), "dropout rate of 1");
  EXPECT_FAILS_WITH(train({}, {}), "has 0 and 8");
  EXPECT_FAILS_WITH(train({}, random_sentences(8, 5)), "the vocabulary has 4");
}

TEST(Classifier, HasThePublishedNumberOfParameters) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : ClassifierWeights::random({785, 7}, 0).write().tensors) {
    bytes += tensor.bytes.size();
  }
  EXPECT_EQ(bytes / sizeof(float), 1'066'857);
}

}  // namespace
}  // namespace throng::testing
