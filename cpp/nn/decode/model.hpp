// GPT-2's forward pass over the rows of a planned step, on a copy of the weights laid out for decoding.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "nn/decode/ops.hpp"
#include "nn/gpt2_config.hpp"

namespace throng::decode {

class Model {
 public:
  struct Sizes {
    DType dtype;
    int most_rows;
    int pages;
    int pinned_rows;  ///< As in `Linear`; unless zero, a row's result does not depend on its step.
  };

  Model(Backend& backend, const Gpt2Config& config, const Sizes& sizes);

  /// `locate` gives each parameter in device memory; it is copied before the next is asked for.
  void set_weights(const std::function<Tensor(const Gpt2Parameter&)>& locate);

  /// Up to the last layer's attention, after which only the picks matter.
  void run_trunk(const State& state, int rows, int tiles);
  /// Moves the rows of the picks to the front of the head's input.
  void gather_picks(const State& state, int picks);
  void run_head(const State& state, int rows, bool gathered);

  [[nodiscard]] Tensor logits(int rows) const {
    return logits_.slice_rows(0, rows).slice_cols(0, config_.vocabulary);
  }
  [[nodiscard]] KeyValues cache(int layer) const;

 private:
  struct Dense {
    FrozenMatrix weights;
    Tensor bias;
  };
  struct Block {
    LayerNorm attention_norm;
    Dense qkv;
    Dense attention_out;
    LayerNorm feed_forward_norm;
    Dense expand;
    Dense contract;
  };
  /// What passes from a layer's attention to the rest of the layer.
  struct Streams {
    Tensor residual;
    Tensor attended;
  };

  void* allocate(int64_t bytes);
  Tensor zeros(DType dtype, int64_t rows, int64_t cols);
  FrozenMatrix make_matrix(int inputs, int outputs);
  LayerNorm make_norm();
  void finish_block(const State& state, const Block& block, const Streams& streams, int rows);
  void linear(const State& state, Linear layer, int rows);

  Backend& backend_;
  Gpt2Config config_;
  Sizes sizes_;
  std::vector<std::shared_ptr<void>> memory_;

  Tensor token_embedding_;
  Tensor position_embedding_;
  std::vector<Block> blocks_;
  LayerNorm final_norm_;
  FrozenMatrix output_;

  KeyValues cache_;
  Streams all_rows_;
  Streams picked_rows_;
  Tensor normed_;
  Tensor moments_;
  Tensor qkv_;
  Tensor inner_;
  Tensor logits_;
};

}  // namespace throng::decode
