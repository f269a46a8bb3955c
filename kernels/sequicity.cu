// Sequicity's inference in one kernel: a block is a crew of nn/sequicity/tile.hpp, and a warp is the team of
// one of its eight turns.
//
// Products run on tensor cores, with outputs down the rows and a turn in each column, so a turn's sums never
// meet another's. The weights are exact in bf16. Each input is split into two bf16 terms, which keep 16 of
// its bits. In a recurrence four warps hold a GRU's weights in registers, 16 units each, and two such groups
// run at once.
#include "kernels/sequicity.hpp"

#include <cuda_bf16.h>

#include "core/error.hpp"
#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/mma.cuh"

namespace throng::kernels {
namespace {

using namespace sequicity;

constexpr int kWarp = 32;
constexpr int kWarps = kSequicityTurns;
constexpr int kThreads = kWarps * kWarp;
constexpr int kTileOutputs = 16;
constexpr int kTiles = kPanel / kTileOutputs;  ///< In a panel.
constexpr int kFragmentValues = 8;
constexpr int kScriptThreads = 64;

__device__ int lane_index() { return static_cast<int>(threadIdx.x) % kWarp; }
__device__ int warp_index() { return static_cast<int>(threadIdx.x) / kWarp; }

struct WarpTeam {
  template <class Body>
  __device__ void each(int count, const Body& body) const {
    __syncwarp();
    for (int i = lane_index(); i < count; i += kWarp) body(i);
    __syncwarp();
  }

  template <class Term>
  __device__ float sum(int count, const Term& term) const {
    return reduce<SumOf>(count, term);
  }

  template <class Term>
  __device__ float max(int count, const Term& term) const {
    return reduce<MaxOf>(count, term);
  }

  template <class Test>
  __device__ int first(int count, const Test& holds) const {
    for (int start = 0; start < count; start += kWarp) {
      const int i = start + lane_index();
      const unsigned found = __ballot_sync(~0U, i < count && holds(i));
      if (found != 0) return start + __ffs(static_cast<int>(found)) - 1;
    }
    return 0;
  }

  /// Eight lanes share a row. They read four rows before they use any, as each read may go to L2.
  template <class Term, class Done>
  __device__ void place_dots(int rows, int /*cols*/, const float* x, const Term& term,
                             const Done& done) const {
    constexpr int kLanes = 8;
    constexpr int kAtOnce = 4;
    const int first_col = lane_index() % kLanes * 4;
    for (int start = lane_index() / kLanes; start - lane_index() / kLanes < rows; start += kAtOnce * 4) {
      float sums[kAtOnce] = {};
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const int col = first_col + half * kPanel / 2;
          const float4 four =
              *reinterpret_cast<const float4*>(x + min(start + 4 * k, rows - 1) * kPlaceFloats + col);
          sums[k] +=
              term(four.x, col) + term(four.y, col + 1) + term(four.z, col + 2) + term(four.w, col + 3);
        }
      }
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        const float sum = reduce_lanes<SumOf, kLanes>(sums[k]);
        if (first_col == 0 && start + 4 * k < rows) done(start + 4 * k, sum);
      }
    }
    __syncwarp();
  }

  template <class Term>
  __device__ void add_columns(int rows, int cols, const Term& term, float* to) const {
    for (int col = lane_index(); col < cols; col += 2 * kWarp) {
      const int other = min(col + kWarp, cols - 1);
      float sums[2] = {};
#pragma unroll 8
      for (int row = 0; row < rows; ++row) {
        sums[0] += term(row, col);
        sums[1] += term(row, other);
      }
      to[col] += sums[0];
      if (col + kWarp < cols) to[other] += sums[1];
    }
    __syncwarp();
  }

 private:
  template <class Op, class Term>
  __device__ static float reduce(int count, const Term& term) {
    float value = Op::kIdentity;
#pragma unroll 4
    for (int i = lane_index(); i < count; i += kWarp) value = Op::join(value, term(i));
    return reduce_lanes<Op>(value);
  }
};

/// A lane's part of 16 inputs of its turn: those at lane % 4 and every fourth after it.
struct SplitInputs {
  uint32_t high[2];
  uint32_t low[2];

  __device__ explicit SplitInputs(const float* x) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float a = x[lane_index() % 4 + 8 * i];
      const float b = x[lane_index() % 4 + 8 * i + 4];
      high[i] = pair(a, b);
      low[i] = pair(a - __uint_as_float(high[i] << 16), b - __uint_as_float(high[i] & 0xffff0000U));
    }
  }

  __device__ void add_product(float (&sums)[4], uint4 weights) const {
    mma_bf16(sums, weights, low[0], low[1]);
    mma_bf16(sums, weights, high[0], high[1]);
  }

 private:
  __device__ static uint32_t pair(float a, float b) {
    const __nv_bfloat162_raw both = __floats2bfloat162_rn(a, b);
    return both.x | static_cast<uint32_t>(both.y) << 16;
  }
};

