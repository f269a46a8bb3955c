// Learning to predict the next token of weighted sequences.
#pragma once

#include "experiments/course.hpp"
#include "experiments/tune_corpus.hpp"
#include "nn/gpt2_trainer.hpp"

namespace throng {

class TextCourse final : public Course {
 public:
  /// The first `train_count` of `sequences`, which must outlive it, are for training, and the rest for
  /// validation. A step takes `accumulation` batches. It takes the memory for the largest of them.
  TextCourse(Backend& backend, DType dtype, const Gpt2Weights& start, const TuningSequences& sequences,
             int64_t train_count, const Timetable& timetable, int accumulation, RandomKey key);

  Gpt2& model() override { return trainer_.model(); }
  Adam& optimizer() override { return trainer_.optimizer(); }
  [[nodiscard]] int64_t steps_an_epoch() const override { return dealer_.steps_an_epoch(); }
  void step(int64_t step, float learning_rate) override;
  Json take_figures(int64_t steps) override;
  Json validate() override;
  [[nodiscard]] Json state() const override;
  void restore(const Json& state) override;

  [[nodiscard]] int64_t tokens() const { return tokens_; }
  /// Those trained on by this process.
  [[nodiscard]] int64_t new_tokens() const { return tokens_ - restored_tokens_; }

 private:
  using Indices = std::vector<int64_t>;

  [[nodiscard]] Indices validation_indices() const;
  [[nodiscard]] int64_t largest_batch(int epochs) const;
  void for_each_batch(const Indices& indices, const std::function<void(const PackedBatch&)>& visit) const;

  const TuningSequences& sequences_;
  std::string fingerprint_;
  size_t batch_;
  Dealer dealer_;
  RandomKey dropout_;
  Gpt2Trainer trainer_;
  int64_t tokens_ = 0;
  int64_t restored_tokens_ = 0;
};

}  // namespace throng
