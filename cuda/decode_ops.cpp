#include <algorithm>
#include <bit>

#include "cuda/backend.hpp"
#include "kernels/decode.hpp"
#include "nn/ops.hpp"

namespace throng::cuda {
namespace {

using namespace decode;

/// Frozen weights are [outputs][inputs], which tensor cores read fastest.
Tensor matrix_of(const FrozenMatrix& matrix) {
  return Tensor::dense(matrix.data, matrix.dtype, matrix.outputs, matrix.inputs);
}

class CudaDecodeOps final : public DecodeOps {
 public:
  explicit CudaDecodeOps(CudaBackend& backend)
      : backend_(backend),
        launcher_{backend.stream(), backend.properties().multiProcessorCount,
                  backend.properties().major >= 9} {}

  /// From an H100's peaks and DistilGPT2's sizes: a row is 0.2 µs, and a token's keys and values 6 ns.
  [[nodiscard]] StepCosts costs() const override { return {600, 0.03F}; }

  /// Powers of two up to 128, and then eight sizes in each doubling, in steps of 64 or more.
  [[nodiscard]] int bucket(int rows) const override {
    const auto power = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(rows, kFewRows))));
    return power <= 128 ? power : round_up(rows, std::max(power / 16, 64));
  }

  void freeze(const Tensor& from, bool transposed, const FrozenMatrix& to) override {
    if (transposed) {
      backend_.nn().assign(from, matrix_of(to).slice_rows(0, from.rows), false, {});
    } else {
      kernels::transpose(from, matrix_of(to).slice_rows(0, from.cols), launcher_.stream);
    }
  }

  void linear(const State& state, const Linear& layer) override {
    if (layer.pinned_rows == 0 && kernels::fits_few_rows_kernel(layer)) {
      kernels::linear_of_few_rows(state, layer, launcher_);
      return;
    }
    if (layer.norm.scale) backend_.nn().add_norm(layer.separate_norm());
    backend_.nn().matmul({.a = layer.norm.scale ? layer.normed : layer.in,
                          .b = matrix_of(layer.weights),
                          .out = layer.out,
                          .transpose_b = true,
                          .accumulate = layer.accumulate,
                          .bias = layer.bias,
                          .gelu = layer.gelu,
                          .pinned_rows = layer.pinned_rows});
    if (layer.cache.data != nullptr)
      kernels::store_keys_and_values(state, layer.out, layer.cache, launcher_.stream);
  }

  void attend(const State& state, const PagedAttention& attention) override {
    kernels::attend_pages(state, attention, launcher_);
  }
  void pick(const State& state, const Tensor& logits, bool gathered) override {
    kernels::pick_tokens(state, logits, gathered, launcher_);
  }
  void copy_pages(const KeyValues& cache, int layers, const PageCopy* copies, int count) override {
    kernels::copy_pages(cache, layers, copies, count, launcher_.stream);
  }
  void admit(const State& state, const Admission* admissions, int count, int most_rows) override {
    kernels::admit_requests(state, admissions, count, most_rows, launcher_);
  }
  void advance(const State& state, int seats, int most_rows) override {
    kernels::advance_seats(state, seats, most_rows, launcher_);
  }

 private:
  CudaBackend& backend_;
  kernels::Launcher launcher_;
};

}  // namespace

std::unique_ptr<DecodeOps> make_decode_ops(CudaBackend& backend) {
  return std::make_unique<CudaDecodeOps>(backend);
}

}  // namespace throng::cuda
