// A model's weights and gradients as flat buffers with named tensors, and the optimiser over them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/safetensors.hpp"
#include "nn/tape.hpp"

namespace throng {

struct Initializer {
  enum class Kind : uint8_t { kConstant, kNormal, kUniform };
  Kind kind = Kind::kConstant;
  float scale = 0.0F;

  static Initializer constant(float value) { return {Kind::kConstant, value}; }
  static Initializer normal(float deviation) { return {Kind::kNormal, deviation}; }
  static Initializer uniform(float bound) { return {Kind::kUniform, bound}; }
};

struct ParameterSpec {
  std::string name;
  Shape shape;  ///< The last extent is the columns, and the product of the others is the rows.
  Initializer initializer = {};
  bool decays = true;
  /// Rows of zeros pad the tensor to a multiple of this, for aligned products. Files do not hold them.
  int64_t row_multiple = 1;
};

class Parameters {
 public:
  /// Weights start at zero. With bf16 they are held twice: fp32 masters, and a rounded copy to compute with.
  Parameters(Backend& backend, DType dtype, std::vector<ParameterSpec> specs);

  /// The weight in the type to compute with. Its gradient is fp32.
  [[nodiscard]] Var operator[](const std::string& name) const;
  /// The fp32 weight, with the same gradient.
  [[nodiscard]] Var master(const std::string& name) const;
  [[nodiscard]] const std::vector<ParameterSpec>& specs() const { return specs_; }
  /// The number of weights, less padding.
  [[nodiscard]] int64_t count() const;

  /// A tensor's draws depend on the key and its place in the list alone.
  void initialize(RandomKey key);
  void set(const std::string& name, std::span<const float> values);
  /// Reads every tensor, refusing one that is missing, misshapen or not finite.
  void load(const TensorFile& file);
  [[nodiscard]] TensorFile weights() const;
  [[nodiscard]] TensorFile gradients() const;
  void zero_gradients() { gradients_.zero(); }

 private:
  friend class Adam;
  struct Place {
    int64_t offset;
    int64_t rows;
    int64_t padded_rows;
    int64_t cols;
  };

  [[nodiscard]] const Place& place(const std::string& name) const;
  /// A tensor, less its padding, in any buffer laid out as the weights are.
  [[nodiscard]] Tensor view(const Buffer<float>& flat, const std::string& name) const;
  void store(const Buffer<float>& flat, const std::string& prefix, TensorFile& file) const;

  Backend& backend_;
  std::vector<ParameterSpec> specs_;
  std::map<std::string, Place> places_;
  int64_t decayed_ = 0;  ///< The tensors that decay come first, and end here.
  Buffer<float> weights_;
  Buffer<float> gradients_;
  Buffer<uint16_t> rounded_;
};

/// Adam and AdamW with clipping by the global norm, as PyTorch computes them.
class Adam {
 public:
  Adam(Parameters& parameters, const AdamSettings& settings, float learning_rate);

  /// Also reaches graphs that are already recorded.
  void set_learning_rate(float rate);
  /// Updates the weights and zeroes the gradients. It can be recorded.
  void step();
  /// Waits for the device. It fails if any step so far met a gradient that was not finite.
  [[nodiscard]] AdamState checked_state() const;

  /// Its tensors' names start with "adam.", so one file can hold the weights too.
  void save(TensorFile& file) const;
  void load(const TensorFile& file);

 private:
  Parameters& parameters_;
  AdamSettings settings_;
  Buffer<float> means_;
  Buffer<float> variances_;
  Buffer<AdamState> state_;
};

}  // namespace throng
