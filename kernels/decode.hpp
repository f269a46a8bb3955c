// The launchers of the generation engine's kernels. nn/decode/ops.hpp gives the meaning of their arguments.
#pragma once

#include <cuda_runtime_api.h>

#include "nn/decode/ops.hpp"

namespace throng::kernels {

struct Launcher {
  cudaStream_t stream;
  int multiprocessors;
  bool overlaps;  ///< Whether a kernel may start before the last has ended; see overlap.cuh.
};

// decode_rows.cu
void transpose(const Tensor& from, const Tensor& to, cudaStream_t stream);
void store_keys_and_values(const decode::State& state, const Tensor& qkv, const decode::KeyValues& cache,
                           cudaStream_t stream);
void copy_pages(const decode::KeyValues& cache, int layers, const decode::PageCopy* copies, int count,
                cudaStream_t stream);

// decode_linear.cu
bool fits_few_rows_kernel(const decode::Linear& layer);
void linear_of_few_rows(const decode::State& state, const decode::Linear& layer, const Launcher& launcher);

// decode_attention.cu
void attend_pages(const decode::State& state, const decode::PagedAttention& attention,
                  const Launcher& launcher);

// decode_pick.cu
void pick_tokens(const decode::State& state, const Tensor& logits, bool gathered, const Launcher& launcher);

// decode_schedule.cu
void admit_requests(const decode::State& state, const decode::Admission* admissions, int count, int most_rows,
                    const Launcher& launcher);
void advance_seats(const decode::State& state, int seats, int most_rows, const Launcher& launcher);

}  // namespace throng::kernels
