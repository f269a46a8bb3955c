#include "nn/seq2seq.hpp"

#include <cmath>

#include "bench/cases.hpp"
#include "nn/decoder_layers.hpp"
#include "nn/gru.hpp"
#include "nn/gru_ops.hpp"
#include "support/support.hpp"

namespace throng {
namespace {

using testing::cpu_backend;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

std::vector<float> values_of(const Tensor& tensor) { return download_floats(cpu_backend(), tensor); }

TEST(DecoderLayers, StepsGoLongestFirst) {
  const Steps steps = steps_of(std::vector{3, 1, 1, 0});
  EXPECT_THAT(std::span(steps.starts, steps.count + 1), ElementsAre(0, 3, 4, 5));
  EXPECT_FAILS_WITH(steps_of(std::vector{1, 2}), "longest first");
  EXPECT_FAILS_WITH(steps_of(std::vector{129}), "0 to 128 steps, not 129");
}

TEST(DecoderLayers, AGruContinuesFromAnyStateOfTheBidirectionalOne) {
  constexpr int64_t kHidden = 5;
  constexpr int64_t kWidth = 3 * kHidden;
  bench::Trial trial(cpu_backend(), DType::kF32);
  const Tensor gates = trial.random(4, 2 * kWidth, DType::kF32);
  const Tensor weight = trial.random(2 * kWidth, kHidden, DType::kF32);
  const Tensor bias = trial.random(1, 2 * kWidth, DType::kF32);
  const std::vector<int32_t> offsets = {0, 4};
  Tape(cpu_backend(), DType::kF32).run(Mode::kEvaluate, [&](Tape& tape) {
    const Var both = bidirectional_gru(tape, Var(gates), Var(weight), Var(bias), {offsets.data(), 1}).states;
    const Tensor forwards = both.value().slice_cols(0, kHidden);
    const Var rest = gru(tape, Var(gates.slice_rows(1, 3).slice_cols(0, kWidth)),
                         Var(forwards.slice_rows(0, 1)), Var(weight.slice_rows(0, kWidth)),
                         Var(Tensor::of(bias.row(0), 1, kWidth)), steps_of(std::vector{3}));
    // The two use different approximations of the exponential.
    EXPECT_THAT(values_of(rest.value()), Pointwise(FloatNear(1e-5F), values_of(forwards.slice_rows(1, 3))));
  });
}

TEST(DecoderLayers, AttentionSeesItsOwnSourceAlone) {
  // Sources of two tokens, one and none. The first sentence has a second step, whose scores would overflow.
  const std::vector<int32_t> offsets = {0, 2, 3, 3};
  std::vector<float> keys = {0, 1, -50};
  std::vector<float> values = {4, 8, 100};
  std::vector<float> queries = {std::log(3.0F), 9, 9, 500};
  const Steps steps = steps_of(std::vector{2, 1, 1});
  const Sources sources{offsets.data(), 2};
  const auto column = [](std::vector<float>& cells) {
    return Var(Tensor::of(cells.data(), std::ssize(cells), 1));
  };
  Tape(cpu_backend(), DType::kF32).run(Mode::kEvaluate, [&](Tape& tape) {
    const Var scores = dot_scores(tape, column(queries), steps, column(keys), sources);
    EXPECT_THAT(values_of(attend(tape, scores, steps, column(values), sources).value()),
                Pointwise(FloatNear(1e-5F), std::vector<float>{7, 100, 0, 8}));
  });
}

void expect_defined_choices(Backend& backend) {
  const Buffer<float> scores(backend, std::vector<float>{1, 3, 3, NAN, -2, -1, NAN, -INFINITY, NAN});
  const Buffer<int32_t> chosen(backend, 3);
  backend.gru().steps().best_columns(Tensor::of(scores.data(), 3, 3), chosen.data());
  EXPECT_THAT(chosen.download(), ElementsAre(1, 2, 0));
}

TEST(DecoderLayers, TheGreedyChoiceIsTheFirstOfEqualsAndAlwaysAWord) {
  expect_defined_choices(cpu_backend());
}

TEST(DecoderLayers, CudaChoosesLikewise) {
  SKIP_WITHOUT_CUDA();
  expect_defined_choices(*testing::cuda_backend());
}

constexpr Seq2SeqShape kShape{.source_words = 4, .target_words = 4, .hidden = 12};

/// Every sequence of one to three words from 1 to 3, and its reverse.
std::vector<SentencePair> reversals() {
  std::vector<SentencePair> pairs = {{}};
  for (size_t i = 0; pairs[i].source.size() < 3; ++i) {
    for (int32_t word = 1; word <= 3; ++word) {
      TokenIds source = pairs[i].source;
      source.push_back(word);
      pairs.push_back({source, {source.rbegin(), source.rend()}});
    }
  }
  return pairs;
}

std::vector<TokenIds> sides_of(const std::vector<SentencePair>& pairs, TokenIds SentencePair::*side) {
  std::vector<TokenIds> sentences;
  sentences.reserve(pairs.size());
  for (const SentencePair& pair : pairs) sentences.push_back(pair.*side);
  return sentences;
}

std::vector<double> losses_of(Backend& backend, const Seq2SeqTraining& training) {
  const auto pairs = reversals();
  std::vector<double> losses;
  train_seq2seq(backend, kShape, training, pairs, [&](int64_t done, double loss) {
    if (done % std::ssize(pairs) == 0) losses.push_back(loss);
  });
  return losses;
}

constexpr Seq2SeqTraining kThorough{.epochs = 120, .batch = 16, .learning_rate = 0.01F, .dropout = 0.1F};

TEST(Seq2Seq, LearnsToReverseAndStopsAtTheEndOrTheCut) {
  const auto pairs = reversals();
  const TensorFile weights = train_seq2seq(cpu_backend(), kShape, kThorough, pairs);
  EXPECT_EQ(decode_seq2seq(cpu_backend(), kShape, weights, sides_of(pairs, &SentencePair::source), 10),
            sides_of(pairs, &SentencePair::target));
  EXPECT_THAT(decode_seq2seq(cpu_backend(), kShape, weights, std::vector<TokenIds>{{1, 2, 3}, {2}}, 2),
              ElementsAre(ElementsAre(3, 2), ElementsAre(2)));
}

TEST(Seq2Seq, TrainingDependsOnItsSettingsAlone) {
  const auto losses = losses_of(cpu_backend(), {.epochs = 2});
  EXPECT_NEAR(losses.at(0), std::log(4.0), 0.05);  // It starts by guessing among four words.
  EXPECT_EQ(losses_of(cpu_backend(), {.epochs = 2}), losses);
  EXPECT_NE(losses_of(cpu_backend(), {.epochs = 2, .seed = 1}), losses);
  EXPECT_NE(losses_of(cpu_backend(), {.epochs = 2, .dropout = 0}), losses);
  EXPECT_NE(losses_of(cpu_backend(), {.epochs = 2, .teacher_forcing = 0}),
            losses_of(cpu_backend(), {.epochs = 2, .teacher_forcing = 1}));
}

TEST(Seq2Seq, CudaTrainsAndDecodesAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  Backend& cuda = *testing::cuda_backend();
  for (const float forcing : {0.0F, 1.0F}) {
    const Seq2SeqTraining training{
        .epochs = 3, .batch = 40, .learning_rate = 0.03F, .teacher_forcing = forcing};
    // Sums differ in their order, and Adam magnifies that in gradients near zero.
    EXPECT_THAT(losses_of(cuda, training),
                Pointwise(::testing::DoubleNear(1e-4), losses_of(cpu_backend(), training)));
  }
  const auto pairs = reversals();
  const TensorFile weights = train_seq2seq(cpu_backend(), kShape, kThorough, pairs);
  EXPECT_EQ(decode_seq2seq(cuda, kShape, weights, sides_of(pairs, &SentencePair::source), 4),
            sides_of(pairs, &SentencePair::target));
}

TEST(Seq2Seq, RefusesWhatItCannotLearnFrom) {
  const auto train = [](const SentencePair& pair) { train_seq2seq(cpu_backend(), kShape, {}, {&pair, 1}); };
  EXPECT_FAILS_WITH(train({{4}, {1}}), "a source has the word 4, outside -1 to 3");
  EXPECT_FAILS_WITH(train({{1}, {0}}), "a target has the word 0, outside 1 to 3");
  EXPECT_FAILS_WITH(train({{1}, TokenIds(128, 1)}), "a target has 128 words; the limit is 127");
  EXPECT_FAILS_WITH(train_seq2seq(cpu_backend(), kShape, {}, {}), "the pairs (0)");
}

}  // namespace
}  // namespace throng
