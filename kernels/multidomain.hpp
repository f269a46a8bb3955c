#pragma once

#include <cuda_runtime_api.h>

#include "multidomain/ops.hpp"

namespace throng::kernels {

// multidomain_dialogues.cu
void play_scripted(const multidomain::ScriptedPlay& job, cudaStream_t stream);
void start_lanes(const multidomain::Lanes& lanes, RandomKey series, uint64_t first, cudaStream_t stream);
void exchange(const multidomain::Exchange& job, cudaStream_t stream);
void word_users(const multidomain::Speech& job, cudaStream_t stream);

// multidomain_policy.cu
void observe_lanes(const multidomain::Lane* lanes, const Tensor& inputs, cudaStream_t stream);
void choose_actions(const multidomain::Choice& job, cudaStream_t stream);
void credit_horizon(const multidomain::Horizon& job, cudaStream_t stream);
void action_loss(const multidomain::Loss& job, cudaStream_t stream);

}  // namespace throng::kernels
