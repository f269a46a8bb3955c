#include "cuda/backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "core/error.hpp"
#include "cuda/check.hpp"
#include "cuda/factory.hpp"
#include "nn/decode/ops.hpp"
#include "nn/gru_ops.hpp"
#include "nn/ops.hpp"
#include "rl/ops.hpp"

namespace throng::cuda {

void check(cudaError_t status, const char* call, const char* file, int line) {
  if (status != cudaSuccess)
    fail("CUDA error at {}:{} in {}: {}", file, line, call, cudaGetErrorString(status));
}

std::string why_unavailable() {
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, 0);
  if (status != cudaSuccess) return fmt::format("no usable GPU was found ({})", cudaGetErrorString(status));
  if (properties.major >= 8) return "";
  return fmt::format("{} has compute capability {}.{}, and 8.0 is needed", properties.name, properties.major,
                     properties.minor);
}

std::unique_ptr<Backend> make_backend() { return std::make_unique<CudaBackend>(); }

size_t peak_memory(const Backend& backend) { return dynamic_cast<const CudaBackend&>(backend).peak_memory(); }

CudaBackend::CudaBackend() {
  THRONG_CUDA_CHECK(cudaGetDeviceProperties(&properties_, 0));
  cudaStream_t created = nullptr;
  THRONG_CUDA_CHECK(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
  stream_.reset(created, cudaStreamDestroy);
  least_free_ = free_at_start_ = free_memory();
  gru_ = make_gru_ops(*this);
  decode_ = make_decode_ops(*this);
  nn_ = make_nn_ops(*this);
  rl_ = make_rl_ops(*this);
}

CudaBackend::~CudaBackend() = default;

size_t CudaBackend::free_memory() const {
  size_t free = 0;
  size_t total = 0;
  THRONG_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

void* CudaBackend::allocate(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, std::max<size_t>(bytes, 1));
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // The failure is reported here, and must not be blamed on the next launch.
    fail("out of GPU memory: {} MB are needed and {} MB are free", bytes >> 20, free_memory() >> 20);
  }
  THRONG_CUDA_CHECK(status);
  least_free_ = std::min(least_free_, free_memory());
  return memory;
}

void CudaBackend::release(void* memory) noexcept { cudaFree(memory); }

void CudaBackend::upload(void* to, const void* from_host, size_t bytes) {
  // Pageable memory is staged before the call returns, so the caller may reuse it.
  THRONG_CUDA_CHECK(cudaMemcpyAsync(to, from_host, bytes, cudaMemcpyHostToDevice, stream()));
}

void CudaBackend::download(void* to_host, const void* from, size_t bytes) {
  THRONG_CUDA_CHECK(cudaMemcpyAsync(to_host, from, bytes, cudaMemcpyDeviceToHost, stream()));
  synchronize();
}

void CudaBackend::copy(void* to, const void* from, size_t bytes) {
  THRONG_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()));
}

void CudaBackend::zero(void* memory, size_t bytes) {
  THRONG_CUDA_CHECK(cudaMemsetAsync(memory, 0, bytes, stream()));
}

void CudaBackend::synchronize() { THRONG_CUDA_CHECK(cudaStreamSynchronize(stream())); }

Graph CudaBackend::record(std::function<void()> work) {
  cudaGraph_t captured = nullptr;
  THRONG_CUDA_CHECK(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal));
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
    throw;
  }
  THRONG_CUDA_CHECK(cudaStreamEndCapture(stream(), &captured));
  const std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
  cudaGraphExec_t instantiated = nullptr;
  THRONG_CUDA_CHECK(cudaGraphInstantiate(&instantiated, graph.get(), 0));
  const std::shared_ptr<CUgraphExec_st> executable(instantiated, cudaGraphExecDestroy);
  return [executable, queue = stream_] { THRONG_CUDA_CHECK(cudaGraphLaunch(executable.get(), queue.get())); };
}

void CudaBackend::begin_phase(const char* name) { nvtxRangePushA(name); }
void CudaBackend::end_phase() { nvtxRangePop(); }

}  // namespace throng::cuda
