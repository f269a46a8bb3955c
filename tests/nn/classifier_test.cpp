#include "nn/classifier.hpp"

#include <cmath>

#include "nn/classifier_support.hpp"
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
    const std::vector<LabelledSentence> sentences = random_sentences(count, longest, kVocabulary);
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
    const std::vector<LabelledSentence> sentences = random_sentences(count, 5, kVocabulary);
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

TEST(Classifier, HasThePublishedNumberOfParameters) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : ClassifierWeights::random({785, 7}, 0).write().tensors) {
    bytes += tensor.bytes.size();
  }
  EXPECT_EQ(bytes / sizeof(float), 1'066'857);
}

}  // namespace
}  // namespace throng::testing
