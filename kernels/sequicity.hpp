#pragma once

#include <cuda_runtime_api.h>

#include <span>
#include <vector>

#include "nn/sequicity/tile.hpp"
#include "users/sequicity/script.hpp"

namespace throng::kernels {

constexpr int kSequicityTurns = 8;   ///< In a tile: the columns of a tensor core's product.
constexpr int kSequicityBlocks = 2;  ///< On a multiprocessor.

/// `Frozen::weights` in bf16, in the order in which warps read them.
std::vector<uint16_t> pack_sequicity_weights(std::span<const float> weights);

struct SequicityLaunch {
  sequicity::Layout layout;
  const uint16_t* weights = nullptr;
  const float* floats = nullptr;
  /// `kSequicityTurns * kPlaces` for each block, zeroed before their first use.
  sequicity::Place* places = nullptr;
  sequicity::Call call;
  int blocks = 0;
  int turns = 0;  ///< That a block takes at a time: at most `kSequicityTurns`.
};

void run_sequicity(const SequicityLaunch& launch, cudaStream_t stream);
void ask_sequicity(const sequicity::Script& script, cudaStream_t stream);
void reply_sequicity(const sequicity::Script& script, cudaStream_t stream);

}  // namespace throng::kernels
