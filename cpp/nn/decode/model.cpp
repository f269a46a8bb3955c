#include "nn/decode/model.hpp"

#include "core/error.hpp"
#include "nn/ops.hpp"

namespace throng::decode {

Model::Model(Backend& backend, const Gpt2Config& config, const Sizes& sizes)
    : backend_(backend), config_(config), sizes_(sizes) {
  const int width = config.width;
  const DType dtype = sizes.dtype;
  const auto dense = [&](int inputs, int outputs, DType result) {
    return Dense{make_matrix(inputs, outputs), zeros(result, 1, outputs)};
  };
  token_embedding_ = zeros(DType::kF32, config.vocabulary, width);
  position_embedding_ = zeros(DType::kF32, config.positions, width);
  for (int layer = 0; layer < config.layers; ++layer) {
    blocks_.push_back({make_norm(), dense(width, 3 * width, dtype), dense(width, width, DType::kF32),
                       make_norm(), dense(width, config.inner, dtype),
                       dense(config.inner, width, DType::kF32)});
  }
  final_norm_ = make_norm();
  output_ = make_matrix(width, round_up(config.vocabulary, FrozenMatrix::kOutputMultiple));

  // The residual stream and the logits stay in fp32: GPT-2's logits lie near -100, where bf16 has steps of
  // 0.5.
  const int rows = sizes.most_rows;
  for (Streams* streams : {&all_rows_, &picked_rows_})
    *streams = {zeros(DType::kF32, rows, width), zeros(dtype, rows, width)};
  normed_ = zeros(dtype, rows, width);
  moments_ = zeros(DType::kF32, rows, 2);
  qkv_ = zeros(dtype, rows, 3 * width);
  inner_ = zeros(dtype, rows, config.inner);
  // These two are written before they are read, and a host gives memory only to the parts that are touched.
  logits_ = Tensor::dense(allocate(size_of(DType::kF32) * rows * output_.outputs), DType::kF32, rows,
                          output_.outputs);
  cache_ = {nullptr, dtype, config.heads, config.head_width(), sizes.pages};
  cache_.data = allocate(cache_.layer_size() * config.layers * size_of(dtype));
}

void* Model::allocate(int64_t bytes) {
  return memory_
      .emplace_back(backend_.allocate(bytes), [&owner = backend_](void* memory) { owner.release(memory); })
      .get();
}

Tensor Model::zeros(DType dtype, int64_t rows, int64_t cols) {
  const int64_t bytes = rows * cols * size_of(dtype);
  const Tensor tensor = Tensor::dense(allocate(bytes), dtype, rows, cols);
  backend_.zero(tensor.data, bytes);
  return tensor;
}

FrozenMatrix Model::make_matrix(int inputs, int outputs) {
  const Tensor storage = zeros(sizes_.dtype, round_up(outputs, FrozenMatrix::kOutputMultiple), inputs);
  return {storage.data, storage.dtype, inputs, outputs};
}

LayerNorm Model::make_norm() {
  return {zeros(DType::kF32, 1, config_.width), zeros(DType::kF32, 1, config_.width), config_.norm_epsilon};
}

KeyValues Model::cache(int layer) const {
  KeyValues one = cache_;
  one.data = cache_.flat().address(layer, 0);
  return one;
}

void Model::set_weights(const std::function<Tensor(const Gpt2Parameter&)>& locate) {
  const std::vector<Gpt2Parameter> parameters = gpt2_parameters(config_);
  auto parameter = parameters.begin();
  const auto next = [&] {
    const Tensor tensor = locate(*parameter);
    const Shape& shape = parameter->shape;
    require_shape(tensor, shape.size() == 1 ? 1 : shape[0], shape.back(), parameter->name.c_str());
    ++parameter;
    return tensor;
  };
  const auto copy = [&](const Tensor& to) { backend_.nn().assign(next(), to, false, {}); };
  const auto copy_norm = [&](const LayerNorm& norm) {
    copy(norm.scale);
    copy(norm.shift);
  };
  const auto copy_dense = [&](const Dense& dense) {
    backend_.decode().freeze(next(), false, dense.weights);
    copy(dense.bias);
  };
  copy(token_embedding_);
  copy(position_embedding_);
  for (const Block& block : blocks_) {
    copy_norm(block.attention_norm);
    copy_dense(block.qkv);
    copy_dense(block.attention_out);
    copy_norm(block.feed_forward_norm);
    copy_dense(block.expand);
    copy_dense(block.contract);
  }
  copy_norm(final_norm_);
  backend_.decode().freeze(config_.tied ? token_embedding_ : next(), true, output_);
}

void Model::linear(const State& state, Linear layer, int rows) {
  layer.in = layer.in.slice_rows(0, rows);
  layer.normed = normed_.slice_rows(0, rows);
  layer.moments = moments_.row(0);
  layer.out = layer.out.slice_rows(0, rows);
  layer.pinned_rows = sizes_.pinned_rows;
  backend_.decode().linear(state, layer);
}

void Model::finish_block(const State& state, const Block& block, const Streams& streams, int rows) {
  const auto add = [&](const Tensor& in, const Dense& dense) {
    linear(
        state,
        {.in = in, .weights = dense.weights, .bias = dense.bias, .out = streams.residual, .accumulate = true},
        rows);
  };
  add(streams.attended, block.attention_out);
  linear(state,
         {.in = streams.residual,
          .norm = block.feed_forward_norm,
          .weights = block.expand.weights,
          .bias = block.expand.bias,
          .out = inner_,
          .gelu = true},
         rows);
  add(inner_, block.contract);
}

void Model::run_trunk(const State& state, int rows, int tiles) {
  const Tensor residual = all_rows_.residual.slice_rows(0, rows);
  backend_.nn().gather_rows(token_embedding_, state.row_tokens, residual, false);
  backend_.nn().gather_rows(position_embedding_, state.row_positions, residual, true);
  for (int layer = 0; layer < config_.layers; ++layer) {
    const Block& block = blocks_[layer];
    linear(state,
           {.in = residual,
            .norm = block.attention_norm,
            .weights = block.qkv.weights,
            .bias = block.qkv.bias,
            .out = qkv_,
            .cache = cache(layer)},
           rows);
    backend_.decode().attend(state, {.queries = qkv_.slice_rows(0, rows).slice_cols(0, config_.width),
                                     .cache = cache(layer),
                                     .out = all_rows_.attended.slice_rows(0, rows),
                                     .scale = config_.attention_scale(layer),
                                     .tiles = tiles,
                                     .batch_invariant = sizes_.pinned_rows > 0});
    if (layer + 1 < config_.layers) finish_block(state, block, all_rows_, rows);
  }
}

void Model::gather_picks(const State& state, int picks) {
  NnOps& nn = backend_.nn();
  nn.gather_rows(all_rows_.residual, state.pick_rows, picked_rows_.residual.slice_rows(0, picks), false);
  nn.gather_rows(all_rows_.attended, state.pick_rows, picked_rows_.attended.slice_rows(0, picks), false);
}

void Model::run_head(const State& state, int rows, bool gathered) {
  const Streams& streams = gathered ? picked_rows_ : all_rows_;
  finish_block(state, blocks_.back(), streams, rows);
  linear(state, {.in = streams.residual, .norm = final_norm_, .weights = output_, .out = logits_}, rows);
}

}  // namespace throng::decode
