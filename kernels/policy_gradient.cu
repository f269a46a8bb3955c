// The policy's loss and gradient, fused. A block takes one shard of one run, 32 steps at a time.
//
// 1. A group of eight lanes runs one step forward and back to the hidden layer. It also enters the step's
//    features in a table of [weight row][step] counts in shared memory, which transposes the sparse input.
// 2. A group takes each row that the tile touched, sums its steps' slopes in step order, and adds the sum to
//    the gradient. A row has one owner and no float is added atomically, so the result is reproducible.
//
// Adds to `gradients`, overwrites `losses`, and sets `rows_seen`.
#include "kernels/policy_gradient.hpp"

#include "cuda/check.hpp"
#include "kernels/policy_forward.cuh"
#include "rl/update.hpp"

namespace throng::kernels {
namespace {

constexpr int kTile = 32;
constexpr int kThreads = kTile * kGroupLanes;
constexpr int kCountWords = kTile / 4;

struct Tile {
  alignas(16) float hidden[kTile][kPolicyColumns];
  alignas(16) float hidden_slopes[kTile][kPolicyColumns];
  float output_slopes[kTile][kPolicyOutputs];
  float losses[kTile];
  int touched_total;  ///< Never reset: a tile's rows are those counted since the tile before.
};

/// The transposed input, in dynamic shared memory. It is all zero between tiles.
struct Transpose {
  uint32_t* steps;    ///< [row]: one bit for each step that has the feature.
  uint32_t* counts;   ///< [row][kCountWords]: one byte for each step.
  uint16_t* touched;  ///< The rows whose `steps` are not zero, in any order.

  __device__ Transpose(uint32_t* memory, int rows)
      : steps(memory),
        counts(memory + rows),
        touched(reinterpret_cast<uint16_t*>(counts + rows * kCountWords)) {}

  static size_t bytes(int rows) { return rows * (sizeof(uint32_t) * (1 + kCountWords) + sizeof(uint16_t)); }

