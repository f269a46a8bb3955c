#include "cuda/sequicity.hpp"

#include <algorithm>

#include "core/buffer.hpp"
#include "kernels/sequicity.hpp"

namespace throng::cuda {
namespace {

using namespace sequicity;

class CudaEngine final : public Engine {
 public:
  CudaEngine(CudaBackend& backend, const Frozen& network)
      : backend_(backend),
        layout_(network.layout),
        weights_(backend, kernels::pack_sequicity_weights(network.weights)),
        floats_(backend, network.floats) {}

  void run(const Call& call) override {
    if (call.count == 0) return;
    // A tile is as slow as its longest turn, so a small call is spread over all the multiprocessors.
    const int processors = backend_.properties().multiProcessorCount;
    const int turns = std::min(kernels::kSequicityTurns, ceil_div(call.count, processors));
    const int blocks = std::min(ceil_div(call.count, turns), kernels::kSequicityBlocks * processors);
    const int room = blocks <= processors ? processors : kernels::kSequicityBlocks * processors;
    const size_t places = static_cast<size_t>(room) * kernels::kSequicityTurns * kPlaces;
    if (places_.size() < places) places_ = Buffer<Place>(backend_, places);
    kernels::run_sequicity({layout_, weights_.data(), floats_.data(), places_.data(), call, blocks, turns},
                           backend_.stream());
  }

 private:
  CudaBackend& backend_;
  Layout layout_;
  Buffer<uint16_t> weights_;
  Buffer<float> floats_;
  Buffer<Place> places_;
};

class CudaSequicityOps final : public SequicityOps {
 public:
  explicit CudaSequicityOps(CudaBackend& backend) : backend_(backend) {}

  std::unique_ptr<Engine> load(const Frozen& network) override {
    return std::make_unique<CudaEngine>(backend_, network);
  }
  void ask(const Script& script) override { kernels::ask_sequicity(script, backend_.stream()); }
  void reply(const Script& script) override { kernels::reply_sequicity(script, backend_.stream()); }

 private:
  CudaBackend& backend_;
};

}  // namespace

std::unique_ptr<SequicityOps> make_sequicity_ops(CudaBackend& backend) {
  return std::make_unique<CudaSequicityOps>(backend);
}

}  // namespace throng::cuda
