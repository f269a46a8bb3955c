// The stages that train. Asking for one adds it to the plan, with all that it needs, and runs nothing.
#pragma once

#include "experiments/rlhf/config.hpp"
#include "rlhf/pair_learner.hpp"

namespace throng::rlhf {

class Planner {
 public:
  /// `root` holds the stages' folders. The config and the workshop must outlive it, and it its stages.
  Planner(const Config& config, Workshop& workshop, int64_t seed, const Path& root,
          const std::string& common);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  const Stage& system(const SystemKind& kind);
  /// M_0 to M_3.
  const Stage& fold_model(int fold);

  [[nodiscard]] int64_t seed() const { return seed_; }
  [[nodiscard]] const ubar::Dialogues& fold(int index) const { return folds_[index]; }
  [[nodiscard]] Plan& plan() { return plan_; }

 private:
  enum class Purpose : uint8_t {
    kDeal,
    kWeights,
    kTuning,
    kHead,
    kPairs,
    kGoals,
    kDialogues,
    kOrder,
    kReplies
  };
  struct Recorded {
    std::vector<Conversation> train;
    std::vector<Conversation> validation;
  };

  // plan_tuning.cpp
  const Stage& corpus_model(const std::string& name, const ubar::Dialogues& dialogues,
                            const Training& training);
  const Stage& full_model();
  const Stage& dialogues(const Stage& model);
  const Stage& online_model(const std::string& name, const Stage& start);
  [[nodiscard]] ubar::Meeting meeting() const;
  [[nodiscard]] Recorded read_dialogues(const Stage& stage) const;
  Json tune(const Gpt2Weights& start, const Recorded& conversations, const Timetable& timetable,
            RunFolder& folder, const std::string& name) const;

  // plan_preferences.cpp
  [[nodiscard]] ubar::Dialogues compared(int fold) const;
  const Stage& replies(int model);
  const Stage& preferences(Feedback feedback);
  Json keep_preferences(std::vector<Preference> all, RunFolder& folder) const;
  const Stage& pair_model(const std::string& name, Feedback feedback, const PairSettings& settings,
                          const Training& training);
  const Stage& reward_model(Feedback feedback, Noise noise);

  // planner.cpp
  const Stage& ppo_model(const SystemKind& kind);
  [[nodiscard]] RandomKey key(Purpose purpose) const { return RandomKey::from_seed(seed_).at(purpose); }

  const Config& config_;
  Workshop& workshop_;
  int64_t seed_;
  std::vector<ubar::Dialogues> folds_;
  Plan plan_;
};

}  // namespace throng::rlhf
