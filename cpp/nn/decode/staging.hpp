// Carries requests from host vectors to the device, and their results back.
#pragma once

#include "core/buffer.hpp"
#include "nn/decode/generator.hpp"

namespace throng::decode {

/// Its memory only grows, as allocating on a GPU takes as long as generating a short reply.
class Staging {
 public:
  explicit Staging(Backend& backend) : backend_(backend) {}

  /// Rows are as long as the longest outcome, up to the model's `positions`.
  GenerationBatch upload(std::span<const HostRequest> requests, int positions);
  /// The results of the last batch.
  [[nodiscard]] std::vector<HostResult> download() const;

 private:
  template <class T>
  T* fill(Buffer<T>& buffer, const std::vector<T>& values);

  Backend& backend_;
  GenerationBatch batch_;
  Buffer<GenerationRequest> requests_;
  Buffer<GenerationResult> results_;
  Buffer<int32_t> tokens_;
  Buffer<int32_t> forced_;
  Buffer<float> log_probs_;
};

}  // namespace throng::decode
