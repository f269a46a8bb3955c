// Training on preferences, with a development set of whole dialogues.
#pragma once

#include "experiments/course.hpp"
#include "rlhf/pair_learner.hpp"

namespace throng::rlhf {

class PairCourse final : public Course {
 public:
  /// A batch is `timetable.batch` of the `groups`, which must outlive it. The split between training and
  /// development depends on `key` and the number of groups alone.
  PairCourse(Backend& backend, DType dtype, const Gpt2Weights& start, std::span<const PairGroup> groups,
             double development_share, const PairSettings& settings, const Timetable& timetable,
             RandomKey key);

  Gpt2& model() override { return learner_.model(); }
  Adam& optimizer() override { return learner_.optimizer(); }
  Gpt2Config config() override { return config_; }
  [[nodiscard]] int64_t steps_an_epoch() const override { return dealer_.steps_an_epoch(); }
  void step(int64_t step, float learning_rate) override;
  Json take_figures(int64_t steps) override;
  Json validate() override;
  [[nodiscard]] Json state() const override;
  void restore(const Json& state) override;

  [[nodiscard]] int64_t development_pairs() const;

 private:
  using Groups = std::vector<const PairGroup*>;

  [[nodiscard]] Groups training_batch(int64_t step) const;
  void reserve(int epochs);
  Json take_means(const std::string& prefix);

  Gpt2Config config_;
  RandomKey noise_;
  Groups train_;
  std::vector<Groups> development_;  ///< In batches.
  Dealer dealer_{};
  PairLearner learner_;
};

}  // namespace throng::rlhf
