// What all stages work with.
#pragma once

#include "experiments/rlhf/stage.hpp"
#include "ubar/decoding.hpp"
#include "ubar/online.hpp"

namespace throng::rlhf {

struct CorpusSettings {
  std::string archive;  ///< In place of the fetched corpus, unless empty.
  int train_dialogues;  ///< Zero takes all, as do the next two.
  int dev_dialogues;
  int test_dialogues;
};

class Workshop {
 public:
  /// Loads and checks the corpus, the simulator and the base model.
  Workshop(Backend& device, const Path& data, const CorpusSettings& settings, const ubar::BaseModel& base,
           const std::string& precision);

  /// The generator, now with the weights of this stage's model.
  Generator& generator_of(const Stage& stage);
  /// The same generator, for a caller that gives it weights.
  Generator& generator();
  ubar::Online& online();
  [[nodiscard]] const Gpt2Config& config() const { return base_.weights.config; }
  /// The seed matters only from scratch.
  [[nodiscard]] Gpt2Weights base_weights(uint64_t seed) const;
  /// What every stage depends on: the device, the training dialogues and the base model.
  [[nodiscard]] std::string recipe() const;

  Backend& backend;
  const Path data_folder;
  const DType dtype;
  const multiwoz::PreparedCorpus corpus;
  const multiwoz::DamdDatabase database;
  const multidomain::World world;
  const ubar::Dialogues train;
  const ubar::Dialogues dev;
  const ubar::Dialogues test;

 private:
  ubar::BaseModel source_;
  LanguageModel base_;

 public:
  const ubar::Format format;

 private:
  std::optional<Generator> generator_;
  Path generator_model_;
  std::optional<ubar::Online> online_;
};

}  // namespace throng::rlhf
