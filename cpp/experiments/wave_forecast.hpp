#pragma once

#include "experiments/forecast.hpp"
#include "experiments/must_config.hpp"

namespace throng {

class UserKinds;

/// Forecasts for experiments that train in waves, whether or not their users' networks are trained yet.
class WaveForecaster {
 public:
  /// `task` has none of the users that need a model, and must outlive this.
  WaveForecaster(Backend& backend, const Task& task, const UserKinds& kinds, const Words& users,
                 const ClassifierSettings& classifier);

  /// A cast of that size, for working out memory.
  static Cast stand_ins(size_t users);

  [[nodiscard]] const Task& task() const { return task_; }
  /// A stage for the classifier, and one for each user that needs a model.
  [[nodiscard]] const Forecast& models() const { return models_; }
  [[nodiscard]] bool all_trained() const;
  /// On the device, for a test of that many dialogues.
  [[nodiscard]] size_t environment_bytes(int64_t dialogues) const;
  /// A stage to do, without a name. `final_dialogues` are one run's, with all its users.
  [[nodiscard]] ForecastStage wave(const Schedule& schedule, size_t users, int64_t runs,
                                   int64_t final_dialogues) const;

 private:
  const Task& task_;
  Device device_;
  Forecast models_;
  size_t networks_ = 0;
  size_t fixed_bytes_ = 0;
  size_t episode_bytes_ = 0;
};

}  // namespace throng
