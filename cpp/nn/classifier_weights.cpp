#include "nn/classifier_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/random.hpp"

namespace throng {
namespace {

/// Small embeddings let a few epochs outweigh their initial noise.
constexpr float kDeviation = 0.1F;

void check_shape(const ClassifierShape& shape) {
  require(shape.vocabulary > 0 && shape.classes > 0 && shape.embedding > 0,
          "a classifier's vocabulary ({}), classes ({}) and embedding ({}) must be positive",
          shape.vocabulary, shape.classes, shape.embedding);
  require(shape.hidden > 0 && shape.hidden <= kMaxGruHidden,
          "a classifier's hidden size must be from 1 to {}, not {}", kMaxGruHidden, shape.hidden);
}

/// Calls `visit(name, shape, values)` for each tensor of the file. A GRU's `values` come up twice, for the
/// forward direction and then for the backward one.
template <class Weights, class Visit>
void for_each_tensor(Weights& weights, const Visit& visit) {
  const ClassifierShape& shape = weights.shape;
  const int64_t hidden = shape.hidden;
  const int64_t gates = kGruGates * hidden;
  visit("embedding.weight", Shape{shape.vocabulary, shape.embedding}, weights.embedding);
  for (int index = 0; index < 2; ++index) {
    auto& layer = weights.layers[index];
    for (const char* direction : {"", "_reverse"}) {
      const auto name = [&](const char* part) { return fmt::format("gru.{}_l{}{}", part, index, direction); };
      visit(name("weight_ih"), Shape{gates, index == 0 ? shape.embedding : 2 * hidden}, layer.input.weight);
      visit(name("bias_ih"), Shape{gates}, layer.input.bias);
      visit(name("weight_hh"), Shape{gates, hidden}, layer.recurrent.weight);
      visit(name("bias_hh"), Shape{gates}, layer.recurrent.bias);
    }
  }
  visit("head.weight", Shape{shape.classes, 2 * hidden}, weights.head.weight);
  visit("head.bias", Shape{shape.classes}, weights.head.bias);
}

int64_t elements(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

/// Modified Gram-Schmidt on the rows of a square matrix.
void orthonormalise(float* matrix, int64_t size) {
  for (float* row = matrix; row < matrix + size * size; row += size) {
    for (const float* other = matrix; other < row; other += size) {
      const float overlap = std::inner_product(row, row + size, other, 0.0F);
      for (int64_t i = 0; i < size; ++i) row[i] -= overlap * other[i];
    }
    const float norm = std::sqrt(std::inner_product(row, row + size, row, 0.0F));
    for (int64_t i = 0; i < size; ++i) row[i] /= norm;
  }
}

}  // namespace

ClassifierWeights ClassifierWeights::random(const ClassifierShape& shape, uint64_t seed) {
  check_shape(shape);
  ClassifierWeights weights;
  weights.shape = shape;
  int tensor = 0;
  for_each_tensor(weights, [&](const std::string& name, const Shape& size, std::vector<float>& values) {
    const RandomKey key = RandomKey::from_seed(seed).at(tensor++);
    const bool recurrent = name.starts_with("gru.weight_hh");
    const bool normal = recurrent || name.starts_with("embedding");
    const float bound =
        1.0F / std::sqrt(static_cast<float>(shape.hidden * (name.starts_with("head") ? 2 : 1)));
    const size_t start = values.size();
    for (int64_t i = 0; i < elements(size); ++i) {
      values.push_back(normal ? kDeviation * key.at(i).normal()
                              : bound * (2.0F * key.at(i).uniform() - 1.0F));
    }
    for (size_t gate = 0; recurrent && gate < kGruGates; ++gate) {
      orthonormalise(&values[start + gate * shape.hidden * shape.hidden], shape.hidden);
    }
  });
  return weights;
}

ClassifierWeights ClassifierWeights::read(const ClassifierShape& shape, const TensorFile& file) {
  check_shape(shape);
  ClassifierWeights weights;
  weights.shape = shape;
  for_each_tensor(weights, [&](const std::string& name, const Shape& size, std::vector<float>& values) {
    const std::vector<float> part = file.floats(name, size);
    values.insert(values.end(), part.begin(), part.end());
  });
  return weights;
}

TensorFile ClassifierWeights::write() const {
  TensorFile file;
  for_each_tensor(*this, [&](const std::string& name, const Shape& size, const std::vector<float>& values) {
    const std::span<const float> all(values);
    file.put_floats(name, size,
                    name.ends_with("_reverse") ? all.last(elements(size)) : all.first(elements(size)));
  });
  return file;
}

FrozenClassifier ClassifierWeights::freeze() const {
  FrozenClassifier frozen{shape, {}, layers[1].input, {layers[0].recurrent, layers[1].recurrent}, head};
  const Affine& input = layers[0].input;
  const size_t gates = input.bias.size();
  const size_t width = shape.embedding;
  std::vector<float> by_input(input.weight.size());
  for (size_t i = 0; i < by_input.size(); ++i) by_input[i % width * gates + i / width] = input.weight[i];
  frozen.token_gates.resize(shape.vocabulary * gates);
  for (size_t i = 0; i < embedding.size(); ++i) {
    float* sums = &frozen.token_gates[i / width * gates];
    if (i % width == 0) std::copy_n(input.bias.data(), gates, sums);
    const float* weights = &by_input[i % width * gates];
    const float value = embedding[i];
#pragma omp simd
    for (size_t gate = 0; gate < gates; ++gate) sums[gate] += value * weights[gate];
  }
  return frozen;
}

int check_sentences(const ClassifierShape& shape, std::span<const LabelledSentence> sentences) {
  size_t longest = 0;
  for (size_t index = 0; index < sentences.size(); ++index) {
    const auto& [tokens, label] = sentences[index];
    require(label >= 0 && label < shape.classes, "sentence {} has label {}, and there are {} classes", index,
            label, shape.classes);
    for (const int32_t token : tokens) {
      require(token >= 0 && token < shape.vocabulary, "sentence {} has token {}, and the vocabulary has {}",
              index, token, shape.vocabulary);
    }
    require(tokens.size() <= kMaxSentenceLength, "sentence {} has {} tokens, and the limit is {}", index,
            tokens.size(), kMaxSentenceLength);
    longest = std::max(longest, tokens.size());
  }
  return static_cast<int>(longest);
}

}  // namespace throng
