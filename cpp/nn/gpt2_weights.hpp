// A GPT-2-family model in host memory, read from and written to a Hugging Face folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/safetensors.hpp"
#include "nn/gpt2_config.hpp"

namespace throng {

struct Gpt2Weights {
  Gpt2Config config;
  /// All of `gpt2_parameters(config)`, and any further tensors, such as a scalar head.
  TensorFile file;

  /// Reads `config.json` and `model.safetensors` (or its shards), in fp32, fp16 or bf16.
  static Gpt2Weights load(const Path& folder);
  /// GPT-2's initialisation.
  static Gpt2Weights random(const Gpt2Config& config, uint64_t seed);
  /// Writes `config.json` and `model.safetensors`, for `transformers` or for `load`.
  void save(const Path& folder) const;

  [[nodiscard]] std::vector<float> floats(const Gpt2Parameter& parameter) const {
    return file.floats(parameter.name, parameter.shape);
  }

  /// Drops or adds the last rows of the token embedding and the output layer. A new row is the mean of the
  /// old ones plus a little noise, so that new tokens start out unlikely and distinct.
  void resize_vocabulary(int vocabulary, uint64_t seed);
};

}  // namespace throng
