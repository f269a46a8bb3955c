#include "cuda/multidomain_ops.hpp"

#include "kernels/multidomain.hpp"

namespace throng::cuda {
namespace {

using namespace multidomain;

class CudaMultidomainOps final : public Ops {
 public:
  explicit CudaMultidomainOps(cudaStream_t stream) : stream_(stream) {}

  void play(const ScriptedPlay& job) override { kernels::play_scripted(job, stream_); }
  void start(const Lanes& lanes, RandomKey series, uint64_t first) override {
    kernels::start_lanes(lanes, series, first, stream_);
  }
  void exchange(const Exchange& job) override { kernels::exchange(job, stream_); }
  void word(const Speech& job) override { kernels::word_users(job, stream_); }
  void observe(const Lane* lanes, const Tensor& inputs) override {
    kernels::observe_lanes(lanes, inputs, stream_);
  }
  void choose(const Choice& job) override { kernels::choose_actions(job, stream_); }
  void assign_credit(const Horizon& job) override { kernels::credit_horizon(job, stream_); }
  void loss(const Loss& job) override { kernels::action_loss(job, stream_); }

 private:
  cudaStream_t stream_;
};

}  // namespace

std::shared_ptr<Ops> make_multidomain_ops(cudaStream_t stream) {
  return std::make_shared<CudaMultidomainOps>(stream);
}

}  // namespace throng::cuda
