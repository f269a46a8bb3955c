// One list of cases drives three things: kernels against the CPU backend, gradients against finite
// differences, and timing. A case makes its inputs and returns its forward pass.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "nn/tape.hpp"

namespace throng::bench {

/// The data of one case on one backend. Its numbers are the same on every backend, and exact in bf16.
class Trial {
 public:
  /// Returns the output, or an absent value if `watch` names all the results.
  using Forward = std::function<Var(Tape&)>;

  Trial(Backend& backend, DType dtype) : backend_(backend), dtype_(dtype) {}

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// A fresh key on each call.
  RandomKey key() { return RandomKey::from_seed(draws_++); }

  /// Random values of either sign, from 0.05 to 1 times `scale` in size, which keeps them off ReLU's corner.
  Tensor random(int64_t rows, int64_t cols, DType dtype, float scale = 1.0F);
  /// An activation whose gradient is checked.
  Var input(const std::string& name, int64_t rows, int64_t cols, float scale = 1.0F);
  /// Weights whose fp32 gradient is checked, as `Parameters` gives them: to compute with, and the masters.
  Var parameter(const std::string& name, int64_t rows, int64_t cols, float scale = 1.0F);
  Var master(const std::string& name, int64_t rows, int64_t cols, float scale = 1.0F);
  /// Uniform in [low, high).
  const int32_t* ids(int64_t count, int low, int high);
  /// Says that the output is a loss, one for each row, whose backward pass starts from the weights returned.
  const float* loss_weights(int64_t rows);
  /// Adds a tensor to the results that backends must agree on.
  void watch(const std::string& name, const Tensor& tensor) { watched_.emplace_back(name, tensor); }

  template <class T>
  T* upload(const std::vector<T>& values) {
    return reinterpret_cast<T*>(buffers_.emplace_back(backend_, std::as_bytes(std::span(values))).data());
  }

 private:
  friend class CaseRun;
  struct Leaf {
    std::string name;
    Var var;
    float scale;
    Tensor own_gradient;  ///< Absent for an input.
  };

  Var add_weights(const std::string& name, const Tensor& value, float scale);

  Backend& backend_;
  DType dtype_;
  uint64_t draws_ = 0;
  std::deque<Buffer<std::byte>> buffers_;
  std::vector<Leaf> leaves_;
  std::vector<std::pair<std::string, Tensor>> watched_;
  Tensor loss_weights_;
};

struct OpCase {
  std::string name;
  std::string summary;
  std::string sizes;               ///< Timed on a GPU.
  std::string cpu_sizes;           ///< Changes to `sizes` for timing on the CPU.
  std::vector<std::string> tests;  ///< Changes to `sizes`: empty, one, odd, and just past a tile.
  std::function<Trial::Forward(Trial&, const Sizes&)> prepare;
  /// Of the forward and backward passes together. The second argument is the size of an activation in bytes.
  std::function<Cost(const Sizes&, double)> cost = {};
  /// Without it, the baseline is the function of this case's name in benchmarks/ops_torch.py.
  std::function<std::vector<Baseline>(const Context&)> baselines = {};
};

std::vector<OpCase> op_cases();

/// Both return the largest relative error that they find, and fail, naming the tensor, if it is too large.
double compare_with_cpu(const OpCase& op, const Sizes& sizes, Backend& backend, DType dtype);
/// Nothing is returned for a case that has no gradient.
std::optional<double> check_gradients(const OpCase& op, const Sizes& sizes, Backend& backend);

Benchmark benchmark_of(const OpCase& op);

/// The length of the difference, over the length of `expected`. It is NaN if either holds one.
double relative_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace throng::bench
