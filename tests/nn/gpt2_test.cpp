#include <omp.h>

#include "bench/cases.hpp"
#include "nn/gpt2_trainer.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using bench::relative_error;
using Tokens = std::vector<int32_t>;

/// Its heads are as wide as DistilGPT2's, which the flash kernels need.
Gpt2Weights small_model(float dropout = 0) {
  Gpt2Weights weights = Gpt2Weights::random({.vocabulary = 70,
                                             .positions = 128,
                                             .width = 64,
                                             .layers = 2,
                                             .heads = 1,
                                             .inner = 96,
                                             .embedding_dropout = dropout,
                                             .attention_dropout = dropout,
                                             .residual_dropout = dropout,
                                             .end_token = 69},
                                            1);
  // GPT-2's initial weights are so small that attention would be nearly uniform, and a wrong mask would hide.
  for (const Gpt2Parameter& parameter : gpt2_parameters(weights.config)) {
    std::vector<float> values = weights.floats(parameter);
    for (float& value : values)
      value *= parameter.name.starts_with("transformer.h") && parameter.shape.size() > 1 ? 6.0F : 1.0F;
    weights.file.put_floats(parameter.name, parameter.shape, values);
  }
  return weights;
}

Tokens random_tokens(int count, int seed) {
  Tokens tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = RandomKey::from_seed(seed).at(i).below(69);
  return tokens;
}

std::vector<float> ones(const Tokens& tokens) { return std::vector(tokens.size(), 1.0F); }

PackedBatch batch_of(const std::vector<Tokens>& sequences) {
  PackedBatch batch;
  for (const Tokens& tokens : sequences) batch.add(tokens, ones(tokens));
  return batch;
}

struct Outcome {
  std::vector<float> losses;
  std::vector<float> gradients;
};

/// The loss of each prediction, and the gradient accumulated over the batches.
Outcome outcome_of(Backend& backend, DType dtype, const std::vector<PackedBatch>& batches) {
  Gpt2 model(backend, dtype, small_model());
  BatchBuffer buffer(backend, model.config(), 300);
  Tape tape(backend, dtype);
  Outcome outcome;
  for (const PackedBatch& batch : batches) {
    const Gpt2Inputs inputs = buffer.upload(batch);
    Var losses;
    tape.run(Mode::kTrain, [&](Tape& t) { losses = model.token_losses(t, model.hidden(t, inputs), inputs); });
    for (const float loss : download_floats(backend, losses.value().slice_rows(0, std::ssize(batch.targets))))
      outcome.losses.push_back(loss);
  }
  const TensorFile gradients = model.parameters().gradients();
  for (const auto& [name, shape] : gpt2_parameters(model.config())) {
    for (const float value : gradients.floats(name, shape)) outcome.gradients.push_back(value);
  }
  return outcome;
}

/// fp32 differs by the order of sums. In bf16 a token meets other tiles, so its roundings differ.
void expect_same(const Outcome& a, const Outcome& b, DType dtype) {
  EXPECT_LT(relative_error(a.losses, b.losses), dtype == DType::kF32 ? 1e-6 : 5e-4);
  EXPECT_LT(relative_error(a.gradients, b.gradients), dtype == DType::kF32 ? 1e-5 : 2e-2);
}

void check_packing(Backend& backend, DType dtype) {
  const std::vector sequences = {random_tokens(70, 1), random_tokens(1, 2), random_tokens(5, 3),
                                 random_tokens(66, 4)};
  std::vector<PackedBatch> apart;
  for (const Tokens& tokens : sequences) apart.push_back(batch_of({tokens}));
  expect_same(outcome_of(backend, dtype, {batch_of(sequences)}), outcome_of(backend, dtype, apart), dtype);
}

/// A dialogue of two turns, each with a rejected reply beside the one that the dialogue goes on from.
void check_trees(Backend& backend, DType dtype) {
  PackedBatch tree;
  std::vector<PackedBatch> apart;
  Tokens history;
  int last = -1;
  for (int turn = 0; turn < 2; ++turn) {
    const Tokens question = random_tokens(17, 10 + turn);
    const int fork = tree.add(question, {}, last);
    history.insert(history.end(), question.begin(), question.end());
    const Tokens chosen = random_tokens(11, 20 + turn);
    for (const Tokens& reply : {random_tokens(45, 30 + turn), chosen}) {
      last = tree.add(reply, ones(reply), fork);
      PackedBatch& path = apart.emplace_back();
      path.add(reply, ones(reply), path.add(history));
    }
    history.insert(history.end(), chosen.begin(), chosen.end());
  }
  expect_same(outcome_of(backend, dtype, {tree}), outcome_of(backend, dtype, apart), dtype);
}

TEST(Gpt2, PackedEqualsUnpacked) { check_packing(cpu_backend(), DType::kF32); }
TEST(Gpt2, TreeEqualsSeparateSequences) { check_trees(cpu_backend(), DType::kF32); }

