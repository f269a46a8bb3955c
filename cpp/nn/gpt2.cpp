#include "nn/gpt2.hpp"

#include <algorithm>
#include <cmath>

namespace throng {
namespace {

constexpr const char* kTokenTable = "transformer.wte.weight";
constexpr const char* kPositionTable = "transformer.wpe.weight";
constexpr int64_t kGpuRowMultiple = 128;
constexpr int64_t kVocabularyMultiple = 64;
constexpr int64_t kArraysOfRows = 4;
constexpr int64_t kArraysOfPredictions = 3;

/// Biases and norms do not decay, as in the trainer of `transformers`.
std::vector<ParameterSpec> specs_of(const Gpt2Weights& weights) {
  std::vector<ParameterSpec> specs;
  for (const auto& [name, shape] : gpt2_parameters(weights.config)) {
    const bool output = name == weights.config.output_name();
    specs.push_back({name, shape, {}, shape.size() > 1, output ? kVocabularyMultiple : 1});
  }
  if (weights.file.tensors.contains(Gpt2::kScalarHead))
    specs.push_back({Gpt2::kScalarHead, {1, weights.config.width}});
  return specs;
}

}  // namespace

BatchBuffer::BatchBuffer(Backend& backend, const Gpt2Config& config, int64_t max_rows)
    : config_(config),
      max_rows_(max_rows),
      multiple_(backend.device() == Device::kCuda ? kGpuRowMultiple : 1),
      words_(backend, (kArraysOfRows + kArraysOfPredictions) * round_up(max_rows, multiple_)) {}

Gpt2Inputs BatchBuffer::layout(int64_t rows, int64_t predictions) const {
  require(std::max(rows, predictions) <= max_rows_, "a batch of {} tokens is past the limit of {}", rows,
          max_rows_);
  rows = round_up(rows, multiple_);
  predictions = round_up(predictions, multiple_);
  const int32_t* first = words_.data();
  const int32_t* rest = first + kArraysOfRows * rows;
  return {rows,
          first,
          first + rows,
          {first + 2 * rows, first + 3 * rows},
          predictions,
          rest,
          {rest + predictions, reinterpret_cast<const float*>(rest + 2 * predictions)}};
}

Gpt2Inputs BatchBuffer::upload(const PackedBatch& batch) {
  for (int64_t row = 0; row < batch.size(); ++row) {
    require(batch.tokens[row] >= 0 && batch.tokens[row] < config_.vocabulary,
            "the token {} lies outside the model's vocabulary of {}", batch.tokens[row], config_.vocabulary);
    require(batch.positions[row] < config_.positions, "a sequence is longer than the model's {} positions",
            config_.positions);
  }
  const Gpt2Inputs inputs = layout(batch.size(), std::ssize(batch.targets));
  std::vector<int32_t> words(kArraysOfRows * inputs.rows + kArraysOfPredictions * inputs.predictions, -1);
  const auto at = [&](const void* array) {
    return words.data() + (static_cast<const int32_t*>(array) - words_.data());
  };
  std::ranges::copy(batch.tokens, at(inputs.tokens));
  std::ranges::copy(batch.positions, at(inputs.positions));
  std::ranges::copy(batch.roots, at(inputs.mask.roots));
  std::ranges::copy(batch.ends, at(inputs.mask.ends));
  for (auto row = static_cast<int32_t>(batch.size()); row < inputs.rows; ++row) {
    at(inputs.mask.roots)[row] = row;
    at(inputs.mask.ends)[row] = row + 1;
  }
  std::ranges::copy(batch.sources, at(inputs.sources));
  std::ranges::copy(batch.targets, at(inputs.targets.ids));
  std::fill_n(at(inputs.targets.weights), inputs.predictions, 0);
  std::ranges::transform(batch.target_weights, at(inputs.targets.weights),
                         [](float weight) { return std::bit_cast<int32_t>(weight); });
  words_.upload(words);
  return inputs;
}

Gpt2::Gpt2(Backend& backend, DType dtype, const Gpt2Weights& weights)
    : config_(weights.config), parameters_(backend, dtype, specs_of(weights)) {
  parameters_.load(weights.file);
}

Var Gpt2::embed(Tape& tape, const Gpt2Inputs& inputs) const {
  const Var tokens = parameters_.master(kTokenTable);
  const Var positions = parameters_.master(kPositionTable);
  Var sum = tape.make(inputs.rows, config_.width, DType::kF32);
  tape.submit([&](NnOps& ops) {
    ops.gather_rows(tokens.value(), inputs.tokens, sum.value(), false);
    ops.gather_rows(positions.value(), inputs.positions, sum.value(), true);
  });
  tape.on_backward(sum, [=, &tape] {
    tape.submit([&](NnOps& ops) {
      ops.scatter_add_rows(sum.gradient(), inputs.tokens, tokens.gradient());
      ops.scatter_add_rows(sum.gradient(), inputs.positions, positions.gradient());
    });
  });
  return sum;
}

Var Gpt2::hidden(Tape& tape, const Gpt2Inputs& inputs) const {
  const auto project = [&](const Var& x, const std::string& module) {
    return linear(tape, x, parameters_[module + ".weight"], parameters_[module + ".bias"],
                  WeightLayout::kInputsByOutputs);
  };
  // Each branch joins the stream inside the norm that follows it.
  Var stream;
  const auto join = [&](const Var& branch, const std::string& module) {
    const Normalized joined = add_norm(
        tape, stream, branch, stream ? config_.residual_dropout : config_.embedding_dropout,
        parameters_.master(module + ".weight"), parameters_.master(module + ".bias"), config_.norm_epsilon);
    stream = joined.sum;
    return joined.out;
  };
  Var x = embed(tape, inputs);
  for (int layer = 0; layer < config_.layers; ++layer) {
    const std::string block = fmt::format("transformer.h.{}.", layer);
    x = project(join(x, block + "ln_1"), block + "attn.c_attn");
    x = attention(tape, x, inputs.mask, config_.heads, config_.attention_scale(layer),
                  config_.attention_dropout);
    x = join(project(x, block + "attn.c_proj"), block + "ln_2");
    x = linear_gelu(tape, x, parameters_[block + "mlp.c_fc.weight"], parameters_[block + "mlp.c_fc.bias"]);
    x = project(x, block + "mlp.c_proj");
  }
  return join(x, "transformer.ln_f");
}

Var Gpt2::logits(Tape& tape, const Var& hidden) const {
  return linear(tape, hidden, parameters_[config_.output_name()]);
}

Var Gpt2::token_losses(Tape& tape, const Var& hidden, const Gpt2Inputs& inputs) const {
  return output_loss(tape, embedding(tape, hidden, inputs.sources, inputs.predictions),
                     parameters_[config_.output_name()], config_.vocabulary, inputs.targets);
}

Var Gpt2::scalars(Tape& tape, const Var& hidden, const int32_t* rows, int64_t count) const {
  return linear(tape, embedding(tape, hidden, rows, count, DType::kF32), parameters_.master(kScalarHead));
}

Gpt2Weights Gpt2::weights() const {
  Gpt2Weights weights{config_, parameters_.weights()};
  weights.file.metadata["format"] = "pt";
  return weights;
}

void add_scalar_head(Gpt2Weights& weights, uint64_t seed) {
  const int width = weights.config.width;
  std::vector<float> values(width);
  for (int i = 0; i < width; ++i)
    values[i] = RandomKey::from_seed(seed).at(i).normal() / std::sqrt(width + 1.0F);
  weights.file.put_floats(Gpt2::kScalarHead, {1, width}, values);
}

}  // namespace throng
