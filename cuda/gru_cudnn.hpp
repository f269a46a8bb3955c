// The classifier's two GRU layers on cuDNN: the baseline of `throng bench bigru`, and a second reference.
// This header includes no CUDA header, and its functions exist only with THRONG_HAS_CUDNN.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nn/classifier_weights.hpp"

namespace throng::cuda {

/// Weights and activations are always fp16, on tensor cores.
struct CudnnGruMode {
  enum class Algorithm : uint8_t { kStandard, kPersistentStatic, kPersistentDynamic };
  Algorithm algorithm = Algorithm::kStandard;
  bool half_sums = false;
  bool padded = false;

  static std::vector<CudnnGruMode> all();
  [[nodiscard]] std::string name() const;
};

/// Sorting and the embedding are done here, on the host, so `run` is `cudnnRNNForward` alone. Any call fails
/// with an `Error` if cuDNN cannot start or refuses the mode.
class CudnnGru {
 public:
  /// No sentence may be empty.
  CudnnGru(Backend& backend, const ClassifierWeights& weights, std::span<const LabelledSentence> sentences,
           const CudnnGruMode& mode);
  CudnnGru(const CudnnGru&) = delete;
  CudnnGru& operator=(const CudnnGru&) = delete;
  ~CudnnGru();

  void run();
  /// The top layer's final states: [sentence][direction][unit].
  [[nodiscard]] std::vector<float> finals() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace throng::cuda
