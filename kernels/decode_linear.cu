// A whole linear layer for up to eight rows in one kernel: norm, product, bias, GELU, residual and the store
// of keys and values. Its cost is reading the weights once, so a token's seven drafts come free.
//
// The weights, [outputs][inputs] in bf16, are the left operand of an mma, and the rows are its eight columns.
// A block takes 16 outputs at a time. Each warp takes 96 inputs, and the warps' sums meet in shared memory.
// A product does not care in which order it meets the inputs, so a lane loads eight neighbouring ones of each
// operand straight into its fragments. The first weights are in registers before the last kernel has ended.
#include <algorithm>

#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/mma.cuh"
#include "kernels/overlap.cuh"

namespace throng::kernels {
namespace {

using namespace decode;

constexpr int kOutputs = 16;
constexpr int kSlice = 32;  // The inputs of one load by each of four lanes.
constexpr int kSlices = 3;
constexpr int kResults = kOutputs * kFewRows;
constexpr int kMostWarps = 32;
constexpr size_t kMostShared = 48 << 10;

struct Weights {
  uint4 low[kSlices];   // Of output lane / 4,
  uint4 high[kSlices];  // and of the one eight further on.
};

__host__ __device__ int warps_for(int inputs) {
  return larger(kResults / 32, smaller(ceil_div(inputs, kSlice * kSlices), kMostWarps));
}

/// The padding puts neighbouring rows in different banks.
__host__ __device__ int normed_stride(int inputs) { return round_up(inputs, 2 * kSlice) + kSlice; }

size_t shared_bytes(const Linear& layer) {
  const int inputs = layer.weights.inputs;
  const size_t for_norm = 2 * inputs * sizeof(float) + kFewRows * normed_stride(inputs) * sizeof(uint16_t);
  return warps_for(inputs) * kResults * sizeof(float) + (layer.norm.scale ? for_norm : 0);
}

__device__ Weights load_weights(const FrozenMatrix& matrix, int output, int input) {
  const uint16_t* row =
      static_cast<const uint16_t*>(matrix.data) + int64_t{output + int(threadIdx.x % 32 / 4)} * matrix.inputs;
  Weights weights = {};
#pragma unroll
  for (int i = 0; i < kSlices; ++i) {
    if (input + i * kSlice >= matrix.inputs || output >= matrix.outputs) continue;
    weights.low[i] = __ldcs(reinterpret_cast<const uint4*>(row + input + i * kSlice));
    weights.high[i] = __ldcs(reinterpret_cast<const uint4*>(row + 8 * matrix.inputs + input + i * kSlice));
  }
  return weights;
}

__device__ void add_product(float (&sums)[4], const Weights& weights, const Tensor& in, int input) {
  const int row = threadIdx.x % 32 / 4;
#pragma unroll
  for (int i = 0; i < kSlices; ++i) {
    const bool inside = row < in.rows && input + i * kSlice < in.cols;
    const uint4 x =
        inside ? *reinterpret_cast<const uint4*>(in.row<uint16_t>(row) + input + i * kSlice) : uint4{};
    const uint4 low = weights.low[i];
    const uint4 high = weights.high[i];
    mma_bf16(sums, {low.x, high.x, low.y, high.y}, x.x, x.y);
    mma_bf16(sums, {low.z, high.z, low.w, high.w}, x.z, x.w);
  }
}

/// By one warp. The second and third passes find the row in the first-level cache.
__device__ void normalise_row(const float4* in, const float4* scale, const float4* shift, int width,
                              float epsilon, uint2* out) {
  const auto for_each = [&](const auto& visit) {
#pragma unroll 6
    for (int i = threadIdx.x % 32; i < width / 4; i += 32) visit(i, in[i]);
  };
  float sum = 0;
  for_each([&](int, float4 x) { sum += (x.x + x.y) + (x.z + x.w); });
  const float mean = reduce_lanes<SumOf>(sum) / width;
  const auto square = [&](float x) { return (x - mean) * (x - mean); };
  float squares = 0;
  for_each([&](int, float4 x) { squares += (square(x.x) + square(x.y)) + (square(x.z) + square(x.w)); });
  const float factor = rsqrtf(reduce_lanes<SumOf>(squares) / width + epsilon);
  const auto normed = [&](float x, float times, float plus) { return (x - mean) * factor * times + plus; };
  for_each([&](int i, float4 x) {
    const float4 a = scale[i];
    const float4 b = shift[i];
    out[i] = {pack_bf16(normed(x.x, a.x, b.x), normed(x.y, a.y, b.y)),
              pack_bf16(normed(x.z, a.z, b.z), normed(x.w, a.w, b.w))};
  });
}

/// Fetches the norm's parameters, waits for the last kernel, and returns the normed input in shared memory.
__device__ Tensor await_and_normalise(const Linear& layer, float* room) {
  const int inputs = layer.weights.inputs;
  auto* scale = reinterpret_cast<float4*>(room);
  auto* shift = reinterpret_cast<float4*>(room + inputs);
  for (int i = threadIdx.x; i < inputs / 4; i += blockDim.x) {
    scale[i] = layer.norm.scale.row<float4>(0)[i];
    shift[i] = layer.norm.shift.row<float4>(0)[i];
  }
  __syncthreads();
  wait_for_last_kernel();
  const Tensor normed = {room + 2 * inputs, DType::kBf16, layer.in.rows, inputs, normed_stride(inputs)};
  for (int row = threadIdx.x / 32; row < normed.rows; row += blockDim.x / 32) {
    normalise_row(reinterpret_cast<const float4*>(layer.in.row(row)), scale, shift, inputs,
                  layer.norm.epsilon, reinterpret_cast<uint2*>(normed.row<uint16_t>(row)));
  }
  __syncthreads();
  return normed;
}

template <bool kNorm>
__global__ void __launch_bounds__(kMostWarps * 32) multiply_few_rows(State state, Linear layer) {
  extern __shared__ __align__(16) float partial[];  // [warp][row][output], then the room for the norm
  const FrozenMatrix& matrix = layer.weights;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int warps = blockDim.x / 32;
  const int first_input = warp * kSlice * kSlices + lane % 4 * 8;
  const int row = threadIdx.x / kOutputs;  // The first kResults threads finish one result each.
  const auto load_bias = [&](int output) {
    return layer.bias && output < matrix.outputs
               ? load_element(layer.bias, 0, output + threadIdx.x % kOutputs)
               : 0.0F;
  };

  let_next_kernel_start();
  Weights weights = load_weights(matrix, blockIdx.x * kOutputs, first_input);
  float bias = load_bias(blockIdx.x * kOutputs);
  const int cell =
      layer.cache.data != nullptr && row < state.progress->planned.rows ? state.row_cells[row] : -1;
  if (!kNorm) wait_for_last_kernel();
  const Tensor in = kNorm ? await_and_normalise(layer, partial + warps * kResults) : layer.in;

  for (int output = blockIdx.x * kOutputs; output < matrix.outputs; output += gridDim.x * kOutputs) {
    const int col = output + threadIdx.x % kOutputs;
    const float before = layer.accumulate && row < in.rows ? load_element(layer.out, row, col) : 0.0F;
    float sums[4] = {};
    add_product(sums, weights, in, first_input);
    for (int skip = warps * kSlice * kSlices; skip < matrix.inputs; skip += warps * kSlice * kSlices)
      add_product(sums, load_weights(matrix, output, first_input + skip), in, first_input + skip);
    weights = load_weights(matrix, output + gridDim.x * kOutputs, first_input);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      partial[warp * kResults + (lane % 4 * 2 + i % 2) * kOutputs + i / 2 * 8 + lane / 4] = sums[i];
    __syncthreads();
    if (row < in.rows) {
      float result = bias;
      for (int other = 0; other < warps; ++other) result += partial[other * kResults + threadIdx.x];
      if (layer.gelu) result = evaluate_activation(Activation::kGelu, result).value;
      store_element(layer.out, row, col, before + result);
      const int queries = matrix.outputs / 3;
      if (cell >= 0 && col >= queries)
        store_element(layer.cache.flat(), 0, layer.cache.offset(cell, col - queries), result);
    }
    bias = load_bias(output + gridDim.x * kOutputs);
    __syncthreads();
  }
}

}  // namespace

bool fits_few_rows_kernel(const Linear& layer) {
  const FrozenMatrix& matrix = layer.weights;
  return layer.in.rows <= kFewRows && matrix.dtype == DType::kBf16 && matrix.inputs % kSlice == 0 &&
         matrix.outputs % kOutputs == 0 && shared_bytes(layer) <= kMostShared;
}

void linear_of_few_rows(const State& state, const Linear& layer, const Launcher& launcher) {
  require_shape(layer.in, layer.out.rows, layer.weights.inputs, "the input of a linear layer");
  require_shape(layer.out, layer.in.rows, layer.weights.outputs, "the output of a linear layer");
  const int warps = warps_for(layer.weights.inputs);
  // Blocks beyond those that are resident would each repeat the norm, and gain nothing.
  const int blocks =
      std::min(layer.weights.outputs / kOutputs, launcher.multiprocessors * (kMostWarps / warps));
  const auto kernel = layer.norm.scale ? multiply_few_rows<true> : multiply_few_rows<false>;
  launch_early(kernel, {blocks, warps * 32, shared_bytes(layer)}, launcher, state, layer);
}

}  // namespace throng::kernels
