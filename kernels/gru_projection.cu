// The second GRU layer's input gates, overwritten: gates = weights * states + bias, for every slab.
//
// This is not left to cuBLASLt because only the device knows the number of slabs, and because a row's sum
// must be added in one order at every size. A block of 2 x 2 warps walks over tiles of groups by slabs, and
// streams both operands through a ring of cp.async stages. They are stored in fragment order, so copies are
// contiguous and reads are free of bank conflicts.
#include "kernels/gru_projection.hpp"

#include "cuda/check.hpp"
#include "kernels/gru_fragments.cuh"

namespace throng::kernels {
namespace {

constexpr int kThreads = 128;
/// Input tiles to a stage. Their number is that of the groups, which is even.
constexpr int kDepth = 2;

template <int kGroupsPerWarp, int kSlabsPerWarp, int kStageCount, int kBlocksPerMultiprocessor>
struct Tuning {
  static constexpr int kGroups = kGroupsPerWarp;
  static constexpr int kSlabs = kSlabsPerWarp;
  static constexpr int kStages = kStageCount;
  static constexpr int kResident = kBlocksPerMultiprocessor;

  struct Stage {
    GruWeightTile weights[2 * kGroups][kDepth];
    GruStateTile states[2 * kSlabs][kDepth];
  };
  static constexpr int kSharedBytes = kStages * sizeof(Stage);
};

/// Spreads a few sentences over many multiprocessors, with a deep ring to hide the wait for weights.
using Narrow = Tuning<1, 1, 8, 2>;
/// 96 x 64 sums a warp, which is what 255 registers hold.
using Wide = Tuning<2, 8, 4, 2>;
constexpr int kNarrowSentences = 32;

/// Starts copying `kDepth` tiles from each of `kRows` rows. Rows past `last` repeat it and are never stored.
template <int kRows, class Tile>
__device__ void fetch(Tile (&to)[kRows][kDepth], const Tile* from, int first, int last, int tiles_per_row) {
  constexpr int kPieces = kDepth * sizeof(Tile) / 16;
#pragma unroll
  for (int start = 0; start < kRows * kPieces; start += kThreads) {
    const unsigned at = start + threadIdx.x;
    if (kRows * kPieces % kThreads != 0 && at >= kRows * kPieces) break;
    const int row = at / kPieces;
    copy_piece(to[row], from + int64_t{min(first + row, last)} * tiles_per_row, at % kPieces);
  }
}

__device__ void store(const GruSums& sums, GruGateTile* first_sentence, int groups, int lane) {
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const auto pair = [&](int gate) {
      return __floats2half2_rn(sums.gates[gate][side], sums.gates[gate][side + 2]);
    };
    GruGateTile& tile = first_sentence[(lane % 4 * 2 + side) * groups];
    const GruGateTile::Sigmoids sigmoids = {pair(0), pair(1)};
    uint2 bits;
    memcpy(&bits, &sigmoids, sizeof bits);
    *reinterpret_cast<uint2*>(&tile.sigmoids[lane / 4]) = bits;
    tile.candidates[lane / 4] = pair(2);
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads, T::kResident) gru_projection_tiled(GruProjection product) {
  extern __shared__ uint4 shared[];
  auto* const ring = reinterpret_cast<typename T::Stage*>(shared);
  const int lane = threadIdx.x % 32;
  const int warp_group = threadIdx.x / 64 * T::kGroups;
  const int warp_slab = threadIdx.x / 32 % 2 * T::kSlabs;
  const int groups = product.groups;
  const int slabs = *product.slabs;
  const int stages = groups / kDepth;
  const int across = ceil_div(groups, 2 * T::kGroups);

  for (int job = blockIdx.x; job < across * ceil_div(slabs, 2 * T::kSlabs); job += gridDim.x) {
    const int first_group = job % across * 2 * T::kGroups;
    const int first_slab = job / across * 2 * T::kSlabs;
    const bool has_work = first_group + warp_group < groups && first_slab + warp_slab < slabs;
    const auto fetch_stage = [&](int stage) {
      if (stage < stages) {
        auto& slot = ring[stage % T::kStages];
        fetch(slot.weights, product.weights + stage * kDepth, first_group, groups - 1, groups);
        fetch(slot.states, product.states + stage * kDepth, first_slab, slabs - 1, groups);
      }
      __pipeline_commit();
    };
#pragma unroll 1
    for (int stage = 0; stage < T::kStages - 1; ++stage) fetch_stage(stage);

    GruSums sums[T::kGroups][T::kSlabs];
#pragma unroll
    for (int g = 0; g < T::kGroups; ++g) {
      const int group = min(first_group + warp_group + g, groups - 1);
#pragma unroll
      for (int gate = 0; gate < kGruGates; ++gate) {
        const float* const bias = product.bias + (group * kGruGates + gate) * kGruTile + lane / 4;
#pragma unroll
        for (int s = 0; s < T::kSlabs; ++s) sums[g][s].start(gate, bias[0], bias[8]);
      }
    }

#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage) {
      __pipeline_wait_prior(T::kStages - 2);
      __syncthreads();
      fetch_stage(stage + T::kStages - 1);
      if (!has_work) continue;
      const auto& slot = ring[stage % T::kStages];
#pragma unroll
      for (int tile = 0; tile < kDepth; ++tile) {
        GruWeights weights[T::kGroups];
#pragma unroll
        for (int g = 0; g < T::kGroups; ++g)
          weights[g] = load_weights(slot.weights[warp_group + g][tile], lane);
#pragma unroll
        for (int s = 0; s < T::kSlabs; ++s) {
          const uint2 states = load_states(slot.states[warp_slab + s][tile], lane);
#pragma unroll
          for (int g = 0; g < T::kGroups; ++g) sums[g][s].add_product(weights[g], states);
        }
      }
    }

#pragma unroll
    for (int s = 0; s < T::kSlabs; ++s) {
#pragma unroll
      for (int g = 0; g < T::kGroups; ++g) {
        const int64_t slab = first_slab + warp_slab + s;
        const int group = first_group + warp_group + g;
        if (slab >= slabs || group >= groups) continue;
        store(sums[g][s], product.gates + slab * kGruOctet * groups + group, groups, lane);
      }
    }
    __syncthreads();
  }
}

template <class T>
void launch(const GruProjection& product, const cudaDeviceProp& device, cudaStream_t stream) {
  gru_projection_tiled<T>
      <<<device.multiProcessorCount * T::kResident, kThreads, T::kSharedBytes, stream>>>(product);
  THRONG_CHECK_LAUNCH();
}

template <class T>
void prepare() {
  THRONG_CUDA_CHECK(cudaFuncSetAttribute(gru_projection_tiled<T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         T::kSharedBytes));
}

}  // namespace

void prepare_gru_projection() {
  prepare<Narrow>();
  prepare<Wide>();
}

void gru_projection(const GruProjection& product, const cudaDeviceProp& device, cudaStream_t stream) {
  require(product.groups > 0 && product.groups % kDepth == 0, "cannot project {} groups", product.groups);
  if (product.sentences <= kNarrowSentences) {
    launch<Narrow>(product, device, stream);
  } else {
    launch<Wide>(product, device, stream);
  }
}

}  // namespace throng::kernels
