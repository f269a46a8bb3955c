#include <cmath>

#include "bench/cases.hpp"
#include "nn/layers.hpp"
#include "nn/parameters.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

/// A small network that learns exclusive or.
struct Network {
  Network(Backend& backend, DType dtype)
      : parameters(backend, dtype,
                   {{"hidden", {16, 2}, Initializer::uniform(1)},
                    {"bias", {16}, Initializer::normal(0.5F), false},
                    {"out", {2, 16}, Initializer::uniform(0.3F)}}),
        adam(parameters, {.weight_decay = 0.01F, .max_gradient_norm = 1}, 0.05F),
        tape(backend, dtype),
        inputs(backend, 8),
        labels(backend, std::vector{0, 1, 1, 0}),
        weights(backend, std::vector(4, 0.25F)),
        loss(backend, 1) {
    parameters.initialize(RandomKey::from_seed(1));
    const Tensor x = Tensor::dense(inputs.data(), dtype, 4, 2);
    upload_floats(backend, x, std::vector<float>{0, 0, 0, 1, 1, 0, 1, 1});
    const auto forward = [this, x](Tape& t) {
      const Var hidden =
          activation(t, Activation::kTanh, linear(t, Var(x), parameters["hidden"], parameters["bias"]));
      cross_entropy(t, linear(t, dropout(t, hidden, 0.1F), parameters["out"]),
                    {labels.data(), weights.data(), loss.data()});
    };
    step = tape.record(Mode::kTrain, forward, [this] { adam.step(); });
  }

  float train(int first, int last) {
    for (int index = first; index < last; ++index) {
      loss.zero();
      tape.set_key(RandomKey::from_seed(index));
      step();
    }
    return loss.download()[0];
  }

  Parameters parameters;
  Adam adam;
  Tape tape;
  Buffer<float> inputs;
  Buffer<int32_t> labels;
  Buffer<float> weights;
  Buffer<float> loss;
  Graph step;
};

void check_training(Backend& backend, DType dtype) {
  Network unbroken(backend, dtype);
  const size_t planned = unbroken.tape.pool_bytes();
  unbroken.train(0, 30);
  TensorFile checkpoint = unbroken.parameters.weights();
  unbroken.adam.save(checkpoint);
  EXPECT_LT(unbroken.train(30, 60), 0.1F);
  EXPECT_EQ(unbroken.tape.pool_bytes(), planned);

  Network resumed(backend, dtype);
  resumed.parameters.load(checkpoint);
  resumed.adam.load(checkpoint);
  resumed.train(30, 60);
  const std::string before = resumed.parameters.weights().at("hidden").bytes;
  EXPECT_EQ(before, unbroken.parameters.weights().at("hidden").bytes);

  resumed.labels.upload(std::vector{2});
  EXPECT_TRUE(std::isnan(resumed.train(60, 61)));
  EXPECT_FAILS_WITH(resumed.adam.checked_state(), "1 of 61 gradients held a NaN");
  EXPECT_EQ(resumed.parameters.weights().at("hidden").bytes, before);
}

TEST(Tape, LearnsResumesAndRefusesNan) { check_training(cpu_backend(), DType::kF32); }

TEST(Tape, CudaLearnsResumesAndRefusesNan) {
  SKIP_WITHOUT_CUDA();
  check_training(*cuda_backend(), DType::kBf16);
}

void check_pinned_products(Backend& backend, DType dtype) {
  bench::Trial trial(backend, dtype);
  const Tensor a = trial.random(4096, 40, dtype);
  const Tensor b = trial.random(24, 40, dtype);
  const auto last_row = [&](int64_t rows) {
    const Tensor out = trial.random(rows, 24, dtype);
    backend.nn().matmul({.a = a.slice_rows(a.rows - rows, rows),
                         .b = b,
                         .out = out,
                         .transpose_b = true,
                         .pinned_rows = 1024});
    return download_floats(backend, out.slice_rows(rows - 1, 1));
  };
  for (const int64_t rows : {1, 2, 7, 49}) EXPECT_EQ(last_row(rows), last_row(4096)) << rows;
}

TEST(Matmul, APinnedRowIgnoresItsBatch) { check_pinned_products(cpu_backend(), DType::kF32); }

TEST(Matmul, CudaPinnedRowIgnoresItsBatch) {
  SKIP_WITHOUT_CUDA();
  check_pinned_products(*cuda_backend(), DType::kBf16);
}

TEST(Adam, FirstStepFollowsTheFormula) {
  for (const bool decoupled : {true, false}) {
    Parameters parameters(cpu_backend(), DType::kF32, {{"kept", {1}, {}, false}, {"decayed", {1}}});
    for (const auto& [name, gradient] : {std::pair{"kept", 3.0F}, {"decayed", -4.0F}}) {
      parameters.set(name, std::vector{2.0F});
      upload_floats(cpu_backend(), parameters[name].gradient(), std::vector{gradient});
    }
    Adam adam(parameters, {.weight_decay = 0.5F, .decoupled = decoupled, .max_gradient_norm = 1}, 0.1F);
    adam.step();
    EXPECT_FLOAT_EQ(adam.checked_state().gradient_norm, 5);
    // The first step is the rate times the gradient's sign. L2 turns the clipped -0.8 into +0.2.
    EXPECT_NEAR(parameters.weights().floats("kept", {1})[0], 1.9, 1e-6);
    EXPECT_NEAR(parameters.weights().floats("decayed", {1})[0], decoupled ? 2.0 : 1.9, 1e-6);
  }
}

TEST(Rules, FunctionsMatchTheirDefinitions) {
  for (int i = -800; i <= 800; ++i) {
    const float x = 0.1003F * static_cast<float>(i);
    EXPECT_NEAR(fast_exp(x) / std::exp(double{x}), 1, 2e-7) << x;
    const double gelu = 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    EXPECT_NEAR(evaluate_activation(Activation::kGelu, x).value, gelu, 1e-6);
    EXPECT_NEAR(evaluate_activation(Activation::kTanh, x).value, std::tanh(x), 3e-7);
  }
  EXPECT_EQ(fast_exp(-INFINITY), 0);
  EXPECT_TRUE(std::isnan(fast_exp(NAN)));
}

TEST(Rules, DropoutKeepsTheMeanAndItsDrawsAreIndependent) {
  const RandomKey key = RandomKey::from_seed(3);
  std::vector<float> means(4);
  for (int row = 0; row < 400; ++row) {
    const DropoutRow mask = Dropout{&key, 0, 0.3F}.row(row);
    for (int col = 0; col < 500; ++col) {
      const float factor = mask.factor(col) / 200000;
      means[0] += factor;
      means[1] += factor * mask.factor(col + 1);
      means[2] += factor * Dropout{&key, 0, 0.3F}.row(row + 1).factor(col);
      means[3] += factor * Dropout{&key, 1, 0.3F}.row(row).factor(col);
    }
  }
  EXPECT_THAT(means, Pointwise(FloatNear(0.012F), std::vector(4, 1.0F)));  // Five standard errors.
}

}  // namespace
}  // namespace throng::testing
