// Launches of kernels that give each dialogue a thread.
#pragma once

#include "core/portable.hpp"
#include "cuda/check.hpp"

namespace throng::kernels {

/// The most in a block.
constexpr int kDialogueThreads = 64;

__device__ inline int dialogue_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

/// The dialogues of a warp take different branches, and so take turns. A batch too small to fill the device
/// therefore finishes sooner in warps that are mostly empty.
inline int threads_for(int dialogues) {
  constexpr int kBlocksWanted = 2048;
  int threads = 2;
  while (threads < kDialogueThreads && dialogues > threads * kBlocksWanted) threads *= 2;
  return threads;
}

template <class... Arguments>
void launch_dialogues(void (*kernel)(Arguments...), int dialogues, cudaStream_t stream,
                      const Arguments&... arguments) {
  if (dialogues == 0) return;
  const int threads = threads_for(dialogues);
  kernel<<<ceil_div(dialogues, threads), threads, 0, stream>>>(arguments...);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
