#include "cuda/step_ops.hpp"

#include "cuda/sequicity.hpp"
#include "kernels/attentive.hpp"
#include "kernels/decoder_steps.hpp"

namespace throng::cuda {
namespace {

class CudaStepOps final : public StepOps {
 public:
  explicit CudaStepOps(CudaBackend& backend) : backend_(backend), sequicity_(make_sequicity_ops(backend)) {}

  void gru_step(const GruStep& step) override { kernels::gru_step(step, backend_.stream()); }
  void gru_step_backward(const GruStep& step, const GruStepGradients& gradients) override {
    kernels::gru_step_backward(step, gradients, backend_.stream());
  }
  void dot_pairs(const Pairing& pairing) override { kernels::dot_pairs(pairing, backend_.stream()); }
  void add_to_rows(const Pairing& pairing) override { kernels::add_to_rows(pairing, backend_.stream()); }
  void add_to_sources(const Pairing& pairing) override {
    kernels::add_to_sources(pairing, backend_.stream());
  }
  void softmax_pairs(const Pairing& pairing, const Tensor& scores) override {
    kernels::softmax_pairs(pairing, scores, backend_.stream());
  }
  void softmax_pairs_backward(const Pairing& pairing, const Tensor& gradient) override {
    kernels::softmax_pairs_backward(pairing, gradient, backend_.stream());
  }
  void best_columns(const Tensor& scores, int32_t* columns) override {
    kernels::best_columns(scores, columns, backend_.stream());
  }
  void attentive_gru(const AttentivePass& pass) override { kernels::attentive_gru(pass, backend_.stream()); }
  void attentive_gru_backward(const AttentivePass& pass) override {
    kernels::attentive_gru_backward(pass, backend_.stream());
  }
  void copy_loss(const CopyLoss& loss) override { kernels::copy_loss(loss, backend_.stream()); }
  SequicityOps& sequicity() override { return *sequicity_; }

 private:
  CudaBackend& backend_;
  std::unique_ptr<SequicityOps> sequicity_;
};

}  // namespace

std::unique_ptr<StepOps> make_step_ops(CudaBackend& backend) {
  return std::make_unique<CudaStepOps>(backend);
}

}  // namespace throng::cuda
