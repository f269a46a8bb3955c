// The operations of the generation engine. Tensors and pointers are in device memory, and no operation
// allocates or synchronises. A tensor may have more rows than the planned step; the rest are padding.
#pragma once

#include "core/tensor.hpp"
#include "nn/decode/state.hpp"
#include "nn/ops.hpp"

namespace throng {
namespace decode {

/// The weights of a linear layer in the backend's own layout. The storage has `outputs` rounded up to
/// `kOutputMultiple`, and starts as zeros.
struct FrozenMatrix {
  static constexpr int kOutputMultiple = 64;

  void* data = nullptr;
  DType dtype = DType::kF32;
  int inputs = 0;
  int outputs = 0;
};

/// One layer's keys and values: [page][head][keys, then values][kPageTokens][head_width]. The CPU
/// transposes each block of keys.
struct KeyValues {
  void* data = nullptr;
  DType dtype = DType::kF32;
  int heads = 0;
  int head_width = 0;
  int pages = 0;

  /// The elements of one head's keys in one page; its values follow them.
  [[nodiscard]] THRONG_HD int block() const { return kPageTokens * head_width; }
  [[nodiscard]] THRONG_HD int64_t layer_size() const { return int64_t{pages} * heads * 2 * block(); }
  [[nodiscard]] THRONG_HD int64_t keys_of(int page, int head) const {
    return (int64_t{page} * heads + head) * 2 * block();
  }
  /// Where a token's element goes. `column` counts the keys of all heads and then their values.
  [[nodiscard]] THRONG_HD int64_t offset(int cell, int column) const {
    const int head = column / head_width;
    return keys_of(cell / kPageTokens, head % heads) + head / heads * block() +
           cell % kPageTokens * head_width + column % head_width;
  }
  /// The layer as one row.
  [[nodiscard]] THRONG_HD Tensor flat() const { return Tensor::dense(data, dtype, 1, layer_size()); }
};

struct LayerNorm {
  Tensor scale;  ///< fp32, as is `shift`.
  Tensor shift;
  float epsilon = 0;
};

/// out (+)= gelu(norm(in) weights + bias), where all but the product are optional.
struct Linear {
  Tensor in;
  LayerNorm norm = {};
  Tensor normed = {};        ///< Room for norm(in), in the type of the weights.
  float* moments = nullptr;  ///< Room for two floats a row.
  FrozenMatrix weights;
  Tensor bias = {};  ///< Of the type of `out`.
  Tensor out;
  bool gelu = false;
  bool accumulate = false;
  /// If present, `out` is queries, keys and values, and the last two are stored at the rows' cells.
  KeyValues cache = {};
  /// As in `Matmul`. Zero lets the number of rows choose the kernel.
  int pinned_rows = 0;

  /// The norm as an operation of its own.
  [[nodiscard]] AddNorm separate_norm() const {
    return {{}, in, {}, norm.scale, norm.shift, norm.epsilon, in, normed, moments};
  }
};

/// Causal attention of each planned tile over its seat's pages.
struct PagedAttention {
  Tensor queries;
  KeyValues cache;
  Tensor out;
  float scale = 1;
  int tiles = 0;  ///< No fewer than are planned.
  bool batch_invariant = true;
};

}  // namespace decode

class DecodeOps {
 public:
  virtual ~DecodeOps() = default;

  [[nodiscard]] virtual decode::StepCosts costs() const = 0;
  /// The size to run a step of `rows` at. Fewer sizes mean fewer graphs.
  [[nodiscard]] virtual int bucket(int rows) const = 0;

  /// `from` is [inputs, outputs], or [outputs, inputs] if `transposed`. It may have fewer outputs than `to`.
  virtual void freeze(const Tensor& from, bool transposed, const decode::FrozenMatrix& to) = 0;
  virtual void linear(const decode::State& state, const decode::Linear& layer) = 0;
  virtual void attend(const decode::State& state, const decode::PagedAttention& attention) = 0;
  /// Completes the planned picks. The rows of `logits` follow the picks if `gathered`, else the step's rows.
  virtual void pick(const decode::State& state, const Tensor& logits, bool gathered) = 0;
  /// `cache` is the first of `layers` in a row. No page is both read and written.
  virtual void copy_pages(const decode::KeyValues& cache, int layers, const decode::PageCopy* copies,
                          int count) = 0;

  /// Seats new requests, and plans a step of up to `most_rows`.
  virtual void admit(const decode::State& state, const decode::Admission* admissions, int count,
                     int most_rows) = 0;
  /// Takes in the picks, makes drafts, and plans the next step. `seats` is no fewer than are queued.
  virtual void advance(const decode::State& state, int seats, int most_rows) = 0;
};

}  // namespace throng
