// Attention in fp32 arithmetic, for either type and any head width up to 256. Like the flash kernels it
// stores no scores. A group of lanes owns one token of one head, a chunk to each lane, and goes through the
// tokens that it attends to (or that attend to it) one by one. Outputs are overwritten.
#include <bit>

#include "core/error.hpp"
#include "cuda/check.hpp"
#include "kernels/attention_general.hpp"
#include "kernels/chunk.cuh"

namespace throng::kernels {
namespace {

constexpr int kThreads = 128;

struct Group {
  int lanes;
  int token;
  int head;
  int col;
  uint32_t members;

  __device__ explicit Group(int lane_count)
      : lanes(lane_count),
        token(blockIdx.x * (kThreads / lanes) + threadIdx.x / lanes),
        head(blockIdx.y),
        col(threadIdx.x % lanes * kChunk),
        members(~0U >> (32 - lanes) << (threadIdx.x % 32 / lanes * lanes)) {}

  __device__ float dot(const Chunk& a, const Chunk& b) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kChunk; ++i) sum += a.at[i] * b.at[i];
    for (int offset = lanes / 2; offset > 0; offset /= 2) sum += __shfl_xor_sync(members, sum, offset);
    return sum;
  }
};

/// sum = sum * keep + term * weight.
__device__ void blend(Chunk& sum, float keep, const Chunk& term, float weight) {
#pragma unroll
  for (int i = 0; i < kChunk; ++i) sum.at[i] = sum.at[i] * keep + term.at[i] * weight;
}

__global__ void __launch_bounds__(kThreads) attend(Attention a, int lanes) {
  const Group g(lanes);
  if (g.token >= a.out.rows) return;
  const Tensor keys = a.slice(a.qkv, g.head, Attention::kKeys);
  const Tensor values = a.slice(a.qkv, g.head, Attention::kValues);
  const Chunk query = load_chunk(a.slice(a.qkv, g.head), g.token, g.col);
  const DropoutRow mask = a.dropout_row(g.head, g.token);
  float largest = -INFINITY;
  float sum = 0;
  Chunk out{};
  for (int key = a.mask.roots[g.token]; key <= g.token; ++key) {
    if (g.token >= a.mask.ends[key]) continue;
    const float score = a.scale * g.dot(query, load_chunk(keys, key, g.col));
    const float keep = fast_exp(fminf(largest - score, 0.0F));
    largest = fmaxf(largest, score);
    const float weight = fast_exp(score - largest);
    sum = sum * keep + weight;
    blend(out, keep, load_chunk(values, key, g.col), weight * mask.key_factor(key));
  }
  for (float& value : out.at) value /= sum;
  store_chunk(a.slice(a.out, g.head), g.token, g.col, out);
  if (g.col == 0) a.log_sums[a.index(g.head, g.token)] = largest + logf(sum);
}

__global__ void __launch_bounds__(kThreads)
    differentiate_queries(Attention a, AttentionGradients d, int lanes) {
  const Group g(lanes);
  if (g.token >= a.out.rows) return;
  const Tensor keys = a.slice(a.qkv, g.head, Attention::kKeys);
  const Tensor values = a.slice(a.qkv, g.head, Attention::kValues);
  const Chunk query = load_chunk(a.slice(a.qkv, g.head), g.token, g.col);
  const Chunk dout = load_chunk(a.slice(d.out, g.head), g.token, g.col);
  const DropoutRow mask = a.dropout_row(g.head, g.token);
  const QueryNote note{a.log_sums[a.index(g.head, g.token)],
                       g.dot(dout, load_chunk(a.slice(a.out, g.head), g.token, g.col)), mask.key};
  if (g.col == 0) d.notes[a.index(g.head, g.token)] = note;
  Chunk dquery{};
  for (int index = a.mask.roots[g.token]; index <= g.token; ++index) {
    if (g.token >= a.mask.ends[index]) continue;
    const Chunk key = load_chunk(keys, index, g.col);
    const float probability = fast_exp(a.scale * g.dot(query, key) - note.log_sum);
    const float slope = g.dot(dout, load_chunk(values, index, g.col)) * mask.key_factor(index) - note.delta;
    blend(dquery, 1.0F, key, a.scale * probability * slope);
  }
  store_chunk(a.slice(d.qkv, g.head), g.token, g.col, dquery);
}

__global__ void __launch_bounds__(kThreads) differentiate_keys(Attention a, AttentionGradients d, int lanes) {
  const Group g(lanes);
  if (g.token >= a.out.rows) return;
  const Chunk key = load_chunk(a.slice(a.qkv, g.head, Attention::kKeys), g.token, g.col);
  const Chunk value = load_chunk(a.slice(a.qkv, g.head, Attention::kValues), g.token, g.col);
  const Tensor queries = a.slice(a.qkv, g.head);
  const Tensor douts = a.slice(d.out, g.head);
  DropoutRow mask = a.dropout.row(0);
  Chunk dkey{};
  Chunk dvalue{};
  for (int index = g.token; index < a.mask.ends[g.token]; ++index) {
    const QueryNote note = d.notes[a.index(g.head, index)];
    const Chunk query = load_chunk(queries, index, g.col);
    const Chunk dout = load_chunk(douts, index, g.col);
    mask.key = note.dropout_key;
    const float factor = mask.key_factor(g.token);
    const float probability = fast_exp(a.scale * g.dot(query, key) - note.log_sum);
    blend(dvalue, 1.0F, dout, probability * factor);
    blend(dkey, 1.0F, query, a.scale * probability * (g.dot(dout, value) * factor - note.delta));
  }
  store_chunk(a.slice(d.qkv, g.head, Attention::kKeys), g.token, g.col, dkey);
  store_chunk(a.slice(d.qkv, g.head, Attention::kValues), g.token, g.col, dvalue);
}

template <class Kernel, class... Arguments>
void launch(Kernel kernel, cudaStream_t stream, const Attention& attention, const Arguments&... arguments) {
  if (attention.out.size() == 0) return;
  const int width = attention.head_width();
  require(width <= 32 * kChunk, "a head of width {} is past the GPU's limit of {}", width, 32 * kChunk);
  const auto lanes = static_cast<int>(std::bit_ceil<unsigned>(ceil_div(width, kChunk)));
  const dim3 grid(ceil_div<int64_t>(attention.out.rows, kThreads / lanes), attention.heads);
  kernel<<<grid, kThreads, 0, stream>>>(attention, arguments..., lanes);
  THRONG_CHECK_LAUNCH();
}

}  // namespace

void general_attention(const Attention& attention, cudaStream_t stream) { launch(attend, stream, attention); }

void general_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                                cudaStream_t stream) {
  launch(differentiate_queries, stream, attention, gradients);
  launch(differentiate_keys, stream, attention, gradients);
}

}  // namespace throng::kernels