  [[nodiscard]] __device__ int count(int row, int step) const {
    return reinterpret_cast<const uint8_t*>(counts + row * kCountWords)[step];
  }
};

/// Phase 1 for the group's step, which is null past the end of the shard. Returns the step's share of the
/// loss.
__device__ float backpropagate(const Update& job, int run, const Step* step, float share, Tile& tile,
                               int group, int lane) {
  const float* weights = job.weights + run * policy_size(job.rows);
  float outputs[kPolicyOutputs];
  const Slice hidden = policy_forward(weights, step != nullptr ? step->state.features : nullptr,
                                      step != nullptr ? step->state.size : 0, lane, outputs);
  if (step == nullptr) return 0;
  float slopes[kPolicyOutputs];
  const float loss = turn_loss(job.objective_of(run), job.summaries[run], step->decision, outputs, slopes);
  Slice slope;
#pragma unroll
  for (int o = 0; o < kPolicyOutputs; ++o) {
    slope.add(share * slopes[o], Slice::load(weights + o * kPolicyColumns, lane));
    if (lane == o) tile.output_slopes[group][o] = share * slopes[o];
  }
  slope.zip(hidden, [](float& sum, float unit) { sum *= 1 - unit * unit; });
  hidden.store(tile.hidden[group], lane);
  slope.store(tile.hidden_slopes[group], lane);
  return share * loss;
}

__device__ void enter_features(const State& state, const Transpose& input, Tile& tile, int touched_before,
                               int group, int lane) {
  for (int i = lane; i < state.size; i += kGroupLanes) {
    const Feature feature = state.features[i];
    atomicAdd(&input.counts[feature.row() * kCountWords + group / 4], feature.count() << (group % 4 * 8));
    if (atomicOr(&input.steps[feature.row()], bit(group)) == 0) {
      input.touched[atomicAdd(&tile.touched_total, 1) - touched_before] =
          static_cast<uint16_t>(feature.row());
    }
  }
}

/// Phase 2 for one row of the first layer.
__device__ void add_input_row(const Transpose& input, const Tile& tile, int row, float* gradient, int lane) {
  const Slice before = Slice::load(gradient + row * kPolicyColumns, lane);
  Slice sum;
  for (uint32_t steps = input.steps[row]; steps != 0; steps &= steps - 1) {
    const int step = __ffs(static_cast<int>(steps)) - 1;
    sum.add(static_cast<float>(input.count(row, step)), Slice::load(tile.hidden_slopes[step], lane));
  }
  sum.add(1, before);
  sum.store(gradient + row * kPolicyColumns, lane);
}

__global__ void __launch_bounds__(kThreads, 4)
    gradient_by_shard(const __grid_constant__ Update job, int minibatch) {
  __shared__ Tile tile;
  extern __shared__ uint32_t transpose_memory[];
  const int thread = static_cast<int>(threadIdx.x);
  const int group = thread / kGroupLanes;
  const int lane = thread % kGroupLanes;
  const int run = static_cast<int>(blockIdx.x) / job.shards;
  const int shard = static_cast<int>(blockIdx.x) % job.shards;
  const Range whole = job.minibatch_of(run, minibatch);
  if (whole.count == 0) return;
  const Range part = Update::part_of(whole, shard, job.shards);
  float* gradient = job.gradient_of(run, shard);

  const Transpose input(transpose_memory, job.rows);
  for (int i = thread; i < job.rows * (1 + kCountWords); i += kThreads) transpose_memory[i] = 0;
  if (thread == 0) tile.touched_total = 0;
  __syncthreads();

  // A warp owns one output's weights, two columns for each lane, and that output's bias.
  const int output = thread / 32;
  float2 weight_sum{};
  float bias_sum = 0;
  float loss = 0;
  int touched_before = 0;
  for (int done = 0; done < part.count; done += kTile) {
    const int size = min(kTile, part.count - done);
    const Step* step =
        group < size ? job.batch.episode(run, 0) + job.order_of(run)[part.first + done + group] : nullptr;
    loss += backpropagate(job, run, step, 1.0F / static_cast<float>(whole.count), tile, group, lane);
    if (step != nullptr) enter_features(step->state, input, tile, touched_before, group, lane);
    __syncthreads();

    const int touched = tile.touched_total - touched_before;
    touched_before += touched;
    for (int i = group; i < touched; i += kTile) add_input_row(input, tile, input.touched[i], gradient, lane);
    __syncwarp();
    for (int i = group; i < touched; i += kTile) {
      const int row = input.touched[i];
      input.counts[row * kCountWords + lane] = 0;
      if (lane == 0) input.steps[row] = 0;
      if (lane == 0) job.rows_seen_of(run)[row] = 1;
    }
    for (int i = 0; i < size && output < kPolicyOutputs; ++i) {
      const float slope = tile.output_slopes[i][output];
      const float2 units = reinterpret_cast<const float2*>(tile.hidden[i])[thread % 32];
      weight_sum = {fmaf(slope, units.x, weight_sum.x), fmaf(slope, units.y, weight_sum.y)};
      bias_sum += slope;
    }
    __syncthreads();
  }

  if (output < kPolicyOutputs) {
    gradient[2 * thread] += weight_sum.x;
    gradient[2 * thread + 1] += weight_sum.y;
    if (thread % 32 == 0) gradient[kOutputBiasRow * kPolicyColumns + output] += bias_sum;
  }
  if (lane == 0) tile.losses[group] = loss;
  __syncthreads();
  if (thread != 0) return;
  for (int i = 1; i < kTile; ++i) loss += tile.losses[i];
  job.losses[blockIdx.x] = loss;
}

}  // namespace

void policy_gradient(const Update& job, int minibatch, cudaStream_t stream) {
  static_assert(kCountWords == kGroupLanes && kPolicyOutputs <= kThreads / 32);
  const size_t bytes = Transpose::bytes(job.rows);
  THRONG_CUDA_CHECK(cudaFuncSetAttribute(gradient_by_shard, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         static_cast<int>(bytes)));
  gradient_by_shard<<<job.runs * job.shards, kThreads, bytes, stream>>>(job, minibatch);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