/// Which output of a tile, and which turn, a lane's sum `i` belongs to.
__device__ int output_of(int i) { return lane_index() / 4 + i / 2 * 8; }
__device__ int turn_of(int i) { return lane_index() % 4 * 2 + i % 2; }

__device__ int longest_of(const Stretch* stretches) {
  return __reduce_max_sync(~0U, stretches[lane_index() % kSequicityTurns].count);
}

/// This lane's fragments of a panel: [step of 16 inputs][tile][lane].
__device__ const uint4* fragments_of(const uint4* weights, const Map& map, int panel) {
  return weights + (map.weights + panel * map.depth() * kPanel) / kFragmentValues + lane_index();
}

/// A job is one panel at one place of each turn. This warp starts at `job`; returns where it starts next
/// time.
__device__ __noinline__ int multiply_by_warp(const uint4* weights, const float* floats, Product product,
                                             int job) {
  const Map& map = product.map;
  const int jobs = longest_of(product.stretches) * map.panels;
  const Stretch read = product.stretches[lane_index() / 4];
  const Stretch written[2] = {product.stretches[turn_of(0)], product.stretches[turn_of(1)]};
  for (; job < jobs; job += kWarps) {
    const int step = job / map.panels;
    const int panel = job % map.panels;
    const float* const x = product.x.at(lane_index() / 4, read.first + (step < read.count ? step : 0));
    const uint4* const fragments = fragments_of(weights, map, panel);
    float sums[kTiles][4];
#pragma unroll
    for (int i = 0; i < kTiles * 4; ++i)
      sums[i / 4][i % 4] =
          __ldg(floats + map.bias + panel * kPanel + i / 4 * kTileOutputs + output_of(i % 4));
#pragma unroll 4
    for (int k = 0; k < map.depth() / kDepthStep; ++k) {
      const SplitInputs inputs(x + k * kDepthStep);
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        inputs.add_product(sums[tile], __ldg(fragments + (k * kTiles + tile) * kWarp));
    }
    if (product.finish != Finish::kNothing) {
#pragma unroll
      for (int i = 0; i < kTiles * 4; ++i) sums[i / 4][i % 4] = finished(product.finish, sums[i / 4][i % 4]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (step >= written[i % 2].count) continue;
      float* const y = product.y.at(turn_of(i), written[i % 2].first + step) + panel * kPanel + output_of(i);
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) y[tile * kTileOutputs] = sums[tile][i];
    }
  }
  return job - jobs;
}

__device__ void wait_for_group() {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + warp_index() / kTiles), "n"(kTiles * kWarp) : "memory");
}

__device__ __forceinline__ void recur_by_group(const uint4* weights, const float* floats,
                                               const Recurrence& pass) {
  constexpr int kSteps = kPanel / kDepthStep;
  const int tile = warp_index() % kTiles;
  const int steps = pass.map.depth() / kDepthStep;
  const auto unit_of = [=](int i) { return tile * kTileOutputs + output_of(i); };
  uint4 fragments[3][kSteps];
  float biases[3][2];
#pragma unroll
  for (int gate = 0; gate < 3; ++gate) {
    // A shallow map's last fragments stand in for those it lacks, and meet the zeros that pad the state.
#pragma unroll
    for (int k = 0; k < kSteps; ++k)
      fragments[gate][k] =
          __ldg(fragments_of(weights, pass.map, gate) + (min(k, steps - 1) * kTiles + tile) * kWarp);
#pragma unroll
    for (int half = 0; half < 2; ++half)
      biases[gate][half] = __ldg(floats + pass.map.bias + gate * kPanel + unit_of(2 * half));
  }
  const int longest = longest_of(pass.stretches);
  float states[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) states[i] = pass.state.at(turn_of(i), 0)[unit_of(i)];
  for (int step = 0; step < longest; ++step) {
    float gates[4][3];
    float sums[3][4];
    int places[2];  // Negative for a turn that has ended.
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      places[i % 2] = step < pass.stretches[turn_of(i)].count ? pass.place(turn_of(i), step) : -1;
      const float* const given =
          places[i % 2] < 0 ? pass.gates.data : pass.gates_at(turn_of(i), places[i % 2]);
#pragma unroll
      for (int gate = 0; gate < 3; ++gate) {
        gates[i][gate] = given[gate * kPanel + unit_of(i)];
        sums[gate][i] = biases[gate][i / 2];
      }
    }
#pragma unroll
    for (int k = 0; k < kSteps; ++k) {
      const SplitInputs inputs(pass.state.at(lane_index() / 4, 0) + k * kDepthStep);
#pragma unroll
      for (int gate = 0; gate < 3; ++gate) inputs.add_product(sums[gate], fragments[gate][k]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float next = next_state(states[i], gates[i], {sums[0][i], sums[1][i], sums[2][i]});
      states[i] = places[i % 2] < 0 ? states[i] : next;
    }
    wait_for_group();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (places[i % 2] < 0) continue;
      pass.state.at(turn_of(i), 0)[unit_of(i)] = states[i];
      if (pass.states.data != nullptr) pass.states.at(turn_of(i), places[i % 2])[unit_of(i)] = states[i];
    }
    wait_for_group();
  }
}

