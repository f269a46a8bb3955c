// Rows gathered by id, and the reverse.
//
// The reverse needs no sort and no atomics. There is a block for each input row, and it stops unless its row
// is the first with its id. It then lists the later rows with that id, a window at a time, and adds them in
// order. Comparing ids is quadratic in the rows, but reads only cached integers.
#include "cuda/check.hpp"
#include "kernels/chunk.cuh"
#include "kernels/embedding.hpp"

namespace throng::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWindow = 2048;

__global__ void gather_chunks(ChunkGrid grid, Tensor table, const int32_t* ids, Tensor out, bool accumulate) {
  int64_t row, col;
  if (!grid.locate(row, col)) return;
  const int64_t id = ids[row];
  Chunk chunk;
  if (id >= 0 && id < table.rows) {
    chunk = load_chunk(table, id, col);
  } else {
    for (float& value : chunk.at) value = id < 0 ? 0.0F : NAN;
  }
  write_chunk(out, row, col, chunk, accumulate);
}

__device__ bool occurs_before(const int32_t* ids, int end, int32_t id) {
  for (int start = 0; start < end; start += kWindow) {
    bool seen = false;
    for (int i = start + threadIdx.x; i < min(end, start + kWindow); i += kThreads) seen |= ids[i] == id;
    if (__syncthreads_or(seen)) return true;
  }
  return false;
}

/// Lists in order the places in [start, end) that hold `id`, and returns their number.
__device__ int list_matches(const int32_t* ids, int start, int end, int32_t id, int* matches) {
  __shared__ uint32_t masks[kWindow / 32];
  const int words = ceil_div(end - start, 32);
  bool found = false;
  for (int i = threadIdx.x; i < words * 32; i += kThreads) {
    const uint32_t mask = __ballot_sync(~0U, start + i < end && ids[start + i] == id);
    if (i % 32 == 0) masks[i / 32] = mask;
    found |= mask != 0;
  }
  if (!__syncthreads_or(found)) return 0;
  int count = 0;
  for (int word = 0; word < words; ++word) {
    const uint32_t mask = masks[word];
    if (threadIdx.x < 32 && has_bit(mask, threadIdx.x))
      matches[count + __popc(mask & (bit(threadIdx.x) - 1))] = start + word * 32 + threadIdx.x;
    count += __popc(mask);
  }
  __syncthreads();
  return count;
}

template <class T>
__device__ float sum_matches(const Tensor& rows, const int* matches, int count, int64_t col) {
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < count; ++i) sum += static_cast<float>(rows.row<T>(matches[i])[col]);
  return sum;
}

__global__ void __launch_bounds__(kThreads) add_rows_of_id(Tensor rows, const int32_t* ids, Tensor table) {
  __shared__ int matches[kWindow];
  const int32_t id = ids[blockIdx.x];
  if (id < 0 || id >= table.rows || occurs_before(ids, blockIdx.x, id)) return;
  const int total = static_cast<int>(rows.rows);
  for (int start = blockIdx.x; start < total; start += kWindow) {
    const int count = list_matches(ids, start, min(total, start + kWindow), id, matches);
    for (int64_t col = threadIdx.x; col < rows.cols && count > 0; col += kThreads) {
      const float sum = rows.dtype == DType::kF32 ? sum_matches<float>(rows, matches, count, col)
                                                  : sum_matches<__nv_bfloat16>(rows, matches, count, col);
      store_element(table, id, col, load_element(table, id, col) + sum);
    }
  }
}

}  // namespace

void gather_rows(const Tensor& table, const int32_t* ids, const Tensor& out, bool accumulate,
                 cudaStream_t stream) {
  require_shape(out, out.rows, table.cols, "the gathered rows");
  const ChunkGrid grid(out);
  if (grid.chunks == 0) return;
  gather_chunks<<<grid.blocks(), ChunkGrid::kThreads, 0, stream>>>(grid, table, ids, out, accumulate);
  THRONG_CHECK_LAUNCH();
}

void scatter_add_rows(const Tensor& rows, const int32_t* ids, const Tensor& table, cudaStream_t stream) {
  require_shape(rows, rows.rows, table.cols, "the scattered rows");
  if (rows.size() == 0) return;
  add_rows_of_id<<<rows.rows, kThreads, 0, stream>>>(rows, ids, table);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
