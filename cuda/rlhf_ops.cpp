#include "cuda/rlhf_ops.hpp"

#include "kernels/reply_losses.hpp"

namespace throng::cuda {
namespace {

class CudaRlhfOps final : public rlhf::Ops {
 public:
  explicit CudaRlhfOps(cudaStream_t stream) : stream_(stream) {}

  void pair_loss(const rlhf::PairLoss& job) override { kernels::sum_items(job, stream_); }
  void token_credit(const rlhf::TokenCredit& job) override { kernels::sum_items(job, stream_); }
  void token_loss(const rlhf::TokenLoss& job) override { kernels::sum_items(job, stream_); }

 private:
  cudaStream_t stream_;
};

}  // namespace

std::shared_ptr<rlhf::Ops> make_rlhf_ops(cudaStream_t stream) {
  return std::make_shared<CudaRlhfOps>(stream);
}

}  // namespace throng::cuda
