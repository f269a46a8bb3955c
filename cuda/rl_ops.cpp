#include "cuda/backend.hpp"
#include "cuda/check.hpp"
#include "cuda/multidomain_ops.hpp"
#include "cuda/online_ops.hpp"
#include "cuda/rlhf_ops.hpp"
#include "kernels/credit.hpp"
#include "kernels/policy_gradient.hpp"
#include "kernels/policy_step.hpp"
#include "kernels/replay.hpp"
#include "kernels/rollout.hpp"
#include "kernels/stepping.hpp"
#include "rl/ops.hpp"

namespace throng::cuda {
namespace {

class CudaRlOps final : public RlOps {
 public:
  explicit CudaRlOps(cudaStream_t stream) : stream_(stream) {}

  void play(const Rollout& job) override { kernels::play(job, stream_); }
  void remember_acts(const ActCache& cache, int count) override {
    kernels::remember_acts(cache, count, stream_);
  }
  void remember_replies(const ReplyCache& cache, int model, int count) override {
    kernels::remember_replies(cache, model, count, stream_);
  }
  void file_episodes(const Replay& job, uint32_t first, int count) override {
    kernels::file_episodes(job, first, count, stream_);
  }
  void rebuild_batch(const Replay& job, int pass) override { kernels::rebuild_batch(job, pass, stream_); }
  void assign_credit(const Update& job) override { kernels::assign_credit(job, stream_); }
  void policy_gradient(const Update& job, int minibatch) override {
    kernels::policy_gradient(job, minibatch, stream_);
  }
  void policy_step(const Update& job, int minibatch) override {
    kernels::policy_step(job, minibatch, stream_);
  }
  void step(const outside::SearchStep& job) override { kernels::step_search(job, stream_); }
  void step(const outside::MultiwozStep& job) override { kernels::step_multiwoz(job, stream_); }
  void wait_for_other_libraries() override { THRONG_CUDA_CHECK(cudaDeviceSynchronize()); }
  multidomain::Ops& multidomain() override { return *multidomain_; }
  ubar::OnlineOps& online() override { return *online_; }
  rlhf::Ops& rlhf() override { return *rlhf_; }

 private:
  cudaStream_t stream_;
  std::shared_ptr<multidomain::Ops> multidomain_ = make_multidomain_ops(stream_);
  std::shared_ptr<ubar::OnlineOps> online_ = make_online_ops(stream_);
  std::shared_ptr<rlhf::Ops> rlhf_ = make_rlhf_ops(stream_);
};

}  // namespace

std::unique_ptr<RlOps> make_rl_ops(CudaBackend& backend) {
  return std::make_unique<CudaRlOps>(backend.stream());
}

}  // namespace throng::cuda
