// How long, in what order and how fast a language model is trained.
#pragma once

#include <vector>

#include "data/settings.hpp"
#include "nn/rules.hpp"

namespace throng {

struct Timetable {
  enum class Decay : uint8_t { kLinear, kCosine, kConstant };

  int epochs = 0;
  int batch = 0;
  double learning_rate = 0;
  int log_every = 10;
  int validate_every = 0;  ///< Zero: after each epoch.
  int warmup_steps = 0;
  Decay decay = Decay::kLinear;
  AdamSettings adam = {};
  double save_seconds = 300;  ///< Not among the keys of `read`, as it changes no result.
  bool keep_best = true;      ///< Whether the model with the least validation loss is saved.

  static Timetable read(const Settings& training, const Timetable& defaults);

  /// The rate of step `step`, from 0, of `total`. It rises to its peak, and would reach zero after the last.
  [[nodiscard]] float rate(int64_t step, int64_t total) const;
};

double read_save_seconds(const Settings& settings);

/// Deals items to steps. Each epoch has its own order, which needs no state.
struct Dealer {
  int64_t items;
  int64_t each_step;
  RandomKey key;

  [[nodiscard]] int64_t steps_an_epoch() const { return ceil_div(items, each_step); }
  [[nodiscard]] std::vector<int64_t> deal(int64_t step) const;
};

}  // namespace throng
