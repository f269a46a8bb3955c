#pragma once

#include <cuda_runtime_api.h>

namespace throng::cuda {

/// Throws an `Error` that names the call and its place, unless `status` is success.
void check(cudaError_t status, const char* call, const char* file, int line);

}  // namespace throng::cuda

#define THRONG_CUDA_CHECK(call) ::throng::cuda::check((call), #call, __FILE_NAME__, __LINE__)
/// Follows every kernel launch.
#define THRONG_CHECK_LAUNCH() THRONG_CUDA_CHECK(cudaGetLastError())
