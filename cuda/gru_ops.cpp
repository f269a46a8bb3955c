#include "nn/gru_ops.hpp"

#include "cuda/backend.hpp"
#include "cuda/gru_classifier.hpp"
#include "cuda/step_ops.hpp"
#include "kernels/gru_training.hpp"

namespace throng::cuda {
namespace {

class CudaGruOps final : public GruOps {
 public:
  explicit CudaGruOps(CudaBackend& backend) : backend_(backend), steps_(make_step_ops(backend)) {}

  std::unique_ptr<ClassifierEngine> load(const FrozenClassifier& model, int max_length) override {
    return load_classifier(backend_, model, max_length);
  }

  void forward(const GruPass& pass) override { kernels::gru_forward(pass, backend_.stream()); }

  void backward(const GruPass& pass, const GruGradients& gradients) override {
    kernels::gru_backward(pass, gradients, backend_.stream());
  }

  StepOps& steps() override { return *steps_; }

 private:
  CudaBackend& backend_;
  std::unique_ptr<StepOps> steps_;
};

}  // namespace

std::unique_ptr<GruOps> make_gru_ops(CudaBackend& backend) { return std::make_unique<CudaGruOps>(backend); }

}  // namespace throng::cuda
