// One GRU layer's recurrence for inference, in fp16 with fp32 sums.
//
// A block serves one direction and a warp one group of units. The block loads its weights once: the first
// input tiles into registers, and as many more as fit into shared memory. On an H100 that holds all of 200
// units; whatever is left over comes from L2 at each step. The block then draws a few octets at a time,
// longest first, and takes them through all their positions with one barrier a step.
//
// Every sum adds its input tiles in rising order, wherever they are held and however many octets go together,
// and the gates use explicitly rounded operations. So a sentence's result does not depend on its batch.
#include "kernels/gru_recurrence.hpp"

#include <algorithm>

#include "cuda/check.hpp"
#include "kernels/gru_fragments.cuh"

namespace throng::kernels {
namespace {

constexpr int kMaxThreads = kMaxGruHidden / kGruTile * 32;
constexpr int kIdle = -1;

/// For a short wait: few products a step, and most of the 128 registers for weights.
struct Narrow {
  static constexpr int kOctets = 1;
  static constexpr int kRegisterTiles = 6;
};

/// For throughput: three products for each read of a weight.
struct Wide {
  static constexpr int kOctets = 3;
  static constexpr int kRegisterTiles = 3;
};

/// Up to this many sentences a multiprocessor, the longest sentence sets the time rather than their sum.
constexpr int kNarrowSentences = 16;

/// The front of shared memory. Two copies of the states follow, [octet][tile], and then the weights.
template <class Tuning>
struct alignas(16) Header {
  static constexpr int kSentences = Tuning::kOctets * kGruOctet;
  int gate_rows[2][kSentences];  ///< For even and odd steps; `kIdle` past a sentence's end.
  int indices[kSentences];
  int lengths[kSentences];
  int next_draw;
};

template <class Tuning>
THRONG_HD int register_tiles(int tiles) {
  return tiles >= Tuning::kRegisterTiles ? Tuning::kRegisterTiles : 0;
}

__device__ float fast_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

struct InputGates {
  GruGateTile::Sigmoids sigmoids;
  __half2 candidate;
};

/// `element` picks one of a lane's four sums.
__device__ float next_state(const GruSums& sums, int element, const InputGates& input, float state) {
  const auto unit_of = [element](__half2 pair) {
    return element < 2 ? __low2float(pair) : __high2float(pair);
  };
  const auto sigmoid = [&](int gate, __half2 pair) {
    return __fmaf_rn(0.5F, fast_tanh(__fadd_rn(sums.gates[gate][element], unit_of(pair))), 0.5F);
  };
  const float r = sigmoid(0, input.sigmoids.reset);
  const float z = sigmoid(1, input.sigmoids.update);
  const float n = fast_tanh(__fmaf_rn(r, sums.gates[2][element], unit_of(input.candidate)));
  return __fmaf_rn(z, __fsub_rn(state, n), n);
}

template <class Tuning>
__global__ void __launch_bounds__(kMaxThreads)
    gru_recurrence_persistent(GruRecurrence layer, int shared_tiles) {
  constexpr int kOctets = Tuning::kOctets;
  constexpr int kSentences = Header<Tuning>::kSentences;
  extern __shared__ uint4 shared[];
  const int thread = threadIdx.x;
  const int lane = thread % 32;
  const int warp = thread / 32;
  const int tiles = layer.tiles;
  const int direction = blockIdx.y;
  const int groups = kGruDirections * tiles;
  const int group = direction * tiles + warp;
  auto& header = *reinterpret_cast<Header<Tuning>*>(shared);
  auto* const states = reinterpret_cast<GruStateTile*>(&header + 1);
  auto* const near_weights =
      reinterpret_cast<GruWeightTile*>(states + 2 * kOctets * tiles) + warp * shared_tiles;

  // A lane copies the very pieces that it will read, so the wait needs no barrier.
  const int first_shared = register_tiles<Tuning>(tiles);
  const GruWeightTile* const far_weights = layer.weights + group * tiles;
  for (int piece = lane; piece < shared_tiles * kGruGates * 32; piece += 32) {
    copy_piece(near_weights, far_weights + first_shared, piece);
  }
  __pipeline_commit();
  GruWeights held[Tuning::kRegisterTiles];
#pragma unroll
  for (int tile = 0; tile < Tuning::kRegisterTiles; ++tile) {
    held[tile] = load_weights(far_weights[min(tile, tiles - 1)], lane);
  }
  const float* const bias = layer.candidate_bias + group * kGruTile + lane / 4;
  const float2 candidate_bias = {bias[0], bias[8]};

  for (int draw = blockIdx.x; draw * kSentences < layer.batch.count;) {
    const int longest = layer.schedule.lengths[draw * kSentences];
    const auto gate_row = [&](int step) {
      const int position = gru_position(direction, step, longest);
      if (step >= longest || position >= header.lengths[thread]) return kIdle;
      if (layer.layer == 1)
        return layer.schedule.first_slab[position] * kGruOctet + draw * kSentences + thread;
      const int token = layer.batch.tokens[int64_t{header.indices[thread]} * layer.batch.stride + position];
      return min(max(token, 0), layer.vocabulary - 1);
    };
    if (thread < kSentences) {
      const int rank = draw * kSentences + thread;
      header.indices[thread] = rank < layer.batch.count ? layer.schedule.order[rank] : kIdle;
      header.lengths[thread] = rank < layer.batch.count ? layer.schedule.lengths[rank] : 0;
      header.gate_rows[0][thread] = gate_row(0);
    }
#pragma unroll
    for (int octet = 0; octet < kOctets; ++octet) {
      __half2_raw* const own = states[octet * tiles + warp].pairs;
      own[lane] = own[lane + 32] = __float2half2_rn(0.0F);
    }
    __pipeline_wait_prior(0);
    __syncthreads();

    for (int step = 0; step < longest; ++step) {
      const GruStateTile* const before = states + step % 2 * kOctets * tiles;
      GruStateTile* const after = states + (1 - step % 2) * kOctets * tiles;
      const int* const rows = header.gate_rows[step % 2];

      // These loads from global memory are in flight during the products.
      const int next_row = thread < kSentences ? gate_row(step + 1) : kIdle;
      const int first_slab = layer.schedule.first_slab[gru_position(direction, step, longest)];
      InputGates inputs[kOctets][2];
      GruSums sums[kOctets];
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
#pragma unroll
        for (int side = 0; side < 2; ++side) {
          const int64_t row = max(rows[octet * kGruOctet + lane % 4 * 2 + side], 0);
          const GruGateTile& gates = layer.gates[row * groups + group];
          const uint2 sigmoids = __ldg(reinterpret_cast<const uint2*>(&gates.sigmoids[lane / 4]));
          memcpy(&inputs[octet][side].sigmoids, &sigmoids, sizeof sigmoids);
          inputs[octet][side].candidate =
              __ldg(reinterpret_cast<const __half2*>(&gates.candidates[lane / 4]));
        }
        sums[octet].start(0, 0.0F, 0.0F);
        sums[octet].start(1, 0.0F, 0.0F);
        sums[octet].start(2, candidate_bias.x, candidate_bias.y);
      }

      const auto add_tile = [&](const GruWeights& weights, int tile) {
#pragma unroll
        for (int octet = 0; octet < kOctets; ++octet) {
          sums[octet].add_product(weights, load_states(before[octet * tiles + tile], lane));
        }
      };
      // The states are zero at the first step, and so are their products.
      if (step > 0) {
        if (first_shared > 0) {
#pragma unroll
          for (int tile = 0; tile < Tuning::kRegisterTiles; ++tile) add_tile(held[tile], tile);
        }
#pragma unroll 1
        for (int tile = 0; tile < shared_tiles; ++tile) {
          add_tile(load_weights(near_weights[tile], lane), first_shared + tile);
        }
#pragma unroll 1
        for (int tile = first_shared + shared_tiles; tile < tiles; ++tile) {
          add_tile(load_weights(far_weights[tile], lane), tile);
        }
      }

#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        const int2 pair = reinterpret_cast<const int2*>(rows)[octet * 4 + lane % 4];
        const bool has_slab = layer.layer == 0 && rows[octet * kGruOctet] != kIdle;
        const int64_t slab = first_slab + draw * kOctets + octet;
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const float2 old = __half22float2(before[octet * tiles + warp].pairs[half * 32 + lane]);
          const float left = next_state(sums[octet], 2 * half, inputs[octet][0], old.x);
          const float right = next_state(sums[octet], 2 * half + 1, inputs[octet][1], old.y);
          const __half2 state =
              __floats2half2_rn(pair.x == kIdle ? old.x : left, pair.y == kIdle ? old.y : right);
          after[octet * tiles + warp].pairs[half * 32 + lane] = state;
          if (has_slab) layer.states[slab * groups + group].pairs[half * 32 + lane] = state;
        }
      }
      if (thread < kSentences) header.gate_rows[1 - step % 2][thread] = next_row;
      __syncthreads();
    }

