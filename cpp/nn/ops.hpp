// The operations that all models share. Pointers and tensors are in device memory. No operation allocates
// device memory or synchronises, and every sum has a fixed order. A GPU takes fp32 and bf16, mixed freely
// except in `matmul`; the CPU takes fp32. nn/layers.hpp checks shapes and puts these on a tape.
#pragma once

#include "core/tensor.hpp"
#include "nn/rules.hpp"

namespace throng {

/// Where to put a contribution to a gradient. The first overwrites and later ones add.
struct Gradient {
  Tensor tensor;  ///< Absent for a constant.
  bool accumulate = false;
};

/// out (+)= op(a) op(b) + bias, with fp32 sums. `a` and `b` have one type; `out` has it too, or is fp32.
struct Matmul {
  Tensor a;
  Tensor b;
  Tensor out;
  bool transpose_a = false;
  bool transpose_b = false;
  bool accumulate = false;
  Tensor bias = {};         ///< One row, of the type of `out`.
  bool gelu = false;        ///< Applied last.
  Tensor before_gelu = {};  ///< Keeps GELU's input. Its stride is a multiple of 8.
  /// Unless zero, the algorithm is the one for this many rows, whatever their real number, so that a row's
  /// result does not depend on the rest of its batch.
  int64_t pinned_rows = 0;

  [[nodiscard]] int64_t depth() const { return transpose_a ? a.rows : a.cols; }
  void validate() const;
};

/// losses[i] = -log softmax(logits[i])[targets[i]], and the gradient of the sum of weights[i] * losses[i].
struct CrossEntropy {
  Tensor logits;
  int64_t classes = 0;               ///< Later columns are padding, with a gradient of zero.
  const int32_t* targets = nullptr;  ///< Negative: no loss and no gradient. Past the classes: NaN for both.
  const float* weights = nullptr;
  float* losses = nullptr;
  Tensor gradient = {};  ///< Overwritten, unless absent. It may be `logits`.
};

/// Flat arrays of `size` elements, a multiple of 8.
struct AdamStep {
  int64_t size = 0;
  int64_t decayed = 0;  ///< Weight decay applies to this many leading elements, a multiple of 8.
  float* weights = nullptr;
  uint16_t* rounded = nullptr;  ///< Unless null, gets the new weights in bf16.
  float* gradients = nullptr;   ///< Zeroed.
  float* means = nullptr;
  float* variances = nullptr;
  AdamState* state = nullptr;
  AdamSettings settings;
};

/// sum = residual + dropout(branch), and out = layer_norm(sum) * gain + bias.
struct AddNorm {
  Tensor residual;  ///< Absent counts as zero.
  Tensor branch;
  Dropout dropout;
  Tensor gain;
  Tensor bias;
  float epsilon = 0;
  Tensor sum;
  Tensor out;
  float* moments = nullptr;  ///< Each row's mean and reciprocal deviation, for the backward pass.
};

/// The gradients of the tensors of the same names. Those of `gain` and `bias` are added to.
struct AddNormGradients {
  Tensor out;
  Tensor sum;  ///< Absent counts as zero.
  Gradient residual;
  Gradient branch;
  Tensor gain;
  Tensor bias;
};

/// Packed trees of tokens in depth-first order; a plain sequence is a tree with no fork. A token attends to
/// itself and its ancestors, so query i sees key j if j <= i < ends[j].
struct AttentionMask {
  const int32_t* roots = nullptr;  ///< The first token of each token's tree.
  const int32_t* ends = nullptr;   ///< One past each token's last descendant.
};

/// out = dropout(softmax(scale * q k^T)) v for each head.
struct Attention {
  Tensor qkv;  ///< A row holds all heads' queries, then their keys, then their values.
  AttentionMask mask;
  int heads = 0;
  float scale = 0;
  Dropout dropout;
  Tensor out;
  float* log_sums = nullptr;  ///< [heads][rows], for the backward pass.

  enum Part : uint8_t { kQueries, kKeys, kValues };
  [[nodiscard]] THRONG_HD int head_width() const { return static_cast<int>(out.cols) / heads; }
  /// One head's columns, in a tensor laid out as `qkv` or, with no part, as `out`.
  [[nodiscard]] THRONG_HD Tensor slice(const Tensor& tensor, int head, Part part = kQueries) const {
    return tensor.slice_cols(part * out.cols + head * head_width(), head_width());
  }
  /// Where a query's entry is in `log_sums`, and its row of the dropout mask.
  [[nodiscard]] THRONG_HD int64_t index(int head, int64_t query) const { return head * out.rows + query; }
  [[nodiscard]] THRONG_HD DropoutRow dropout_row(int head, int64_t query) const {
    return dropout.row(query * heads + head);
  }
};

/// What the pass over queries leaves for the pass over keys.
struct alignas(16) QueryNote {
  float log_sum;
  float delta;  ///< The dot product of the output with its gradient.
  uint32_t dropout_key;
};

struct AttentionGradients {
  Tensor out;
  Tensor qkv;                  ///< Overwritten.
  QueryNote* notes = nullptr;  ///< Scratch memory, laid out as `log_sums`.
};

class NnOps {
 public:
  virtual ~NnOps() = default;

  virtual void matmul(const Matmul& product) = 0;
  /// to (+)= dropout(from). This is also the cast, the sum and the strided copy.
  virtual void assign(const Tensor& from, const Tensor& to, bool accumulate, const Dropout& dropout) = 0;
  virtual void activate(Activation kind, const Tensor& x, const Tensor& y) = 0;
  /// dx (+)= dy * slope(x). `dx` may be `x` or `dy`.
  virtual void activate_backward(Activation kind, const Tensor& x, const Tensor& dy, const Tensor& dx,
                                 bool accumulate) = 0;
  /// sums[0][j] += x[i][j] over all i.
  virtual void add_column_sums(const Tensor& x, const Tensor& sums) = 0;
  /// out[i] (+)= table[ids[i]]. A negative id gives zeros, and one past the table gives NaN.
  virtual void gather_rows(const Tensor& table, const int32_t* ids, const Tensor& out, bool accumulate) = 0;
  /// table[ids[i]] += rows[i], for the ids that lie in the table.
  virtual void scatter_add_rows(const Tensor& rows, const int32_t* ids, const Tensor& table) = 0;
  virtual void cross_entropy(const CrossEntropy& loss) = 0;
  /// *total += values[i] * weights[i] over all i.
  virtual void add_weighted_sum(const float* values, const float* weights, int64_t count, float* total) = 0;
  virtual void add_norm(const AddNorm& norm) = 0;
  virtual void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients) = 0;
  virtual void attention(const Attention& attention) = 0;
  virtual void attention_backward(const Attention& attention, const AttentionGradients& gradients) = 0;
  /// Clips by the global norm and updates. A gradient that is not finite changes no weight.
  virtual void adam_step(const AdamStep& step) = 0;
};

}  // namespace throng
