// rlhf_probe REQUEST.json ANSWER.safetensors: the losses and gradients that rlhf_comparison.py checks.
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "rlhf/pair_learner.hpp"
#include "rlhf/ppo.hpp"

namespace throng::rlhf {
namespace {

/// A learner's reference is the `start` model. Its weights are then replaced, so that the two differ.
class Probe {
 public:
  explicit Probe(Json request)
      : request_(std::move(request)),
        backend_(make_backend(request_.at("device") == "cuda" ? Device::kCuda : Device::kCpu)),
        dtype_(choose_dtype(request_.at("dtype"), backend_->device())) {
    for (const Json& pair : request_.at("pairs")) pairs_.push_back({pair.at(0), pair.at(1), pair.at(2)});
  }

  TensorFile answer() {
    learn_pairs("reward", {});
    learn_pairs("noisy", {.noise = Noise::kGaussian, .noise_scale = 0.25F});
    learn_pairs("dpo", {PairObjective::kDpo, request_.at("beta")});
    learn_pairs("ipo", {PairObjective::kIpo, request_.at("beta")});
    learn_tokens();
    std::vector<float> noise(pairs_.size());
    for (size_t pair = 0; pair < noise.size(); ++pair) noise[pair] = kKey.at(pair).normal();
    answer_.put_floats("noise", {std::ssize(noise)}, noise);
    return answer_;
  }

 private:
  static constexpr RandomKey kKey{1};

  [[nodiscard]] Gpt2Weights model(const char* name) const {
    return Gpt2Weights::load(Path(request_.at("folder").get<std::string>()) / name);
  }

  void put(const std::string& method, float loss, Gpt2& learnt) {
    answer_.put_floats(method + ".loss", {1}, {&loss, 1});
    for (const auto& [name, tensor] : learnt.parameters().gradients().tensors)
      answer_.tensors[fmt::format("{}.{}", method, name)] = tensor;
  }

  void learn_pairs(const std::string& method, const PairSettings& settings) {
    PairLearner learner(*backend_, dtype_, model("start"), settings, {});
    learner.model().parameters().load(model("moved").file);
    const PairGroup* group = &pairs_;
    learner.accumulate(pack_pairs({&group, 1}), kKey);
    put(method, static_cast<float>(learner.totals().loss / learner.totals().pairs), learner.model());
  }

  /// The replies are credited under `old`, and the gradient is that of a later pass, under `moved`.
  void learn_tokens() {
    const Gpt2Weights start = model("start");
    Generator generator(*backend_, start.config, {.dtype = dtype_, .seats = 1});
    PpoSettings settings{.kl_weight = request_.at("kl_weight")};
    settings.objective.discount = request_.at("discount");
    PpoLearner learner(*backend_, dtype_, generator, start, model("judge"), settings);
    learner.scale = {request_.at("reward_mean"), request_.at("reward_deviation")};
    Rollouts rollouts;
    for (const Pair& pair : pairs_) {
      rollouts.prompts.insert(rollouts.prompts.end(), 2, pair.prompt);
      rollouts.replies.insert(rollouts.replies.end(), {pair.chosen, pair.rejected});
    }
    learner.model().parameters().load(model("old").file);
    learner.appraise(rollouts);
    learner.model().parameters().load(model("moved").file);
    learner.accumulate();
    put("ppo", learner.figures().loss, learner.model());
  }

  Json request_;
  std::unique_ptr<Backend> backend_;
  DType dtype_;
  PairGroup pairs_;
  TensorFile answer_;
};

}  // namespace
}  // namespace throng::rlhf

int main(int argc, char** argv) {
  try {
    throng::require(argc == 3, "usage: rlhf_probe REQUEST.json ANSWER.safetensors");
    throng::rlhf::Probe(throng::read_json(argv[1])).answer().save(argv[2], "probe", 1);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rlhf_probe: %s\n", error.what());
    return 1;
  }
}
