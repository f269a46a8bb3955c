// Copies, dropout and activations, as `NnOps` defines them. A thread has one chunk of one row.
#include "cuda/check.hpp"
#include "kernels/chunk.cuh"
#include "kernels/elementwise.hpp"

namespace throng::kernels {
namespace {

__global__ void assign_chunks(ChunkGrid grid, Tensor from, Tensor to, bool accumulate, Dropout dropout) {
  int64_t row, col;
  if (!grid.locate(row, col)) return;
  write_chunk(to, row, col, apply_dropout(load_chunk(from, row, col), dropout, row, col), accumulate);
}

/// With `dy`, the backward pass.
__global__ void activate_chunks(ChunkGrid grid, Activation kind, Tensor x, Tensor dy, Tensor out,
                                bool accumulate) {
  int64_t row, col;
  if (!grid.locate(row, col)) return;
  Chunk chunk = load_chunk(x, row, col);
  if (dy) {
    const Chunk above = load_chunk(dy, row, col);
#pragma unroll
    for (int i = 0; i < kChunk; ++i) chunk.at[i] = above.at[i] * evaluate_activation(kind, chunk.at[i]).slope;
  } else {
#pragma unroll
    for (float& value : chunk.at) value = evaluate_activation(kind, value).value;
  }
  write_chunk(out, row, col, chunk, accumulate);
}

}  // namespace

void assign(const Tensor& from, const Tensor& to, bool accumulate, const Dropout& dropout,
            cudaStream_t stream) {
  require_shape(to, from.rows, from.cols, "a copy");
  const ChunkGrid grid(to);
  if (grid.chunks == 0) return;
  assign_chunks<<<grid.blocks(), ChunkGrid::kThreads, 0, stream>>>(grid, from, to, accumulate, dropout);
  THRONG_CHECK_LAUNCH();
}

void activate(Activation kind, const Tensor& x, const Tensor& y, cudaStream_t stream) {
  activate_backward(kind, x, {}, y, false, stream);
}

void activate_backward(Activation kind, const Tensor& x, const Tensor& dy, const Tensor& dx, bool accumulate,
                       cudaStream_t stream) {
  require_shape(dx, x.rows, x.cols, "an activation's result");
  const ChunkGrid grid(x);
  if (grid.chunks == 0) return;
  activate_chunks<<<grid.blocks(), ChunkGrid::kThreads, 0, stream>>>(grid, kind, x, dy, dx, accumulate);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
