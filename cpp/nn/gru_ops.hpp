// The operations of bidirectional GRUs. With input gates i = W_i x + b_i and products p = W_h h + b_h, each
// made of three parts in PyTorch's order, a step is
//
//   r = sigmoid(i_r + p_r),  z = sigmoid(i_z + p_z),  n = tanh(i_n + r p_n),  h' = n + z (h - n).
//
// Direction 0 reads a sentence forwards and direction 1 backwards. Both start from zeros.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/portable.hpp"
#include "nn/classifier.hpp"

namespace throng {

class StepOps;  // nn/step_ops.hpp

constexpr int kGruDirections = 2;
constexpr int kGruGates = 3;
/// Values that the forward pass keeps per unit for the backward pass: r, z, n and p_n.
constexpr int kGruSaved = 4;
constexpr int kMaxGruHidden = 256;

/// The position that a direction reads at `step` in a sentence of `length` tokens.
THRONG_HD int gru_position(int direction, int step, int length) {
  return direction == 0 ? step : length - 1 - step;
}

/// Whether row `index` of a batch has a length from 0 to the stride, and only tokens of the vocabulary.
THRONG_HD bool is_well_formed(const SentenceBatch& batch, int64_t index, int vocabulary) {
  const int length = batch.lengths[index];
  if (length < 0 || length > batch.stride) return false;
  bool known = true;
  for (int position = 0; position < length; ++position) {
    const int token = batch.tokens[index * batch.stride + position];
    known &= token >= 0 && token < vocabulary;
  }
  return known;
}

/// y = weight x + bias, in host memory. `weight` is [outputs][inputs].
struct Affine {
  std::vector<float> weight;
  std::vector<float> bias;
};

/// A classifier's weights, as inference wants them. The outputs of a GRU layer's maps are ordered
/// [direction][gate][unit].
struct FrozenClassifier {
  ClassifierShape shape;
  std::vector<float> token_gates;   ///< The first layer's input gates, for each token of the vocabulary.
  Affine projection;                ///< The second layer's input gates, from both first-layer states.
  std::array<Affine, 2> recurrent;  ///< Each layer's products, from the direction's own state.
  Affine head;
};

/// A classifier loaded on a device. `Classifier` checks the arguments and states the contract.
class ClassifierEngine {
 public:
  virtual ~ClassifierEngine() = default;
  virtual void classify(const SentenceBatch& batch, int32_t* labels, float* logits) = 0;
};

/// One layer's recurrence over sentences laid end to end, in device memory.
struct GruPass {
  const int32_t* offsets = nullptr;  ///< [sentences + 1], from 0 to `tokens`.
  int sentences = 0;
  int64_t tokens = 0;
  int hidden = 0;
  const float* weight = nullptr;  ///< [direction][gate][unit][hidden]
  const float* bias = nullptr;    ///< [direction][gate][unit]
  const float* gates = nullptr;   ///< [token][direction][gate][unit]
  float* states = nullptr;        ///< [token][direction][unit]
  float* finals = nullptr;        ///< [sentence][direction][unit]
  float* saved = nullptr;         ///< [token][direction][kGruSaved][unit]
};

/// The gradients of a `GruPass`. That of a direction's weight is `products` transposed times `previous`.
struct GruGradients {
  const float* states = nullptr;  ///< Given; null stands for zeros.
  const float* finals = nullptr;  ///< Given; null stands for zeros.
  float* gates = nullptr;         ///< Overwritten.
  float* products = nullptr;      ///< [direction][token][gate][unit], overwritten.
  float* previous = nullptr;      ///< [direction][token][unit]: receives the state before each token.
};

/// One step of one direction, backwards: what the units of a token read and write.
class GruStepGradient {
 public:
  THRONG_HD GruStepGradient(const GruPass& pass, const GruGradients& gradients, int sentence, int direction,
                            int step)
      : hidden_(pass.hidden) {
    const int start = pass.offsets[sentence];
    const int64_t token = start + gru_position(direction, step, pass.offsets[sentence + 1] - start);
    const int64_t row = token * kGruDirections + direction;
    const int64_t row_before = direction == 0 ? row - kGruDirections : row + kGruDirections;
    const int64_t row_by_direction = direction * pass.tokens + token;
    saved_ = pass.saved + row * kGruSaved * hidden_;
    if (step > 0) state_before_ = pass.states + row_before * hidden_;
    if (gradients.states != nullptr) given_ = gradients.states + row * hidden_;
    gates_ = gradients.gates + row * kGruGates * hidden_;
    products_ = gradients.products + row_by_direction * kGruGates * hidden_;
    previous_ = gradients.previous + row_by_direction * hidden_;
  }

  /// Takes the gradient that later steps send to a unit's h'. Returns that of its h, less the part that
  /// comes through `products()`.
  [[nodiscard]] THRONG_HD float through_gates(int unit, float carried) const {
    const float gradient = carried + (given_ != nullptr ? given_[unit] : 0.0F);
    const float h = state_before_ != nullptr ? state_before_[unit] : 0.0F;
    const float r = saved_[unit];
    const float z = saved_[hidden_ + unit];
    const float n = saved_[2 * hidden_ + unit];
    const float candidate = gradient * (1.0F - z) * (1.0F - n * n);
    gates_[unit] = products_[unit] = candidate * saved_[3 * hidden_ + unit] * r * (1.0F - r);
    gates_[hidden_ + unit] = products_[hidden_ + unit] = gradient * (h - n) * z * (1.0F - z);
    gates_[2 * hidden_ + unit] = candidate;
    products_[2 * hidden_ + unit] = candidate * r;
    previous_[unit] = h;
    return gradient * z;
  }

  [[nodiscard]] THRONG_HD const float* products() const { return products_; }

 private:
  int64_t hidden_;
  const float* saved_ = nullptr;
  const float* state_before_ = nullptr;
  const float* given_ = nullptr;
  float* gates_ = nullptr;
  float* products_ = nullptr;
  float* previous_ = nullptr;
};

class GruOps {
 public:
  virtual ~GruOps() = default;

  virtual std::unique_ptr<ClassifierEngine> load(const FrozenClassifier& model, int max_length) = 0;
  /// Overwrites `states`, `finals` and `saved`.
  virtual void forward(const GruPass& pass) = 0;
  virtual void backward(const GruPass& pass, const GruGradients& gradients) = 0;
  /// The operations of decoders, which go one way and a step at a time.
  virtual StepOps& steps() = 0;
};

}  // namespace throng
