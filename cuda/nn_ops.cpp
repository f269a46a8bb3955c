#include "core/buffer.hpp"
#include "cuda/backend.hpp"
#include "cuda/matmul.hpp"
#include "kernels/adam.hpp"
#include "kernels/add_norm.hpp"
#include "kernels/attention_flash.hpp"
#include "kernels/attention_general.hpp"
#include "kernels/column_sums.hpp"
#include "kernels/cross_entropy.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/embedding.hpp"
#include "nn/ops.hpp"

namespace throng::cuda {
namespace {

constexpr size_t kWorkspaceBytes = size_t{32} << 20;  // What cuBLASLt asks for on Hopper.

class CudaNnOps final : public NnOps {
 public:
  explicit CudaNnOps(CudaBackend& backend)
      : stream_(backend.stream()),
        workspace_(backend, kWorkspaceBytes / sizeof(float)),
        library_(backend, std::as_writable_bytes(workspace())) {}

  void matmul(const Matmul& product) override { library_.multiply(product); }
  void assign(const Tensor& from, const Tensor& to, bool accumulate, const Dropout& dropout) override {
    kernels::assign(from, to, accumulate, dropout, stream_);
  }
  void activate(Activation kind, const Tensor& x, const Tensor& y) override {
    kernels::activate(kind, x, y, stream_);
  }
  void activate_backward(Activation kind, const Tensor& x, const Tensor& dy, const Tensor& dx,
                         bool accumulate) override {
    kernels::activate_backward(kind, x, dy, dx, accumulate, stream_);
  }
  void add_column_sums(const Tensor& x, const Tensor& sums) override {
    kernels::add_column_sums(x, sums, workspace(), stream_);
  }
  void gather_rows(const Tensor& table, const int32_t* ids, const Tensor& out, bool accumulate) override {
    kernels::gather_rows(table, ids, out, accumulate, stream_);
  }
  void scatter_add_rows(const Tensor& rows, const int32_t* ids, const Tensor& table) override {
    kernels::scatter_add_rows(rows, ids, table, stream_);
  }
  void cross_entropy(const CrossEntropy& loss) override { kernels::cross_entropy(loss, stream_); }
  void add_weighted_sum(const float* values, const float* weights, int64_t count, float* total) override {
    kernels::add_weighted_sum(values, weights, count, total, stream_);
  }
  void add_norm(const AddNorm& norm) override { kernels::add_norm(norm, stream_); }
  void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients) override {
    kernels::add_norm_backward(norm, gradients, workspace(), stream_);
  }
  void attention(const Attention& attention) override {
    const bool flash = kernels::suits_flash_attention(attention);
    (flash ? kernels::flash_attention : kernels::general_attention)(attention, stream_);
  }
  void attention_backward(const Attention& attention, const AttentionGradients& gradients) override {
    const bool flash = kernels::suits_flash_attention(attention, gradients);
    (flash ? kernels::flash_attention_backward : kernels::general_attention_backward)(attention, gradients,
                                                                                      stream_);
  }
  void adam_step(const AdamStep& step) override { kernels::adam_step(step, workspace(), stream_); }

 private:
  /// Operations share one stream, so they can share this.
  [[nodiscard]] std::span<float> workspace() const { return {workspace_.data(), workspace_.size()}; }

  cudaStream_t stream_;
  Buffer<float> workspace_;
  MatmulLibrary library_;
};

}  // namespace

std::unique_ptr<NnOps> make_nn_ops(CudaBackend& backend) { return std::make_unique<CudaNnOps>(backend); }

}  // namespace throng::cuda
