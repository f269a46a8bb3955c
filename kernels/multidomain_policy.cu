// What lies between the multi-domain policy's matrix products and its dialogues. The policy has an
// independent sigmoid for each action, so a turn's log-probability is the sum of (taken ? x : 0) -
// softplus(x) over its logits x. A warp takes a turn, and each lane every 32nd action. All outputs are
// overwritten.
#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/multidomain.hpp"

namespace throng::kernels {
namespace {

using namespace multidomain;

constexpr int kThreads = 256;
constexpr int kWarp = 32;

__device__ int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

struct Sigmoid {
  float probability;
  float softplus;

  __device__ explicit Sigmoid(float logit) {
    const float small = __expf(-fabsf(logit));
    probability = __fdividef(logit < 0 ? small : 1, 1 + small);
    softplus = fmaxf(logit, 0) + __logf(1 + small);
  }
};

/// A thread writes eight inputs.
__global__ void spread_features(const Lane* lanes, Tensor inputs) {
  constexpr int kChunks = kPaddedFeatures / kChunk;
  const int64_t row = thread_index() / kChunks;
  const int first = static_cast<int>(thread_index() % kChunks) * kChunk;
  if (row >= inputs.rows) return;
  const uint32_t bits = lanes[row].features.words[first / 32] >> (first % 32);
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < kChunk; ++i) chunk.at[i] = has_bit(bits, i) ? 1.0F : 0.0F;
  store_chunk(inputs, row, first, chunk);
}

__global__ void choose_by_warp(const __grid_constant__ Choice job) {
  const int64_t row = thread_index() / kWarp;
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  if (row >= job.logits.rows) return;
  const RandomKey key = job.key_of(row);
  float log_probability = 0;
#pragma unroll
  for (int word = 0; word < Actions::kWords; ++word) {
    const int action = word * kWarp + lane;
    bool taken = false;
    if (action < kActions) {
      const float logit = load_element(job.logits, row, action);
      const Sigmoid sigmoid(logit);
      taken = job.takes(key, action, logit, sigmoid.probability);
      log_probability += (taken ? logit : 0) - sigmoid.softplus;
    }
    const uint32_t bits = __ballot_sync(~0U, taken);
    if (lane == 0) job.turns[row].actions.words[word] = bits;
  }
  log_probability = reduce_lanes<SumOf>(log_probability);
  if (lane == 0) job.turns[row].decision.log_probability = log_probability;
}

/// A thread takes a lane of dialogues.
__global__ void credit_by_lane(const __grid_constant__ Horizon job) {
  if (thread_index() < job.lanes) job.assign_credit(static_cast<int>(thread_index()));
}

__global__ void summarise_lanes(const __grid_constant__ Horizon job) {
  Moments own;
  for (int lane = static_cast<int>(threadIdx.x); lane < job.lanes; lane += static_cast<int>(blockDim.x)) {
    own.sum += job.moments[lane].sum;
    own.squares += job.moments[lane].squares;
  }
  const Moments all{reduce_block<SumOf>(static_cast<float>(own.sum)),
                    reduce_block<SumOf>(static_cast<float>(own.squares))};
  if (threadIdx.x == 0) job.summarise(all);
}

__global__ void loss_by_warp(const __grid_constant__ Loss job) {
  const int64_t row = thread_index() / kWarp;
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  if (row >= job.logits.rows) return;
  float residuals[Actions::kWords] = {};
  float spreads[Actions::kWords] = {};
  float log_probability = 0;
  float entropy = 0;
#pragma unroll
  for (int word = 0; word < Actions::kWords; ++word) {
    if (word * kWarp + lane >= kActions) continue;
    const float logit = load_element(job.logits, row, word * kWarp + lane);
    const float taken = has_bit(job.turns[row].actions.words[word], lane) ? 1.0F : 0.0F;
    const Sigmoid sigmoid(logit);
    log_probability += taken * logit - sigmoid.softplus;
    const float weighted = (logit - kPriorLogit) * sigmoid.probability;
    entropy += sigmoid.softplus - weighted;
    residuals[word] = sigmoid.probability - taken;
    spreads[word] = weighted * (1 - sigmoid.probability);
  }
  const Loss::Slopes slopes = job.of_turn(row, reduce_lanes<SumOf>(log_probability),
                                          reduce_lanes<SumOf>(entropy), load_element(job.values, row, 0));
  if (lane == 0) job.losses[row] = slopes.loss;
  if (!job.logit_gradients) return;
#pragma unroll
  for (int word = 0; word < Actions::kWords; ++word) {
    if (word * kWarp + lane < kPaddedActions) {
      store_element(job.logit_gradients, row, word * kWarp + lane,
                    slopes.residual * residuals[word] + slopes.spread * spreads[word]);
    }
  }
  if (lane < kPaddedValues) store_element(job.value_gradients, row, lane, lane == 0 ? slopes.value : 0);
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), int64_t threads, cudaStream_t stream,
            const Arguments&... arguments) {
  if (threads == 0) return;
  kernel<<<static_cast<unsigned>(ceil_div<int64_t>(threads, kThreads)), kThreads, 0, stream>>>(arguments...);
  THRONG_CHECK_LAUNCH();
}

}  // namespace

void observe_lanes(const Lane* lanes, const Tensor& inputs, cudaStream_t stream) {
  launch(spread_features, inputs.rows * (kPaddedFeatures / kChunk), stream, lanes, inputs);
}

void choose_actions(const Choice& job, cudaStream_t stream) {
  launch(choose_by_warp, job.logits.rows * kWarp, stream, job);
}

void credit_horizon(const Horizon& job, cudaStream_t stream) {
  launch(credit_by_lane, job.lanes, stream, job);
  launch(summarise_lanes, kThreads, stream, job);
}

void action_loss(const Loss& job, cudaStream_t stream) {
  launch(loss_by_warp, job.logits.rows * kWarp, stream, job);
}

}  // namespace throng::kernels
