#include "experiments/rlhf/workshop.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "data/folders.hpp"

namespace throng::rlhf {
namespace {

multiwoz::PreparedCorpus load_corpus(const Path& data_folder, const std::string& archive) {
  auto options = multiwoz::PrepareOptions::fetched(data_folder);
  if (!archive.empty()) options.source = {archive, {}};
  return multiwoz::prepare_corpus(options, cache_folder());
}

/// Positions start as sines and cosines, from which a small model learns to copy far sooner than from noise.
Gpt2Weights scratch_weights(const Gpt2Config& config, uint64_t seed) {
  constexpr double kAmplitude = 0.1;
  std::vector<float> table;
  for (int position = 0; position < config.positions; ++position) {
    for (int col = 0; col < config.width; ++col) {
      const double angle =
          position * std::pow(config.positions, -static_cast<double>(col - col % 2) / config.width);
      table.push_back(static_cast<float>(kAmplitude * (col % 2 == 0 ? std::sin(angle) : std::cos(angle))));
    }
  }
  Gpt2Weights weights = Gpt2Weights::random(config, seed);
  weights.file.put_floats("transformer.wpe.weight", {config.positions, config.width}, table);
  return weights;
}

}  // namespace

Workshop::Workshop(Backend& device, const Path& data, const CorpusSettings& settings,
                   const ubar::BaseModel& base, const std::string& precision)
    : backend(device),
      data_folder(data),
      dtype(choose_dtype(precision, device.device())),
      corpus(load_corpus(data, settings.archive)),
      database(corpus.cleaned_databases, multiwoz::TrainTimes::kCorrect),
      world(multidomain::World::load(data)),
      train(ubar::trainable(ubar::dialogues_of(corpus, multiwoz::Split::kTrain, settings.train_dialogues))),
      dev(ubar::dialogues_of(corpus, multiwoz::Split::kDev, settings.dev_dialogues)),
      test(ubar::dialogues_of(corpus, multiwoz::Split::kTest, settings.test_dialogues)),
      source_(base),
      base_(ubar::base_model(base, train, 0)),
      format(base_.tokenizer, base_.weights.config.positions) {}

Generator& Workshop::generator() {
  if (!generator_) generator_.emplace(backend, config(), GeneratorOptions{.dtype = dtype});
  generator_model_.clear();
  return *generator_;
}

Generator& Workshop::generator_of(const Stage& stage) {
  if (generator_model_ != stage.model()) {
    generator().set_weights(Gpt2Weights::load(stage.model()));
    generator_model_ = stage.model();
  }
  return *generator_;
}

ubar::Online& Workshop::online() {
  if (!online_) online_.emplace(backend, world, corpus, data_folder, format);
  return *online_;
}

Gpt2Weights Workshop::base_weights(uint64_t seed) const {
  return source_.scratch ? scratch_weights(config(), seed) : base_.weights;
}

std::string Workshop::recipe() const {
  std::string base = config().to_json().dump() + base_.tokenizer.to_json();
  for (const auto& [name, tensor] : base_.weights.file.tensors) base += sha256(tensor.bytes);
  return fmt::format("{} in {}\ncorpus {}, {} dialogues to train on\nbase model {}",
                     device_name(backend.device()), dtype_name(dtype), corpus.identity.hash(), train.size(),
                     sha256(base));
}

}  // namespace throng::rlhf
