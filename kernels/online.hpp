#pragma once

#include <cuda_runtime_api.h>

#include "ubar/online_ops.hpp"

namespace throng::kernels {

void open_talks(const ubar::Opening& job, cudaStream_t stream);
void write_prompts(const ubar::Prompting& job, cudaStream_t stream);
void answer_replies(const ubar::Answering& job, cudaStream_t stream);

}  // namespace throng::kernels
