#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "core/backend.hpp"

namespace throng::cuda {

/// The first visible GPU, with all work on one stream.
class CudaBackend final : public Backend {
 public:
  CudaBackend();
  ~CudaBackend() override;

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }

  [[nodiscard]] Device device() const override { return Device::kCuda; }
  [[nodiscard]] std::string description() const override { return properties_.name; }
  [[nodiscard]] size_t free_memory() const override;
  [[nodiscard]] size_t peak_memory() const { return free_at_start_ - least_free_; }
  void* allocate(size_t bytes) override;
  void release(void* memory) noexcept override;
  void upload(void* to, const void* from_host, size_t bytes) override;
  void download(void* to_host, const void* from, size_t bytes) override;
  void copy(void* to, const void* from, size_t bytes) override;
  void zero(void* memory, size_t bytes) override;
  void synchronize() override;
  Graph record(std::function<void()> work) override;
  void begin_phase(const char* name) override;
  void end_phase() override;
  GruOps& gru() override { return *gru_; }
  DecodeOps& decode() override { return *decode_; }
  NnOps& nn() override { return *nn_; }
  RlOps& rl() override { return *rl_; }

 private:
  cudaDeviceProp properties_{};
  std::shared_ptr<CUstream_st> stream_;
  size_t free_at_start_ = 0;
  size_t least_free_ = 0;  ///< After any allocation.
  std::unique_ptr<GruOps> gru_;
  std::unique_ptr<DecodeOps> decode_;
  std::unique_ptr<NnOps> nn_;
  std::unique_ptr<RlOps> rl_;
};

std::unique_ptr<GruOps> make_gru_ops(CudaBackend& backend);
std::unique_ptr<DecodeOps> make_decode_ops(CudaBackend& backend);
std::unique_ptr<NnOps> make_nn_ops(CudaBackend& backend);
std::unique_ptr<RlOps> make_rl_ops(CudaBackend& backend);

}  // namespace throng::cuda