class BlockCrew {
 public:
  static constexpr int kTurns = kSequicityTurns;

  __device__ explicit BlockCrew(const SequicityLaunch& launch)
      : weights_(reinterpret_cast<const uint4*>(launch.weights)),
        floats_(launch.floats),
        job_(warp_index()) {}

  __device__ void wait() const { __syncthreads(); }

  template <class Body>
  __device__ void each_turn(int count, const Body& body) const {
    if (warp_index() < count) body(warp_index(), WarpTeam{});
    wait();
  }

  __device__ void multiply(const Product& product) {
    job_ = multiply_by_warp(weights_, floats_, product, job_);
  }

  __device__ void recur(int index, const Recurrence& pass) const {
    if (index % 2 == warp_index() / kTiles) recur_by_group(weights_, floats_, pass);
  }

 private:
  const uint4* weights_;
  const float* floats_;
  int job_;
};

using BlockTile = Tile<kSequicityTurns>;

__global__ void __launch_bounds__(kThreads, kSequicityBlocks)
    sequicity_by_tile(const __grid_constant__ SequicityLaunch launch) {
  extern __shared__ BlockTile tile[];
  BlockCrew crew(launch);
  Place* const places = launch.places + int64_t{blockIdx.x} * kSequicityTurns * kPlaces;
  for (int first = blockIdx.x * launch.turns; first < launch.call.count; first += gridDim.x * launch.turns)
    TileRun(crew, launch.layout, launch.floats, *tile, places, launch.call.part(first, launch.turns)).run();
}

__global__ void ask_by_request(const __grid_constant__ Script script) {
  const int index = blockIdx.x * kScriptThreads + threadIdx.x;
  if (index < script.count) script.ask(index);
}

__global__ void reply_by_request(const __grid_constant__ Script script) {
  const int index = blockIdx.x * kScriptThreads + threadIdx.x;
  if (index < script.count) script.reply(index);
}

}  // namespace

std::vector<uint16_t> pack_sequicity_weights(std::span<const float> weights) {
  constexpr int kBlock = kDepthStep * kPanel;
  std::vector<uint16_t> packed(weights.size());
  for (size_t at = 0; at < packed.size(); ++at) {
    const size_t value = at % kFragmentValues;
    const size_t lane = at / kFragmentValues % kWarp;
    const size_t output =
        at % kBlock / (kFragmentValues * kWarp) * kTileOutputs + lane / 4 + value / 2 % 2 * 8;
    const size_t input = lane % 4 + value % 2 * 4 + value / 4 * 8;
    packed[at] = to_bf16(weights[at - at % kBlock + input * kPanel + output]);
  }
  return packed;
}

void run_sequicity(const SequicityLaunch& launch, cudaStream_t stream) {
  if (launch.call.count == 0) return;
  require(launch.blocks > 0 && launch.turns > 0 && launch.turns <= kSequicityTurns,
          "cannot run a Sequicity network as {} blocks of {} turns", launch.blocks, launch.turns);
  THRONG_CUDA_CHECK(cudaFuncSetAttribute(sequicity_by_tile, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         sizeof(BlockTile)));
  sequicity_by_tile<<<launch.blocks, kThreads, sizeof(BlockTile), stream>>>(launch);
  THRONG_CHECK_LAUNCH();
}

void ask_sequicity(const Script& script, cudaStream_t stream) {
  if (script.count == 0) return;
  ask_by_request<<<ceil_div(script.count, kScriptThreads), kScriptThreads, 0, stream>>>(script);
  THRONG_CHECK_LAUNCH();
}

void reply_sequicity(const Script& script, cudaStream_t stream) {
  if (script.count == 0) return;
  reply_by_request<<<ceil_div(script.count, kScriptThreads), kScriptThreads, 0, stream>>>(script);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