    if (thread == 0) {
      header.next_draw =
          gridDim.x + atomicAdd(&layer.schedule.taken[layer.layer * kGruDirections + direction], 1);
    }
    // A lane gathers two units of one sentence, so that a sentence's 16 fill a sector.
    for (int sentence = lane / 8; layer.layer == 1 && sentence < kSentences; sentence += 4) {
      const int64_t index = header.indices[sentence];
      if (index == kIdle) break;
      const GruStateTile& tile = states[(longest % 2 * kOctets + sentence / kGruOctet) * tiles + warp];
      const __half* const from =
          reinterpret_cast<const __half*>(tile.pairs) + lane % 8 * 2 * kGruOctet + sentence % kGruOctet;
      reinterpret_cast<__half2*>(layer.finals)[(index * groups + group) * 8 + lane % 8] = {from[0],
                                                                                           from[kGruOctet]};
    }
    __syncthreads();
    draw = header.next_draw;
  }
}

template <class Tuning>
void launch(const GruRecurrence& layer, const cudaDeviceProp& device, cudaStream_t stream) {
  const size_t fixed = sizeof(Header<Tuning>) + 2 * Tuning::kOctets * layer.tiles * sizeof(GruStateTile);
  const size_t per_tile = layer.tiles * sizeof(GruWeightTile);
  const int shared_tiles = std::min(layer.tiles - register_tiles<Tuning>(layer.tiles),
                                    static_cast<int>((device.sharedMemPerBlockOptin - fixed) / per_tile));
  const int threads = 32 * layer.tiles;
  const int resident = device.multiProcessorCount * (kMaxThreads / threads);
  const int draws = ceil_div(layer.batch.count, Header<Tuning>::kSentences);
  const dim3 grid(std::clamp(resident / kGruDirections, 1, draws), kGruDirections);
  gru_recurrence_persistent<Tuning>
      <<<grid, threads, fixed + shared_tiles * per_tile, stream>>>(layer, shared_tiles);
  THRONG_CHECK_LAUNCH();
}

}  // namespace

void prepare_gru_recurrence(const cudaDeviceProp& device) {
  for (const auto kernel : {gru_recurrence_persistent<Narrow>, gru_recurrence_persistent<Wide>}) {
    THRONG_CUDA_CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           static_cast<int>(device.sharedMemPerBlockOptin)));
  }
}

void gru_recurrence(const GruRecurrence& layer, const cudaDeviceProp& device, cudaStream_t stream) {
  require(layer.batch.count > 0 && layer.tiles > 0 && 32 * layer.tiles <= kMaxThreads,
          "cannot run a GRU of {} units on {} sentences", layer.tiles * kGruTile, layer.batch.count);
  if (layer.batch.count <= kNarrowSentences * device.multiProcessorCount) {
    launch<Narrow>(layer, device, stream);
  } else {
    launch<Wide>(layer, device, stream);
  }
}

}  // namespace throng::kernels
