// The loop that trains a language model, whatever it learns from: logs, validation, checkpoints and resuming.
#pragma once

#include "experiments/run_folder.hpp"
#include "experiments/timetable.hpp"
#include "nn/gpt2.hpp"
#include "text/bpe.hpp"

namespace throng {

class Course {
 public:
  virtual ~Course() = default;

  virtual Gpt2& model() = 0;
  virtual Adam& optimizer() = 0;
  /// What a saved model's `config.json` says.
  virtual Gpt2Config config() { return model().config(); }
  [[nodiscard]] virtual int64_t steps_an_epoch() const = 0;

  /// What a step does depends on its number, the weights, the optimiser and `state` alone.
  virtual void step(int64_t step, float learning_rate) = 0;
  /// The means over the `steps` since the last call, `loss` among them.
  virtual Json take_figures(int64_t steps) = 0;
  /// Follows `take_figures`, or comes before the first step. It has `validation_loss`.
  virtual Json validate() = 0;
  /// Why training should end now; otherwise empty.
  [[nodiscard]] virtual std::string trouble() const { return {}; }

  /// An object.
  [[nodiscard]] virtual Json state() const = 0;
  virtual void restore(const Json& state) = 0;
};

/// Starts, or goes on from the folder's saved state, and throws `Interrupted` after a request to stop. It
/// writes `checkpoints/last` and `best`. It returns `steps`, the `first`, `best` and `last` validations, and
/// `stopped` if there was trouble.
Json follow(Course& course, const Timetable& timetable, const BpeTokenizer& tokenizer, RunFolder& folder,
            const std::string& label);

}  // namespace throng