TEST(Gpt2, CudaPackedEqualsUnpacked) {
  SKIP_WITHOUT_CUDA();
  for (const DType dtype : {DType::kF32, DType::kBf16}) check_packing(*cuda_backend(), dtype);
}

TEST(Gpt2, CudaTreeEqualsSeparateSequences) {
  SKIP_WITHOUT_CUDA();
  for (const DType dtype : {DType::kF32, DType::kBf16}) check_trees(*cuda_backend(), dtype);
}

std::vector<float> loss_curve(Backend& backend, DType dtype) {
  Gpt2Trainer trainer(backend, dtype, small_model(0.1F), {.weight_decay = 0.1F, .max_gradient_norm = 1}, 128);
  const size_t planned = trainer.activation_bytes();
  std::vector<float> curve;
  for (int step = 0; step < 20; ++step) {
    trainer.accumulate(batch_of({random_tokens(30 + step, 1), random_tokens(9, 2)}),
                       RandomKey::from_seed(step));
    trainer.update(0.01F);
    curve.push_back(trainer.take_loss() / static_cast<float>(37 + step));
  }
  EXPECT_EQ(trainer.activation_bytes(), planned);
  EXPECT_LT(curve.back(), curve.front() / 2);
  return curve;
}

TEST(Gpt2, TrainingDoesNotDependOnTheThreads) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const std::vector<float> alone = loss_curve(cpu_backend(), DType::kF32);
  omp_set_num_threads(3);
  EXPECT_EQ(loss_curve(cpu_backend(), DType::kF32), alone);
  omp_set_num_threads(threads);
}

TEST(Gpt2, CudaFollowsTheCpuLossCurve) {
  SKIP_WITHOUT_CUDA();
  const std::vector<float> expected = loss_curve(cpu_backend(), DType::kF32);
  // Both backends draw the same dropout masks, so only rounding parts the curves.
  EXPECT_LT(relative_error(loss_curve(*cuda_backend(), DType::kF32), expected), 2e-4);
  EXPECT_LT(relative_error(loss_curve(*cuda_backend(), DType::kBf16), expected), 2e-2);
}

/// Fits the head and the trunk to a score for each of two sequences, by squared error.
void check_scalar_head(Backend& backend, DType dtype) {
  Gpt2Weights weights = small_model();
  add_scalar_head(weights, 2);
  Gpt2 model(backend, dtype, weights);
  Adam adam(model.parameters(), {}, 0.001F);
  BatchBuffer buffer(backend, model.config(), 16);
  Tape tape(backend, dtype);
  const Gpt2Inputs inputs = buffer.upload(batch_of({{1, 2, 3}, {4, 2, 3}}));
  const Buffer<int32_t> last_rows(backend, std::vector{2, 5});
  const Buffer<float> negated_goals(backend, std::vector{-1.0F, 1.0F});
  Var scores;
  for (int step = 0; step < 10; ++step) {
    tape.run(Mode::kTrain, [&](Tape& t) {
      scores = model.scalars(t, model.hidden(t, inputs), last_rows.data(), 2);
      t.add_gradient(scores, scores.value());
      t.add_gradient(scores, Tensor::of(negated_goals.data(), 2, 1));
    });
    adam.step();
  }
  const std::vector<float> found = download_floats(backend, scores.value());
  EXPECT_GT(found[0], 0.3F);
  EXPECT_LT(found[1], -0.3F);
  EXPECT_NE(model.weights().file.at(Gpt2::kScalarHead).bytes, weights.file.at(Gpt2::kScalarHead).bytes);
}

TEST(Gpt2, TheScalarHeadLearns) { check_scalar_head(cpu_backend(), DType::kF32); }

TEST(Gpt2, CudaScalarHeadLearns) {
  SKIP_WITHOUT_CUDA();
  check_scalar_head(*cuda_backend(), DType::kBf16);
}

TEST(Gpt2, BadBatchesAreRefused) {
  BatchBuffer buffer(cpu_backend(), small_model().config, 200);
  EXPECT_FAILS_WITH(buffer.upload(batch_of({{1, 70}})), "token 70 lies outside");
  EXPECT_FAILS_WITH(buffer.upload(batch_of({random_tokens(129, 1)})),
                    "longer than the model's 128 positions");
  EXPECT_FAILS_WITH(buffer.upload(batch_of({random_tokens(101, 1), random_tokens(100, 1)})),
                    "past the limit of 200");
  PackedBatch batch = batch_of({{1, 2}, {3}});
  EXPECT_FAILS_WITH(batch.add(Tokens{4}, {}, 1), "row 1 cannot be a parent");
  EXPECT_FAILS_WITH(Gpt2Trainer(cpu_backend(), DType::kBf16, small_model(), {}, 8), "fp32");
}

}  // namespace
}  // namespace throng::testing
