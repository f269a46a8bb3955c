// The operations of recurrent decoders: a GRU's step, attention to an encoder's states, and the greedy
// choice. Tensors are fp32 and in device memory, and every sum has a fixed order. nn/decoder_layers.hpp
// checks shapes and puts these on a tape.
#pragma once

#include "core/tensor.hpp"
#include "nn/rules.hpp"

namespace throng {

struct AttentivePass;  // nn/attentive_ops.hpp
struct CopyLoss;       // nn/attentive_ops.hpp
class SequicityOps;    // users/sequicity/script.hpp

/// The rows of a batch of sentences, longest first, laid out step by step: each sentence's first token, then
/// the second token of those that have one, and so on.
struct Steps {
  static constexpr int kMost = 128;
  int count = 0;
  int32_t starts[kMost + 1] = {};

  [[nodiscard]] THRONG_HD int sentences(int step) const {
    return step < count ? starts[step + 1] - starts[step] : 0;
  }
  [[nodiscard]] THRONG_HD int64_t row(int step, int sentence) const { return starts[step] + sentence; }
  [[nodiscard]] THRONG_HD int64_t rows() const { return starts[count]; }
};

/// The part of a GRU's step that follows its two products. nn/gru_ops.hpp has the maths.
struct GruStep {
  Tensor gates;     ///< [sentence][gate][unit]
  Tensor products;  ///< Likewise. The backward pass overwrites them with their gradient.
  Tensor before;
  Tensor after;
  Tensor saved;  ///< [sentence][r, z, n, p_n][unit]

  THRONG_HD void advance(int64_t row, int64_t unit) const {
    const int64_t hidden = after.cols;
    const float* const given = gates.row(row) + unit;
    const float* const product = products.row(row) + unit;
    const float r = fast_sigmoid(given[0] + product[0]);
    const float z = fast_sigmoid(given[hidden] + product[hidden]);
    const float n = evaluate_activation(Activation::kTanh, given[2 * hidden] + r * product[2 * hidden]).value;
    after.row(row)[unit] = n + z * (before.row(row)[unit] - n);
    float* const kept = saved.row(row) + unit;
    kept[0] = r;
    kept[hidden] = z;
    kept[2 * hidden] = n;
    kept[3 * hidden] = product[2 * hidden];
  }
};

/// The gradients of the tensors of a `GruStep` that have the same names.
struct GruStepGradients {
  Tensor after;   ///< Given.
  Tensor gates;   ///< Overwritten.
  Tensor before;  ///< Added to, less the part that comes through the products.
  Tensor state;   ///< No gradient: it receives a copy of the state before the step.

  THRONG_HD void retreat(const GruStep& step, int64_t row, int64_t unit) const {
    const int64_t hidden = after.cols;
    const float* const kept = step.saved.row(row) + unit;
    const float r = kept[0];
    const float z = kept[hidden];
    const float n = kept[2 * hidden];
    const float h = step.before.row(row)[unit];
    const float gradient = after.row(row)[unit];
    const float candidate = gradient * (1.0F - z) * (1.0F - n * n);
    float* const to_gates = gates.row(row) + unit;
    float* const to_products = step.products.row(row) + unit;
    to_gates[0] = to_products[0] = candidate * kept[3 * hidden] * r * (1.0F - r);
    to_gates[hidden] = to_products[hidden] = gradient * (h - n) * z * (1.0F - z);
    to_gates[2 * hidden] = candidate;
    to_products[2 * hidden] = candidate * r;
    before.row(row)[unit] += gradient * z;
    state.row(row)[unit] = h;
  }
};

/// Pairs each of a decoder's rows with every token of its own source sentence. Of the three tensors, each
/// operation computes one from the other two; attention and its gradients are all made of these.
struct Pairing {
  Steps steps;
  const int32_t* offsets =
      nullptr;  ///< Source `i` has the rows of `sources` from offsets[i] to offsets[i + 1].
  Tensor rows;  ///< Laid out by `steps`.
  Tensor sources;
  Tensor pairs;  ///< [row][position in its source]. Tokens past the last column are not seen.

  [[nodiscard]] THRONG_HD int length(int sentence) const {
    const int tokens = offsets[sentence + 1] - offsets[sentence];
    return tokens < pairs.cols ? tokens : static_cast<int>(pairs.cols);
  }
  [[nodiscard]] THRONG_HD float* source(int sentence, int position) const {
    return sources.row(offsets[sentence] + position);
  }
};

class StepOps {
 public:
  virtual ~StepOps() = default;

  virtual void gru_step(const GruStep& step) = 0;
  virtual void gru_step_backward(const GruStep& step, const GruStepGradients& gradients) = 0;
  /// pairs[i][j] = rows[i] . source[j], and zero past the source's end.
  virtual void dot_pairs(const Pairing& pairing) = 0;
  /// rows[i] += pairs[i][j] * source[j] over all j.
  virtual void add_to_rows(const Pairing& pairing) = 0;
  /// source[j] += pairs[i][j] * rows[i] over all i.
  virtual void add_to_sources(const Pairing& pairing) = 0;
  /// pairs[i] = softmax(scores[i]) over the source's tokens, and zero past its end.
  virtual void softmax_pairs(const Pairing& pairing, const Tensor& scores) = 0;
  /// Turns the gradient of those `pairs` into that of the scores, in place.
  virtual void softmax_pairs_backward(const Pairing& pairing, const Tensor& gradient) = 0;
  /// The column of each row's largest element: the first of equals, and 0 if none exceeds -infinity.
  virtual void best_columns(const Tensor& scores, int32_t* columns) = 0;

  /// These take whole sentences through all their steps.
  virtual void attentive_gru(const AttentivePass& pass) = 0;
  virtual void attentive_gru_backward(const AttentivePass& pass) = 0;
  virtual void copy_loss(const CopyLoss& loss) = 0;
  virtual SequicityOps& sequicity() = 0;
};

}  // namespace throng
