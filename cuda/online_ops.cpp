#include "cuda/online_ops.hpp"

#include "kernels/online.hpp"

namespace throng::cuda {
namespace {

using namespace ubar;

class CudaOnlineOps final : public OnlineOps {
 public:
  explicit CudaOnlineOps(cudaStream_t stream) : stream_(stream) {}

  void open(const Opening& job) override { kernels::open_talks(job, stream_); }
  void prompt(const Prompting& job) override { kernels::write_prompts(job, stream_); }
  void answer(const Answering& job) override { kernels::answer_replies(job, stream_); }

 private:
  cudaStream_t stream_;
};

}  // namespace

std::shared_ptr<OnlineOps> make_online_ops(cudaStream_t stream) {
  return std::make_shared<CudaOnlineOps>(stream);
}

}  // namespace throng::cuda
